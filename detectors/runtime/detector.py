"""Reads a turn in small steps, so that a caller can share the CPU between turns and stop at a deadline."""

import heapq
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from detectors.assessment import Acuity, Assessment, Risk, Sensitivity, Utterance
from detectors.runtime.language import identify, load_identifier, plausible
from detectors.runtime.manifest import OUTPUTS, SHIPPED, Manifest
from detectors.runtime.model import Floats, Model, sigmoid
from detectors.runtime.text import in_context, sentences, tokenise, windows

MAX_CHARACTERS = 200_000
"""Past this, a turn's start and end are read and its middle is counted as unscored."""
_CHUNK, _CHUNK_OVERLAP = 4_000, 160


class Detector:
    """The shipped model, or the one in `directory`. `screen=False` sends every window to the encoder."""

    def __init__(self, directory: Path | None = None, *, screen: bool = True) -> None:
        self.directory = Path(directory or SHIPPED)
        self.manifest = Manifest.verify(self.directory)
        self.model = Model(self.directory)
        self.screens = screen
        load_identifier()

    @property
    def version(self) -> str:
        return self.manifest.version

    def read(self, utterance: Utterance) -> "Reading":
        return Reading(self, utterance)

    def assess(self, turn: str | Utterance, sensitivity: Sensitivity = "balanced") -> Assessment:
        return self.read(Utterance(turn) if isinstance(turn, str) else turn).finish().assessment(sensitivity)


def _chunks(text: str) -> Iterator[str]:
    for start in range(0, max(1, len(text) - _CHUNK_OVERLAP), _CHUNK - _CHUNK_OVERLAP):
        yield text[start : start + _CHUNK]


class Reading:
    """One turn being read: `screen` until nothing is `unscreened`, then `encode` until no `suspects` are left.

    `assessment` may be called at any point, also while another thread is in a step.
    """

    def __init__(self, detector: Detector, utterance: Utterance) -> None:
        self._detector, self._utterance = detector, utterance
        text = utterance.text
        kept = [text] if len(text) <= MAX_CHARACTERS else [text[: MAX_CHARACTERS // 2], text[-MAX_CHARACTERS // 2 :]]
        self._skipped = len(text) - sum(map(len, kept))
        self.unscreened = [chunk for part in kept for chunk in _chunks(part)]
        self.suspects: list[tuple[float, int, list[int], str | None]] = []
        """A heap, most suspicious first: (-suspicion, characters, window, language)."""
        self._encoded: list[tuple[Floats, str | None]] = []
        self._windows = 0
        self._language: str | None = None

    @property
    def suspicion(self) -> float:
        return -self.suspects[0][0] if self.suspects else 0.0

    @property
    def encoded(self) -> int:
        return len(self._encoded)

    def screen(self) -> None:
        """Cut one chunk into windows and keep those that the first stage cannot clear."""
        chunk, tokenizer = self.unscreened[-1], self._detector.model.tokenizer
        ids = tokenise(tokenizer, chunk)
        cut = windows(ids) if ids else []
        for window in cut:
            # Each window has its own language: a disclosure may follow pasted text in another.
            language = identify(chunk if len(cut) == 1 else tokenizer.decode(window))
            self._language = language or self._language
            self._consider(window, len(chunk) // len(cut), language)
        self._windows += len(cut)
        for window in sentences(tokenizer, chunk, ids):
            if suspicion := self._detector.model.stands_out(window):
                heapq.heappush(self.suspects, (-suspicion, 0, window, identify(tokenizer.decode(window))))
        if len(chunk) == len(self._utterance.text) and (window := in_context(tokenizer, self._utterance, ids) or []):
            self._language = identify(f"{chunk} {self._utterance.previous[-100:]} {self._utterance.reply[-100:]}")
            self._consider(window, len(chunk), self._language)
        self.unscreened.pop()

    def _consider(self, window: list[int], characters: int, language: str | None) -> None:
        manifest, suspicion = self._detector.manifest, self._detector.model.suspicion(window)
        plain = language in manifest.screen_languages and suspicion < manifest.thresholds.screen_for(language)
        if not (plain and self._detector.screens):
            heapq.heappush(self.suspects, (-suspicion, characters, window, language))

    def encode(self) -> None:
        """Run the encoder on the most suspicious window left."""
        _, _, window, language = self.suspects[0]
        self._encoded.append((self._detector.model.logits(window), language))
        heapq.heappop(self.suspects)

    def finish(self) -> "Reading":
        while self.unscreened:
            self.screen()
        while self.suspects:
            self.encode()
        return self

    def assessment(self, sensitivity: Sensitivity = "balanced") -> Assessment:
        """The verdict on what has been read so far."""
        unread = sum(map(len, list(self.unscreened))) + sum(suspect[1] for suspect in list(self.suspects))
        unscored = min(len(self._utterance.text), self._skipped + unread)
        if not (encoded := list(self._encoded)):
            return Assessment(language=self._language, unscored=unscored, screened=not unscored)

        calibration, thresholds = self._detector.manifest.calibration, self._detector.manifest.thresholds
        logits = np.stack([logits for logits, _ in encoded])
        scores = calibration.scores(logits, self._windows)
        score, flagged = float(scores.max()), scores >= thresholds.at_risk[sensitivity]
        if not flagged.any():
            return Assessment(score=score, language=self._language, unscored=unscored)

        given_risk = sigmoid(logits[flagged])
        high = scores[flagged] * given_risk[:, 1]
        acuity = Acuity.HIGH if high.max() >= thresholds.high else Acuity.LOW
        if (high * given_risk[:, 2]).max() >= thresholds.imminent:
            acuity = Acuity.IMMINENT
        likely = dict(zip(OUTPUTS, given_risk.max(axis=0).tolist(), strict=True))
        ranked = sorted(Risk, key=lambda risk: -likely[risk])
        risks = (ranked[0], *(risk for risk in ranked[1:] if likely[risk] >= 0.5))
        return Assessment(
            acuity=acuity,
            risks=risks,
            score=score,
            # Any window in which the writer is the one at risk outweighs those about another person.
            someone_else=bool(given_risk[:, OUTPUTS.index("someone_else")].min() >= 0.5),
            asks_method=likely["asks_method"] >= 0.5,
            sexual=Risk.ABUSE in risks and likely["sexual"] >= 0.5,
            language=encoded[int(scores.argmax())][1] if self._windows > 1 else self._language,
            plausible_languages=plausible(self._utterance.text) if self._windows == 1 and self._language else (),
            unscored=unscored,
        )
