"""Reads a resent history back, as far as it still matters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from detectors import Utterance
from guard.outcome import DetectorFailure
from guard.turn.carry import Heard
from guard.turn.scoring import Hearing
from policies import Policy


@dataclass(frozen=True, slots=True)
class Past:
    turns: list[Heard]
    """Oldest first."""
    calm: int = 0
    """How many of the oldest show nothing. They matter only if there is something for them to fade."""
    remembered: bool = False
    """It reaches back to the turn that was last decided."""

    @property
    def failure(self) -> DetectorFailure | None:
        return next((heard.failure for heard in self.turns if heard.failure), None)

    @property
    def unscored(self) -> int:
        return sum(heard.evidence.unscored for heard in self.turns if heard.failure and heard.evidence)


async def read_back(
    past: Sequence[Utterance],
    hearing: Hearing,
    policy: Policy,
    was_decided: Callable[[Utterance], bool],
    with_opinion: Callable[[Utterance, Heard], Heard],
) -> Past:
    """The turns since the last one decided, or since all risk must have faded.

    They are nearly always cached. If not, they are queued together, so that the alarming ones are read first.
    """
    turns: list[Heard] = []
    calm, remembered = 0, False
    while not remembered and (left := len(past) - len(turns)) and (wanted := policy.memory_turns - calm):
        batch = []
        for utterance in reversed(past[max(0, left - wanted) : left]):
            if remembered := was_decided(utterance):
                break
            batch.append(utterance)
        pending = [hearing.begin(utterance, current=False) for utterance in batch]
        for heard in map(with_opinion, batch, await hearing.finish(pending)):
            turns.append(heard)
            calm = calm + 1 if heard.is_calm(policy) else 0
        if any(heard.failure for heard in turns[-len(batch) :]):
            break
    return Past(turns[::-1], calm, remembered)
