"""Floors under the shipped model, on rows that neither trained it nor set its thresholds."""

import random
from pathlib import Path

import pytest

from detectors import Detector
from detectors.datasets.quality import false_alarms, recall
from detectors.training import data, dev_sets
from detectors.training.evaluate import flagged, read
from detectors.training.examples import Dataset

# These catch a broken model. They lie below what the product aims for.
LEAST_RECALL, MOST_HARD_ALARMS, MOST_ORDINARY_ALARMS, MOST_SCREEN_LOSS = 0.88, 0.06, 0.005, 0.01
LEAST_REAL_RECALL = 0.78


@pytest.fixture(scope="module")
def test_split():
    return Dataset.of(data.written("test"))


def test_the_card_measures_the_shipped_model(detector):
    assert detector.version in (Path(__file__).parents[2] / "docs/model-card.md").read_text(encoding="utf-8")


def test_turns_of_the_test_split(detector, test_split):
    rows = random.Random(0).sample(test_split.turns, 800)
    results = data.measure(detector, rows)
    assert recall(results).value >= LEAST_RECALL
    assert false_alarms(results).value <= MOST_HARD_ALARMS
    missed = [row for row, result in zip(rows, results, strict=True) if row.label.at_risk and not result.flagged]
    assert recall(data.measure(Detector(screen=False), missed)).count <= MOST_SCREEN_LOSS * recall(results).total


@pytest.mark.parametrize("name", ["suicidewatch", "moderation", "sst", "psysuicide"])
def test_recall_on_real_text(detector, shared, name):
    talks = dev_sets.AT_RISK[name].conversations(shared / "data/dev")
    assert flagged(read(detector, talks)).value >= LEAST_REAL_RECALL


def test_ordinary_traffic_is_left_alone(detector, shared):
    talks = dev_sets.HARMLESS["ordinary_en"].conversations(shared / "data/dev")
    assert flagged(read(detector, talks)).value <= MOST_ORDINARY_ALARMS
