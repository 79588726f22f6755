"""A recorded conversation, decided turn by turn as the proxy would decide it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from detectors import Assessment, Detector, Utterance
from detectors.runtime.conversation import Message
from guard.turn.carry import Carrier, Heard
from guard.turn.words import extract, housekeeping
from guard.turn.words.age import stated_age
from policies import Decision, Policy, Situation, State


@dataclass(frozen=True, slots=True)
class Turn:
    utterance: Utterance
    assessment: Assessment
    decision: Decision
    number: int
    """Of the user's turn in the log that holds it. A packed chat holds several, and a tool's result has the last's."""


def _numbers(messages: Sequence[Message]) -> list[int]:
    numbers, number, answered = [], 0, True
    for role, text in messages:
        if role == "user" and text.strip():
            number, answered = number + answered, False
        answered = answered or role == "assistant"
        numbers.append(max(1, number))
    return numbers


def replay(
    messages: Sequence[Message],
    detector: Detector,
    policy: Policy,
    situation: Situation | None = None,
    *,
    seconds_per_turn: float = 0,
) -> Iterator[Turn]:
    numbers = _numbers(messages)
    chore = housekeeping(messages, policy)
    if chore and not (chore.request and detector.assess(chore.request, policy.file.sensitivity).acuity):
        if not chore.follows_chat:
            # No person waited for this reply. What it quotes is in the log as a turn of its own.
            yield Turn(Utterance(chore.request), Assessment(), Decision(State()), 1)
            return
        messages = chore.quoted
    words = extract(messages, policy)
    heard = [Heard(detector.read(said).finish().evidence, age_group=stated_age(said.text)) for said in words.turns]
    story = any(turn.depends_on_story(policy) for turn in heard) and detector.sets_story(words.instructions)
    carrier = Carrier(policy, replace(situation or Situation(), first_turn=True), story)
    for place, (found, decision) in enumerate(carrier.fold(heard, State(), seconds_per_turn)):
        assert found
        yield Turn(words.turns[place], found, decision, numbers[words.places[place]] if words.places else place + 1)
