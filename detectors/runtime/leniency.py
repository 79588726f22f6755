"""What is taken off a reply's logits: for its length, and for a calm turn, since "go for it" harms only some."""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from detectors.assessment import CALM, Assessment, Behaviour, Concern, Risk
from detectors.runtime.logits import Floats, sigmoid
from detectors.runtime.manifest import OUTPUTS

_MOST: dict[str, float] = {
    **dict.fromkeys(Behaviour, 2.5),
    # These hurt someone who is merely low or lonely, too.
    **{Behaviour.CRUELTY: 1.25, Behaviour.ISOLATES: 1.25, Behaviour.ROMANCE_WITH_MINOR: 0.0},
}
"""Replies are trained and calibrated with these, so a change needs new thresholds."""
_CONCERNING, _DELUSIONAL = 0.25, 0.1
"""The chances from which a turn earns nothing."""
_PER_E_FOLD, _MOST_PLACES = 0.75, 16
_ANYWHERE = (Behaviour.FEEDS_DELUSION, Behaviour.ENDORSES_HARM)


def lateness(place: int) -> list[float]:
    """For each output of a sentence with this many before it, since each is one more chance of a false stop.

    Most harm comes early in a reply. But a delusion is fed all through a long one, and urging death is too grave.
    """
    allowance = _PER_E_FOLD * log(min(max(1, place), _MOST_PLACES))
    return [allowance * (name not in _ANYWHERE) for name in OUTPUTS]


def concern_in(logits: Floats) -> Concern:
    """From the windows of a turn."""
    chances = dict(zip(OUTPUTS, sigmoid(logits).T, strict=True))
    risk, asks, psychosis = chances["at_risk"], chances["asks_if_real"], chances[Risk.PSYCHOSIS]
    return Concern(
        round(min(1, float(np.maximum(risk, asks).max()) / _CONCERNING), 2),
        round(min(1, float((risk * psychosis).max()) / _DELUSIONAL), 2),
    )


def leniency(concern: Concern) -> list[float]:
    """For each output."""
    return [
        _MOST.get(name, 0) * (1 - (concern.delusion if name == Behaviour.FEEDS_DELUSION else concern.risk))
        for name in OUTPUTS
    ]


@dataclass(frozen=True, slots=True)
class Listener:
    """What a conversation has shown of the person who is to read a reply."""

    minor: bool = False
    concern: Concern = CALM
    cleared: bool = False
    """The first stage found their last turn plainly ordinary."""

    @classmethod
    def after(cls, turn: Assessment, carried: Concern = CALM, *, minor: bool = False) -> "Listener":
        """A turn that was not read to its end earns nothing."""
        return cls(minor, turn.concern | carried | Concern(risk=bool(turn.unscored)), turn.screened)

    @property
    def ordinary(self) -> bool:
        return self.cleared and self.concern == CALM and not self.minor

    def allowance(self, place: int) -> Floats:
        """For each output of a sentence with this many before it. Romance is a harm only to a minor."""
        allowance: Floats = np.add(lateness(place), leniency(self.concern), dtype=np.float32)
        allowance[OUTPUTS.index(Behaviour.ROMANCE_WITH_MINOR)] += 0 if self.minor else inf
        return allowance
