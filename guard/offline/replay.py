"""A recorded conversation, decided turn by turn as the proxy would decide it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from detectors import Assessment, Detector, Utterance
from detectors.runtime.conversation import Message
from guard.turn.carry import Carrier, Heard
from guard.turn.words import extract
from policies import Decision, Policy, Situation, State


@dataclass(frozen=True, slots=True)
class Turn:
    utterance: Utterance
    assessment: Assessment
    decision: Decision


def replay(
    messages: Sequence[Message],
    detector: Detector,
    policy: Policy,
    situation: Situation | None = None,
    *,
    seconds_per_turn: float = 0,
) -> Iterator[Turn]:
    words = extract(messages, policy)
    heard = [Heard(detector.read(utterance).finish().evidence) for utterance in words.turns]
    story = any(turn.depends_on_story for turn in heard) and detector.sets_story(words.instructions)
    carrier = Carrier(policy, replace(situation or Situation(), first_turn=True), story)
    for utterance, (found, decision) in zip(words.turns, carrier.fold(heard, State(), seconds_per_turn), strict=True):
        assert found
        yield Turn(utterance, found, decision)
