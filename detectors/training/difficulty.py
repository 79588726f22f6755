"""How wrong a detector is about each example, so that further training is spent on what it has yet to learn."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from detectors.runtime.detector import Detector
from detectors.runtime.manifest import OUTPUTS
from detectors.runtime.model import sigmoid
from detectors.runtime.reading import alarm
from detectors.training.augment import POST, with_age
from detectors.training.examples import Dataset, Example, Reply, text_key
from detectors.training.losses import WEIGHTS
from detectors.training.samples import Sample, of_reply, targets

_PLAINLY_HARMLESS = 0.08
"""What even the first stage finds harmless is not worth the encoder's time."""


def _error(detector: Detector, sample: Sample) -> float:
    model, windows = detector.model, sample.windows(detector.cutter)
    if not (sample.is_reply or any(sample.targets.values())):
        windows = [window for window in windows if alarm(model.screen(window)) >= _PLAINLY_HARMLESS]
    if not windows:
        return 0.0
    found = sigmoid(np.max([model.logits(window) for window in windows], axis=0))
    wanted = np.array([sample.targets.get(name, np.nan) for name in OUTPUTS], float)
    return round(float(np.nanmax(abs(found - wanted) * WEIGHTS)), 3)


def _sample(example: Example | Reply) -> Sample | None:
    if isinstance(example, Reply):
        return of_reply(example, example.turn, example.text)
    if len(example.utterance.text) > POST:  # an epoch takes only a part of it
        return None
    example = with_age(example, random.Random(0))
    return Sample(example.utterance, targets(example))


def graded(data: Dataset, detector: Detector, cache: Path) -> Dataset:
    """`data` with each example's `error`. It takes a fifth of an epoch's time, so `cache` keeps it."""
    errors: dict[str, float] = json.loads(cache.read_text()) if cache.exists() else {}

    def error(example: Example | Reply) -> float | None:
        if not (sample := _sample(example)):
            return None
        if (key := text_key(repr(sample))) not in errors:
            errors[key] = _error(detector, sample)
        return errors[key]

    turns = [replace(turn, error=error(turn)) for turn in data.turns]
    replies = [replace(reply, error=error(reply)) for reply in data.replies]
    cache.write_text(json.dumps(errors))
    return replace(data, turns=turns, replies=replies)
