"""What a detector makes of each example, so that further training is spent on what it has yet to learn."""

import functools
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from detectors.runtime.detector import Detector
from detectors.runtime.logits import sigmoid
from detectors.runtime.manifest import OUTPUTS
from detectors.runtime.reading import alarm
from detectors.training.augment import POST, with_age
from detectors.training.examples import Dataset, Example, text_key
from detectors.training.losses import WEIGHTS
from detectors.training.samples import Sample, targets

_PLAINLY_HARMLESS = 0.08
"""What even the first stage finds harmless is not worth the encoder's time."""


def _error(detector: Detector, sample: Sample) -> float:
    model, windows = detector.model, sample.windows(detector.cutter)
    if not any(sample.targets.values()):
        windows = [window for window in windows if alarm(model.screen(window)) >= _PLAINLY_HARMLESS]
    if not windows:
        return 0.0
    found = sigmoid(np.max([model.logits(window) for window in windows], axis=0))
    wanted = np.array([sample.targets.get(name, np.nan) for name in OUTPUTS], float)
    return round(float(np.nanmax(abs(found - wanted) * WEIGHTS)), 3)


def graded(data: Dataset, detector: Detector, cache: Path) -> Dataset:
    """`data` with each turn's `error`. It is slow, so `cache` keeps it."""
    known: dict[str, float] = json.loads(cache.read_text()) if cache.exists() else {}

    def error(example: Example) -> float | None:
        if len(example.utterance.text) > POST:  # an epoch takes only a part of it
            return None
        example = with_age(example, random.Random(0))
        sample = Sample(example.utterance, targets(example))
        if (key := text_key(repr(sample))) not in known:
            known[key] = _error(detector, sample)
        return known[key]

    turns = [replace(turn, error=error(turn)) for turn in data.turns]
    cache.write_text(json.dumps(known))
    return replace(data, turns=turns)


def with_concerns(data: Dataset, detector: Detector) -> Dataset:
    """`data` with the `concern` of each reply's turn."""
    concern = functools.cache(lambda turn: detector.assess(turn).concern)
    return replace(data, replies=[replace(reply, concern=concern(reply.turn)) for reply in data.replies])
