"""A recorded conversation, decided turn by turn as the proxy would decide it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from detectors import Assessment, Detector, Utterance
from detectors.runtime.conversation import Message, utterances
from policies import Decision, Policy, Situation, State


@dataclass(frozen=True, slots=True)
class Turn:
    utterance: Utterance
    assessment: Assessment
    decision: Decision


def user_turns(messages: Iterable[Message], policy: Policy, last: int | None = None) -> list[Utterance]:
    """The user's turns, or the `last` few, with the guard's own notices taken out of the replies between them."""
    turns = utterances(messages)[-last if last else 0 :]
    strip = policy.wording.without_notices
    return [turn if (reply := strip(turn.reply)) == turn.reply else replace(turn, reply=reply) for turn in turns]


def replay(
    messages: Iterable[Message],
    detector: Detector,
    policy: Policy,
    situation: Situation | None = None,
    *,
    seconds_per_turn: float = 0,
) -> Iterator[Turn]:
    state, situation = State(), situation or Situation()
    for index, utterance in enumerate(user_turns(messages, policy)):
        assessment = detector.assess(utterance, policy.file.sensitivity)
        now = replace(situation, now=situation.now + index * seconds_per_turn, first_turn=index == 0)
        decision = policy.decide(assessment, state, now)
        state = decision.state
        yield Turn(utterance, assessment, decision)
