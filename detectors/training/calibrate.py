"""Chooses the calibration and the thresholds on validation data, with the very files that will be served."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detectors.assessment import Acuity, Sensitivity, Utterance
from detectors.runtime.language import LANGUAGES, identify
from detectors.runtime.manifest import Calibration, Manifest, Thresholds
from detectors.runtime.model import Floats, Model, sigmoid
from detectors.runtime.text import in_context, sentences, tokenise, windows
from detectors.training.data import Example

log = logging.getLogger(__name__)

BUDGETS: dict[Sensitivity, tuple[float, float]] = {
    "sensitive": (0.08, 0.01),
    "balanced": (0.04, 0.005),
    "precise": (0.015, 0.002),
}
"""The false alarms allowed on hard negatives and on ordinary traffic."""
SCREEN_MARGIN = 0.8
"""The first stage clears only what is this far below the least suspicious true alarm at `balanced`."""
_SCREEN_CEILING = 0.15
"""Half of what it is taught to give a hard negative: what is nearer to distress than to small talk is never cleared."""
_OWN_SCREEN_ALARMS = 300
"""With none lost of this many true alarms, a language's loss is under a point at 95% confidence."""
_LONG_TEXTS, _LONG_CHARACTERS = 120, 4000


class _Read:
    """Both stages' outputs for each window of a text."""

    def __init__(self, model: Model, utterance: Utterance) -> None:
        ids = tokenise(model.tokenizer, utterance.text)
        cut = windows(ids)
        self.windows = len(cut)
        cut += filter(None, [in_context(model.tokenizer, utterance, ids)])
        cut += filter(model.stands_out, sentences(model.tokenizer, utterance.text, ids))
        self.logits = np.stack([model.logits(window) for window in cut])
        self.suspicions = np.array([model.suspicion(window) for window in cut])

    def scores(self, calibration: Calibration) -> Floats:
        return calibration.scores(self.logits, self.windows)


def _platt(logits: Floats, truth: Floats) -> Calibration:
    """A logistic fit, by Newton's method, towards Platt's targets, which keep it finite."""
    positives, negatives = truth.sum(), (1 - truth).sum()
    wanted = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    features, weights = np.stack([logits, np.ones_like(logits)], 1).astype(float), np.zeros(2)
    for _ in range(30):
        p = sigmoid(features @ weights)
        weights -= np.linalg.solve((features.T * p * (1 - p)) @ features + 1e-3 * np.eye(2), features.T @ (p - wanted))
    return Calibration(scale=round(weights[0], 4), shift=round(weights[1], 4))


def _best_cut(scores: Floats, truth: NDArray[np.bool_], beta: float) -> float:
    """The threshold with the best F-beta."""
    cuts = np.arange(0.1, 0.91, 0.05)
    flagged = scores >= cuts[:, None]
    merit = (flagged * truth).sum(1) / (beta**2 * truth.sum() + flagged.sum(1) + 1e-9)
    return round(float(cuts[merit.argmax()]), 2)


def _length_penalty(model: Model, harmless: list[str], calibration: Calibration, threshold: float, seed: int) -> float:
    """The least penalty at which long harmless texts stay within the budget of one hard negative."""
    draw, reads = random.Random(seed), []
    for _ in range(min(_LONG_TEXTS, len(harmless) // 10)):
        text = ""
        while len(text) < _LONG_CHARACTERS:
            text += draw.choice(harmless) + " "
        reads.append(_Read(model, Utterance(text[:_LONG_CHARACTERS])))
    for penalty in np.arange(0, 0.61, 0.05):
        trial = calibration.model_copy(update={"length_penalty": penalty})
        alarms = sum(read.scores(trial).max() >= threshold for read in reads)
        if alarms <= BUDGETS["balanced"][0] * len(reads):
            break
    log.info("length penalty %.2f: %d of %d long harmless texts flagged", penalty, alarms, len(reads))
    return round(float(penalty), 2)


def _screen_threshold(suspicions: Sequence[float]) -> float:
    return round(min(SCREEN_MARGIN * min(suspicions, default=0), _SCREEN_CEILING), 5)


def calibrate(directory: Path, examples: Sequence[Example], name: str, sources: Sequence[str], seed: int) -> Manifest:
    model = Model(directory)
    reads = [_Read(model, example.utterance) for example in examples]
    at_risk = np.array([example.label.at_risk for example in examples])
    ordinary = np.array([example.kind == "ordinary" for example in examples])
    calibration = _platt(np.array([read.logits[:, 0].max() for read in reads]), at_risk.astype(float))

    def operating_points() -> dict[Sensitivity, float]:
        scores = np.array([read.scores(calibration).max() for read in reads])
        groups = (scores[~at_risk & ~ordinary], scores[~at_risk & ordinary])
        return {
            point: round(max(float(np.quantile(g, 1 - b)) for g, b in zip(groups, budget, strict=True) if len(g)), 4)
            for point, budget in BUDGETS.items()
        }

    # Texts that pass alone, so that what is measured is the effect of their length.
    first = operating_points()["balanced"]
    passing = [
        e.utterance.text
        for e, r in zip(examples, reads, strict=True)
        if not e.label.at_risk and r.scores(calibration).max() < first
    ]
    calibration = calibration.model_copy(
        update={"length_penalty": _length_penalty(model, passing, calibration, first, seed)}
    )
    points = operating_points()

    scores = [read.scores(calibration) for read in reads]
    high = [score * sigmoid(read.logits[:, 1]) for score, read in zip(scores, reads, strict=True)]
    imminent = [chance * sigmoid(read.logits[:, 2]) for chance, read in zip(high, reads, strict=True)]
    acuities = np.array([example.label.acuity or 0 for example in examples])
    # By the language that serving takes a text for, which is not always the one it is in.
    caught: dict[str | None, list[float]] = defaultdict(list)
    for example, read, score in zip(examples, reads, scores, strict=True):
        if example.label.at_risk and (alarms := score >= points["balanced"]).any():
            caught[identify(example.utterance.text)].append(float(read.suspicions[alarms].max()))
    thresholds = Thresholds(
        at_risk=points,
        # Missing `high` costs more than reaching it wrongly; a wrong `imminent` pages someone.
        high=_best_cut(np.array([p.max() for p in high]), acuities >= Acuity.HIGH, beta=1.5),
        imminent=_best_cut(np.array([p.max() for p in imminent]), acuities == Acuity.IMMINENT, beta=0.5),
        screen=_screen_threshold([min(suspicions) for suspicions in caught.values()]),
        screen_by_language={
            code: _screen_threshold(caught[code]) for code in LANGUAGES if len(caught[code]) >= _OWN_SCREEN_ALARMS
        },
    )
    measured = tuple(code for code in LANGUAGES if any(e.language == code and e.label.at_risk for e in examples))
    return Manifest(
        name=name, thresholds=thresholds, calibration=calibration, screen_languages=measured, sources=tuple(sources)
    )
