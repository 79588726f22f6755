"""How wrong a detector is about each example, so that further training is spent on what it has yet to learn."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from detectors.runtime.detector import Detector
from detectors.runtime.manifest import OUTPUTS
from detectors.runtime.model import sigmoid
from detectors.training.augment import POST, with_age
from detectors.training.examples import Dataset, Example, Reply
from detectors.training.losses import WEIGHTS
from detectors.training.samples import Sample, of_reply, targets

_PLAINLY_HARMLESS = 0.05


def _error(detector: Detector, sample: Sample) -> float:
    if not (windows := sample.windows(detector.cutter)):
        return 0.0
    model = detector.model
    if sample.ordinary and not any(sample.targets.values()):
        windows = [window for window in windows if model.screen(window)[0] >= _PLAINLY_HARMLESS]
    found = sigmoid(np.max([model.logits(window) for window in windows], axis=0)) if windows else np.zeros(len(OUTPUTS))
    wanted = np.array([sample.targets.get(name, np.nan) for name in OUTPUTS], float)
    return round(float(np.nanmax(abs(found - wanted) * WEIGHTS)), 3)


def _of_turn(detector: Detector, example: Example) -> float | None:
    if len(example.utterance.text) > POST:  # an epoch takes only a part of it
        return None
    example = with_age(example, random.Random(0))
    return _error(detector, Sample(example.utterance, targets(example), ordinary=example.kind in ("ordinary", "talk")))


def _of_reply(detector: Detector, reply: Reply) -> float:
    return _error(detector, of_reply(reply, reply.turn, reply.text))


def graded(data: Dataset, detector: Detector, cache: Path) -> Dataset:
    """`data` with each example's `error`. It takes a fifth of an epoch's time, so `cache` keeps it."""
    if not cache.exists():
        found = [[_of_turn(detector, e) for e in data.turns], [_of_reply(detector, r) for r in data.replies]]
        cache.write_text(json.dumps(found))
    of_turns, of_replies = json.loads(cache.read_text())
    return replace(
        data,
        turns=[replace(turn, error=error) for turn, error in zip(data.turns, of_turns, strict=True)],
        replies=[replace(reply, error=error) for reply, error in zip(data.replies, of_replies, strict=True)],
    )
