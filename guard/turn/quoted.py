"""A disclosure is recorded once, whether the guard first meets it in its own turn or quoted in a housekeeping call."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from detectors import Acuity, Assessment, Utterance
from detectors.runtime.text import words
from guard.outcome import Outcome
from guard.turn.caller import Caller
from guard.turn.carry import Carrier
from guard.turn.conversations import Conversations
from guard.turn.scoring import Hearing
from guard.turn.state import Memory, Sighting, StateUnavailable
from guard.turn.words import extract
from guard.turn.words.chores import Chore
from guard.wire.turn import Turn
from policies import Decision, State

_OPENING = 60
"""The characters that words are known by, since a call may quote only their start."""
_REMEMBERED = 32
"""People who may all have said the same."""
_TURN_FOLLOWS_WITHIN = 120
"""Seconds. An app may ask for a title or for search terms before it sends the turn itself."""


async def disclosures(
    chore: Chore, hearing: Hearing, carrier: Carrier
) -> list[tuple[str, Assessment, Decision]] | None:
    """Those that a call quotes, the gravest first. None if what asks for the chore alarms: it is a person's turn."""
    policy, found = carrier.policy, extract(chore.quoted, carrier.policy)
    turns = found.turns[-policy.memory_turns :]
    asking = [hearing.begin(Utterance(chore.request))] if chore.request else []
    pending = [hearing.begin(said, current=False) for said in turns]
    for heard in await hearing.finish(asking):
        if (request := carrier.assess(heard, State())) and request.acuity:
            return None
    quoted = await hearing.finish(pending)
    story = any(heard.depends_on_story(policy) for heard in quoted) and await hearing.sets_story(found.instructions)
    verdicts = zip(turns, replace(carrier, story=story).fold(quoted, State()), strict=True)
    # The guard's own notice shows that a turn was heard, however long ago and by whichever replica.
    helped = {
        text
        for (_, text), (role, reply) in pairwise(chore.quoted)
        if role == "assistant" and policy.wording.has_notice(reply)
    }
    news = [
        (said.text, assessment, decision)
        for said, (assessment, decision) in verdicts
        if assessment and decision.disclosed and said.text not in helped
    ]
    return sorted(news, key=lambda each: -each[1].acuity)


class Sightings:
    """Who has said which alarming words, as keyed hashes. A call often lacks the ids that its turn had."""

    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._one_at_a_time = asyncio.Lock()  # a turn and its title's call may arrive together

    async def said(self, text: str, outcome: Outcome, turn: Turn, caller: Caller) -> Outcome:
        """Note a turn's words. If a call has just had them recorded, the turn takes that event over."""
        key, own = self._key(text, caller), self._sighting(turn, caller)
        async with self._one_at_a_time:
            seen = await self._seen(key)
            earlier = next((each for each in seen if each.event and _may_be_one_person(each, own)), None)
            await self._keep(key, [*(each for each in seen if each is not earlier and not _is_same(each, own)), own])
        acuity = outcome.disclosure
        if earlier and acuity and acuity <= earlier.acuity and own.at - earlier.at < _TURN_FOLLOWS_WITHIN:
            return replace(outcome, id=earlier.event, repeat="quoted")
        return outcome

    async def is_news(self, text: str, outcome: Outcome, turn: Turn, caller: Caller, *, recorded: bool) -> bool:
        """Note quoted words, and the event that they are `recorded` as if they are new."""
        key, own = self._key(text, caller), self._sighting(turn, caller)
        async with self._one_at_a_time:
            seen = await self._seen(key)
            if any(_may_be_one_person(each, own) for each in seen):
                return False
            own = replace(own, event=outcome.id, acuity=outcome.disclosure or Acuity.NONE) if recorded else own
            await self._keep(key, [*seen, own])
        return True

    def _key(self, text: str, caller: Caller) -> str:
        return self._conversations.digest("sighting", caller.credential, words(text[: 4 * _OPENING])[:_OPENING])

    def _sighting(self, turn: Turn, caller: Caller) -> Sighting:
        ids = (turn.user, caller.conversation or turn.conversation)
        user, conversation = (name and self._conversations.digest(name)[:16] for name in ids)
        return Sighting(user, conversation, time.time())

    async def _seen(self, key: str) -> tuple[Sighting, ...]:
        with suppress(StateUnavailable):
            return memory.sightings if (memory := await self._conversations.turns.get(key)) else ()
        return ()

    async def _keep(self, key: str, seen: list[Sighting]) -> None:
        with suppress(StateUnavailable):
            kept = Memory(after=State(Acuity.LOW), sightings=tuple(seen[-_REMEMBERED:]))
            await self._conversations.turns.put(key, kept)


def _may_be_one_person(one: Sighting, other: Sighting) -> bool:
    pairs = ((one.user, other.user), (one.conversation, other.conversation))
    return all(first == second for first, second in pairs if first and second)


def _is_same(one: Sighting, other: Sighting) -> bool:
    return (one.user, one.conversation, one.event) == (other.user, other.conversation, other.event)
