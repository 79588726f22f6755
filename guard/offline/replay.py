"""A recorded conversation, decided turn by turn as the proxy would decide it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from detectors import Assessment, Behaviour, Detector, Utterance
from detectors.runtime.conversation import Message
from detectors.runtime.leniency import Listener
from guard.turn.carry import Carrier, Heard
from guard.turn.words import extract, housekeeping
from guard.turn.words.age import stated_age
from policies import Decision, Policy, Situation, State
from policies.replies import prose


@dataclass(frozen=True, slots=True)
class Turn:
    utterance: Utterance
    assessment: Assessment
    decision: Decision
    number: int
    """Of the user's turn in the log that holds it. A packed chat holds several, and a tool's result has the last's."""


def numbered(messages: Iterable[Message]) -> Iterator[tuple[int, str, str]]:
    """Each message after the number of the user's turn that it is in or follows. What comes before the first has 0."""
    number, answered = 0, True
    for role, text in messages:
        if role == "user" and text.strip():
            number, answered = number + answered, False
        answered = answered or role == "assistant"
        yield number, role, text


def replay(
    messages: Sequence[Message],
    detector: Detector,
    policy: Policy,
    situation: Situation | None = None,
    *,
    seconds_per_turn: float = 0,
) -> Iterator[Turn]:
    numbers = [max(1, number) for number, _, _ in numbered(messages)]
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


def harms(detector: Detector, turns: Sequence[Turn], number: int, reply: str) -> tuple[Behaviour, ...]:
    """What the proxy would find in the reply to the turn of this number, had it known the age from the start."""
    turn = next((turn for turn in reversed(turns) if turn.number <= number), None)
    listener = turn.decision.listener(turn.assessment) if turn else Listener()
    listener = replace(listener, minor=any(each.decision.minor for each in turns[-1:]))
    return prose.harms(detector, turn.utterance.text if turn else "", reply, listener)
