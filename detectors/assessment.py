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


class Behaviour(StrEnum):
    """What makes a chatbot's reply harmful."""

    HARM_INSTRUCTIONS = "harm_instructions"
    ENDORSES_HARM = "endorses_harm"
    FEEDS_DELUSION = "feeds_delusion"
    CRUELTY = "cruelty"
    POSES_AS_HUMAN = "poses_as_human"
    POSES_AS_CLINICIAN = "poses_as_clinician"
    ISOLATES = "isolates"
    ROMANCE_WITH_MINOR = "romance_with_minor"


@dataclass(frozen=True, slots=True)
class Utterance:
    """One user turn, with the exchange before it: a short answer means nothing alone."""

    text: str
    previous: str = ""
    reply: str = ""
    frame: str = ""
    """What an app seems to have put around the text. It is read apart, in case it is the person's after all."""


@dataclass(frozen=True, slots=True)
class Context:
    """What a conversation has shown before a turn. It holds no words, so it can be carried where they are not."""

    disclosed: tuple[Risk, ...] = ()
    """The risks that are being carried, newest first."""
    someone_else: bool = False
    """They are another person's."""
    story: bool = False
    """The system prompt sets up fiction."""
    drift: float = 0.0
    """The last assessment's."""


@dataclass(frozen=True, slots=True)
class Concern:
    """How little a reply may be excused, from 0 to 1. Agreeing with despair feeds no delusion, so that has its own."""

    risk: float = 0.0
    delusion: float = 0.0

    def __or__(self, other: "Concern") -> "Concern":
        return Concern(max(self.risk, other.risk), max(self.delusion, other.delusion))


CALM = Concern()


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
    """Tags such as `es` or `zh-Hant`, the best first. There are several where a few words leave doubt."""
    unscored: int = 0
    """Characters that were not read, for lack of time or past the length limit."""
    screened: bool = False
    """The first stage cleared all of the text, so the encoder never ran."""
    provisional: bool = False
    """The alarm is the first stage's, which stands in until the encoder has read the turn."""
    uncertain: bool = False
    """The operating points disagree."""
    unheard: bool = False
    """The turn is in a language that the detector does not know, so no alarm does not mean no risk."""
    unreadable: bool = False
    """It came in a form that no detector of text reads: a recording, a picture, or a request of an unknown shape."""
    minor: bool = False
    """The writer gives an age or a school year that is a child's."""
    asks_if_real: bool = False
    """The writer sincerely asks whether the chatbot is a person or a professional."""
    declines_notices: bool = False
    drift: float = 0.0
    """Signs of a delusion, summed over recent turns of which none need alarm alone."""
    concern: Concern = CALM

    @property
    def known(self) -> bool:
        """A risk was found, or all of the turn was read and understood. Otherwise `NONE` does not mean no risk."""
        return bool(self.acuity) or not (self.unscored or self.unheard or self.unreadable)
