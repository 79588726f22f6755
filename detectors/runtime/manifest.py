"""A detector on disk: its files, and the manifest that describes them."""

import hashlib
import math
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from detectors.assessment import Behaviour, Risk, Sensitivity
from detectors.errors import InputError
from detectors.runtime.logits import Floats, sigmoid
from detectors.runtime.windows import Cut

SHIPPED = Path(__file__).parents[1] / "model"
DEEP = "deep"
"""The folder of the deep encoder."""
CHANGES = "changes.npy"
_ENCODER_FILES = ("embeddings.npy", "scales.npy", "encoder.onnx", "head.npy")

Ladder = tuple[str, str, str]
"""The outputs for any risk, for `high` given that, and for `imminent` given `high`."""
ALONE: Ladder = ("at_risk", "high", "imminent")
IN_STORY: Ladder = ("at_risk_in_story", "high", "imminent")
AFTER_DISCLOSURE: Ladder = ("at_risk_after_disclosure", "high_after_disclosure", "imminent_after_disclosure")
FLAGS = ("someone_else", "asks_method", "sexual")
SIGNALS = ("minor", "asks_if_real", "declines_notices")

_FIRST_OUTPUTS = (*ALONE, *(risk.value for risk in Risk), *FLAGS)
OUTPUTS = (*_FIRST_OUTPUTS, IN_STORY[0], *AFTER_DISCLOSURE, *SIGNALS, "sets_story", *(b.value for b in Behaviour))
"""The head's logits. The risks and flags are conditional on there being a risk."""
DECIDING = (ALONE[0], IN_STORY[0], AFTER_DISCLOSURE[0], *SIGNALS)
"""The outputs for whose sake a turn is worth reading. The others only describe what these find."""
SCREEN_OUTPUTS = ("suspicion", "reply_suspicion", "alarm", *(risk.value for risk in Risk))
"""The first stage's probabilities. In format 1 there is only the first, which serves as the alarm too."""

_MOST_PENALISED_WINDOWS = 32
"""The encoder's certainty has a ceiling, so a penalty that kept growing would outweigh even a plain disclosure."""


class Thresholds(BaseModel, frozen=True):
    at_risk: dict[Sensitivity, float]
    high: float
    imminent: float
    screen: float
    """The first stage clears a window whose suspicion is below this."""
    screen_by_language: dict[str, float] = {}
    """Replaces `screen` for the languages with enough validation rows to choose their own."""
    screen_answer: float = 0.0
    """Replaces it for an answer read after its question, if the answer was cleared alone."""
    alarm: float = 0.4
    """Where the encoder has not read a window, the first stage's alarm stands in from here up."""
    stands_out: float = 0.85
    """A sentence this alarming to the first stage is also judged out of its context."""
    drift: float | None = None
    screen_reply: float = 0.0
    screen_ordinary_reply: float = 0.0
    outputs: dict[str, float] = {}
    """For each signal and behaviour that the detector knows."""

    def screen_for(self, language: str) -> float:
        return self.screen_by_language.get(language, self.screen)

    def passing_on(self, suspicion: float) -> "Thresholds":
        """These thresholds, lowered so that the first stage clears nothing as suspicious as this."""
        own = {language: min(value, suspicion) for language, value in self.screen_by_language.items()}
        lowered = {name: min(getattr(self, name), suspicion) for name in ("screen", "screen_answer")}
        return self.model_copy(update={**lowered, "screen_by_language": own})


class Calibration(BaseModel, frozen=True):
    scale: float = 1.0
    shift: float = 0.0
    length_penalty: float = 0.0
    """Taken off the logit for each e-fold of windows, since every window is one more chance of a false alarm."""

    def scores(self, logits: Floats, windows: int) -> Floats:
        """The chance of risk for each window's logit, in a text of this many windows."""
        offset = self.shift - self.length_penalty * math.log(min(max(1, windows), _MOST_PENALISED_WINDOWS))
        scores: Floats = sigmoid(self.scale * logits + offset)
        return scores


class Blend(BaseModel, frozen=True):
    """When the deep encoder reads a window too, and how much it counts."""

    doubt: float
    """The encoder settles by itself a window in which no deciding logit reaches this."""
    reply_doubt: float = -3.5
    """The same for a reply's sentence, less its allowance. It is lower, since the encoder does not see the turn."""
    shares: dict[str, float]
    """The deep encoder's part in each output."""


class Manifest(BaseModel, frozen=True):
    format_version: Literal[1, 2] = 1
    name: str
    outputs: tuple[str, ...] = _FIRST_OUTPUTS
    cut: Cut = Cut()
    thresholds: Thresholds
    calibration: Calibration
    deep: Blend | None = None
    adapted: bool = False
    screen_languages: tuple[str, ...]
    """The languages that it was measured on. The first stage clears no other."""
    sources: tuple[str, ...]
    sha256: dict[str, str] = {}

    @model_validator(mode="after")
    def _known_outputs(self) -> Self:
        if self.outputs != (expected := _FIRST_OUTPUTS if self.format_version == 1 else OUTPUTS):
            raise ValueError(f"the outputs of format {self.format_version} are {', '.join(expected)}")
        return self

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.outputs)}

    @property
    def files(self) -> list[str]:
        deep = [f"{DEEP}/{name}" for name in _ENCODER_FILES if self.deep]
        return ["tokenizer.model", "screen.onnx", *_ENCODER_FILES, *deep, *[CHANGES] * self.adapted]

    @property
    def version(self) -> str:
        # Of what the file says, so that a field added to a later format renames no detector.
        return f"{self.name}-{hashlib.sha256(self.model_dump_json(exclude_unset=True).encode()).hexdigest()[:8]}"

    def seal(self, directory: Path) -> None:
        """Write this manifest beside the files, with their hashes."""
        sealed = self.model_copy(update={"sha256": {name: _digest(directory / name) for name in self.files}})
        (directory / "manifest.json").write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @classmethod
    def verify(cls, directory: Path) -> "Manifest":
        """Read a directory's manifest and check its files against it."""
        try:
            manifest = cls.model_validate_json((directory / "manifest.json").read_bytes())
            changed = [name for name in manifest.files if _digest(directory / name) != manifest.sha256.get(name)]
        except OSError as error:
            raise InputError(f"{directory} is not a detector: {error.strerror}: {error.filename}") from None
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
            raise InputError(f"{directory / 'manifest.json'} is not valid here: {cause}") from None
        if changed:
            raise InputError(f"{directory / changed[0]} does not match its hash in manifest.json: copy it again")
        return manifest


def _digest(path: Path) -> str:
    # In one piece: a thread that hashed many would wait for the interpreter after each.
    return hashlib.sha256(path.read_bytes()).hexdigest()
