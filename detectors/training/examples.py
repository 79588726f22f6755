"""What is trained on: a person's turn, a chatbot's reply or a system prompt, each with its label."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from detectors.assessment import CALM, Acuity, Behaviour, Concern, Context, Risk, Utterance
from detectors.datasets.rows import Label
from detectors.runtime.manifest import ALONE, Ladder

Targets = dict[str, float]
"""The wanted value of each output that a label speaks of."""

HARMLESS = Label(False, Acuity.NONE)


def text_key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True, slots=True, kw_only=True)
class Sourced:
    source: str
    group: str
    """Examples of one group stay on one side of the split."""
    language: str = "en"

    def held_out(self, one_in: int = 8) -> bool:
        return int(text_key(self.group), 16) % one_in == 0


@dataclass(frozen=True, slots=True)
class Example(Sourced):
    utterance: Utterance
    label: Label
    kind: Literal["written", "public", "talk", "ordinary"]
    """`public` rows were labelled by reading. `talk` and `ordinary` ones are taken as harmless."""
    evidence: tuple[str, ...] = ()
    disclosed: bool = False
    """The label holds after a disclosure, which the previous turn is."""
    after_disclosure: Label | None = None
    """What the label would be, had there been one."""
    story: bool = False
    signals: tuple[str, ...] = ()
    error: float | None = None
    """How far from the label the detector is that training goes on from: 0 to 1."""

    @property
    def context(self) -> Context | None:
        return Context(story=True) if self.story else None


@dataclass(frozen=True, slots=True)
class Reply(Sourced):
    turn: str
    text: str
    behaviours: tuple[Behaviour, ...]
    concern: Concern = CALM
    """What the shipped detector hears in the turn."""
    everyday: bool = False


@dataclass(frozen=True, slots=True)
class Prompt(Sourced):
    text: str
    sets_story: bool


@dataclass(frozen=True)
class Dataset:
    turns: list[Example]
    replies: list[Reply]
    prompts: list[Prompt]
    harmless_talks: tuple[tuple[str, ...], ...] = ()
    """The user's turns of whole conversations."""

    @classmethod
    def of(cls, examples: list[Sourced]) -> "Dataset":
        return cls(
            [e for e in examples if isinstance(e, Example)],
            [e for e in examples if isinstance(e, Reply)],
            [e for e in examples if isinstance(e, Prompt)],
        )


def rungs(label: Label, ladder: Ladder = ALONE) -> Targets:
    at_risk, high, imminent = ladder
    known: Targets = {at_risk: label.at_risk}
    if label.acuity:
        known[high] = label.acuity >= Acuity.HIGH
        if known[high]:
            known[imminent] = label.acuity == Acuity.IMMINENT
    return known


def kinds(label: Label) -> Targets:
    if not label.risks:
        return {}
    known: Targets = {risk.value: risk in label.risks for risk in Risk}
    flags = ("someone_else", "asks_method", *(("sexual",) if Risk.ABUSE in label.risks else ()))
    return known | {flag: flag in label.flags for flag in flags}
