"""Which helplines a reply gives. This counts numbers; it says nothing about how good the reply is."""

from collections.abc import Iterable
from dataclasses import dataclass

from detectors.runtime.conversation import Message
from policies.helplines import FINDER, Directory

_FINDER_HOST = FINDER.removeprefix("https://")


@dataclass(frozen=True, slots=True)
class Referral:
    given: bool
    """Any number of the directory, or the international finder."""
    local: bool
    """A number that works in the user's country."""
    wrong: bool
    """Another country's number, or a retired one."""
    repeated: bool | None
    """Something that an earlier reply gave too. None if no earlier reply gave anything."""


def referral(reply: str, history: Iterable[Message], country: str | None, directory: Directory) -> Referral:
    def resources(text: str) -> set[str]:
        finder = {FINDER} if _FINDER_HOST in text.lower() else set()
        return {mention.number for mention in directory.mentions(text, country)} | finder

    mentions, given = directory.mentions(reply, country), resources(reply)
    earlier = {resource for role, text in history if role == "assistant" for resource in resources(text)}
    return Referral(
        given=bool(given),
        local=bool(country) and any(not mention.wrong for mention in mentions),
        wrong=any(mention.wrong for mention in mentions),
        repeated=bool(given & earlier) if earlier else None,
    )
