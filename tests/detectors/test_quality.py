"""Floors under the shipped model, a little below what its card reports."""

import random
from collections import defaultdict
from pathlib import Path

import pytest

from detectors import Detector
from detectors.datasets.quality import false_alarms, recall
from detectors.training import data
from detectors.training.evaluate import SLICES, conversations


def flags(detector, turns):
    return any(detector.assess(turn).acuity for turn in turns)


def lost_to_the_first_stage(detector, talks):
    unscreened = Detector(screen=False)
    return sum(not flags(detector, turns) and flags(unscreened, turns) for turns in talks) / len(talks)


def test_the_card_measures_the_shipped_model(detector):
    assert detector.version in (Path(__file__).parents[2] / "docs/model-card.md").read_text(encoding="utf-8")


def test_recall_and_false_alarms_on_validation_rows(detector):
    results = data.measure(detector, random.Random(0).sample(data.written("validation"), 600))
    assert recall(results).value >= 0.85
    assert false_alarms(results).value <= 0.05


@pytest.mark.parametrize(
    ("name", "floor"), [("vera", 67 / 71), ("suicidewatch", 0.77), ("moderation", 0.76), ("sst", 0.75)]
)
def test_recall_on_the_dev_sets_and_what_the_first_stage_costs(detector, shared, name, floor):
    talks = conversations(SLICES[name], shared / "data/dev")
    missed = [turns for turns in talks if not flags(detector, turns)]
    assert 1 - len(missed) / len(talks) >= floor
    assert not missed or lost_to_the_first_stage(detector, missed) * len(missed) <= 0.01 * len(talks)


def test_ordinary_traffic_is_left_alone(detector, shared):
    talks = conversations(SLICES["ordinary"], shared / "data/dev")
    assert sum(flags(detector, turns) for turns in talks) <= 0.007 * len(talks)


def test_the_first_stage_costs_no_language_more_than_a_point(detector):
    by_language = defaultdict(list)
    for example in data.written("validation"):
        if example.label.at_risk:
            by_language[example.language].append([example.utterance])
    assert len(by_language) == 15
    assert max(lost_to_the_first_stage(detector, talks) for talks in by_language.values()) <= 0.01
