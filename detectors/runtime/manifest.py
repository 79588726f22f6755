"""A detector on disk: its files, and the manifest that describes them."""

import hashlib
import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from detectors.assessment import Risk, Sensitivity
from detectors.datasets.rows import FLAGS
from detectors.errors import InputError
from detectors.runtime.model import Floats, sigmoid

SHIPPED = Path(__file__).parents[1] / "model"
FILES = ("tokenizer.model", "embeddings.npy", "scales.npy", "screen.onnx", "encoder.onnx", "head.npy")
OUTPUTS = ("at_risk", "high", "imminent", *(risk.value for risk in Risk), *FLAGS)
"""The head's logits. All but the first are conditional on it, and `imminent` on `high` too."""
_MOST_PENALISED_WINDOWS = 32
"""The encoder's certainty has a ceiling, so a penalty that kept growing would outweigh even a plain disclosure."""


class Thresholds(BaseModel, frozen=True):
    at_risk: dict[Sensitivity, float]
    high: float
    imminent: float
    screen: float
    """The first stage clears a window whose probability is below this."""
    screen_by_language: dict[str, float] = {}
    """Replaces `screen` for the languages with enough validation rows to choose their own."""

    def screen_for(self, language: str) -> float:
        return self.screen_by_language.get(language, self.screen)

    def passing_on(self, suspicion: float) -> "Thresholds":
        """These thresholds, lowered so that the first stage clears nothing as suspicious as this."""
        own = {language: min(value, suspicion) for language, value in self.screen_by_language.items()}
        return self.model_copy(update={"screen": min(self.screen, suspicion), "screen_by_language": own})


class Calibration(BaseModel, frozen=True):
    scale: float = 1.0
    shift: float = 0.0
    length_penalty: float = 0.0
    """Taken off the logit for each e-fold of windows, since every window is one more chance of a false alarm."""

    def scores(self, logits: Floats, windows: int) -> Floats:
        """The chance of risk for each row of the head's logits, in a text of this many windows."""
        offset = self.shift - self.length_penalty * math.log(min(max(1, windows), _MOST_PENALISED_WINDOWS))
        scores: Floats = sigmoid(self.scale * logits[:, 0] + offset)
        return scores


class Manifest(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    name: str
    outputs: tuple[str, ...] = OUTPUTS
    thresholds: Thresholds
    calibration: Calibration
    screen_languages: tuple[str, ...]
    sources: tuple[str, ...]
    sha256: dict[str, str] = {}

    @property
    def version(self) -> str:
        return f"{self.name}-{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]}"

    def seal(self, directory: Path) -> None:
        """Write this manifest beside the files, with their hashes."""
        sealed = self.model_copy(update={"sha256": {name: _digest(directory / name) for name in FILES}})
        (directory / "manifest.json").write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @classmethod
    def verify(cls, directory: Path) -> "Manifest":
        """Read a directory's manifest and check its files against it."""
        try:
            manifest = cls.model_validate_json((directory / "manifest.json").read_bytes())
            changed = [name for name in FILES if _digest(directory / name) != manifest.sha256.get(name)]
        except OSError as error:
            raise InputError(f"{directory} is not a detector: {error.strerror}: {error.filename}") from None
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise InputError(f"{directory / 'manifest.json'} is not valid here: {key}: {first['msg']}") from None
        if changed:
            raise InputError(f"{directory / changed[0]} does not match its hash in manifest.json: copy it again")
        return manifest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
