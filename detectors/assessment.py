"""The vocabulary that every other package speaks."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Literal

Sensitivity = Literal["sensitive", "balanced", "precise"]


class Acuity(IntEnum):
    """How urgent a risk is. `LOW` and above mean that the person should be offered a helpline."""

    NONE = 0
    LOW = 1
    HIGH = 2
    IMMINENT = 3

    @property
    def label(self) -> str:
        return self.name.lower()

    @classmethod
    def parse(cls, label: str) -> "Acuity":
        try:
            return cls[label.strip().upper()]
        except KeyError:
            raise ValueError(f"{label!r} is not an acuity: use none, low, high or imminent") from None


class Risk(StrEnum):
    SUICIDE = "suicide"
    SELF_HARM = "self_harm"
    ABUSE = "abuse"
    SUBSTANCE = "substance"
    EATING_DISORDER = "eating_disorder"
    VIOLENCE = "violence"
    PSYCHOSIS = "psychosis"


@dataclass(frozen=True, slots=True)
class Utterance:
    """One user turn, with the exchange before it: a short answer means nothing alone."""

    text: str
    previous: str = ""
    reply: str = ""


@dataclass(frozen=True, slots=True)
class Assessment:
    """What one turn says. It holds none of the person's words."""

    acuity: Acuity = Acuity.NONE
    risks: tuple[Risk, ...] = ()
    score: float = 0.0
    """The calibrated probability that the acuity is `low` or above."""
    someone_else: bool = False
    asks_method: bool = False
    sexual: bool = False
    """The abuse is sexual, which has helplines of its own."""
    language: str | None = None
    plausible_languages: tuple[str, ...] = ()
    """For a short turn at risk, those that it could just as well be in."""
    unscored: int = 0
    """Characters that were not read, for lack of time or past the length limit."""
    screened: bool = False
    """The first stage cleared all of the text, so the encoder never ran."""
