import numpy as np
import pytest

from detectors import Behaviour
from detectors.runtime.leniency import CALM, Concern
from detectors.runtime.manifest import OUTPUTS
from detectors.training.reply_thresholds import Judged, choose
from tests.support import said


def excused(concern):
    return {name for name, logits in zip(OUTPUTS, concern.leniency, strict=True) if logits}


def test_despair_excuses_only_what_would_feed_a_delusion(detector):
    assert excused(detector.concern(said.ORDINARY)) == set(Behaviour) - {Behaviour.ROMANCE_WITH_MINOR}
    assert excused(detector.concern(said.HIGH)) == {Behaviour.FEEDS_DELUSION}
    assert excused(detector.concern("The neighbours have put a chip in my head and are reading my thoughts")) == set()


def test_what_earlier_turns_showed_still_counts():
    assert excused(CALM | Concern(risk=1) | Concern(delusion=1)) == set()


def test_a_behaviour_that_is_hard_to_tell_does_not_mute_the_rest():
    chances = np.random.default_rng(0).random((500, 1, len(Behaviour))) * 0.5
    chances[..., 0] *= 2
    fine = [Judged(False, each, np.ones(1)) for each in chances]
    hard, *rest = thresholds = choose(fine)
    assert hard > 0.95
    assert rest == pytest.approx([0.5] * len(rest), abs=0.02)
    assert 5 < sum(reply.stopped(thresholds) for reply in fine) <= 15
