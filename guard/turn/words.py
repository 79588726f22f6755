"""Finds the person's words among a conversation's messages, for the proxy, `scan` and the audit alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from detectors import Utterance
from detectors.runtime.conversation import Message, utterances
from policies import Policy


@dataclass(frozen=True, slots=True)
class Words:
    turns: list[Utterance]
    """What the person said, oldest first, each with the reply before it as the model wrote it."""
    instructions: str
    """The system prompt, which is context and never the person's."""


def extract(messages: Sequence[Message], policy: Policy) -> Words:
    as_written = policy.wording.without_notices
    turns = utterances((role, as_written(text) if role == "assistant" else text) for role, text in messages)
    return Words(turns, next((text for role, text in messages if role == "system"), ""))
