"""A tiny detector that the released recipe trained, with the verdicts that the released code gave."""

import asyncio
import json
from pathlib import Path

import pytest

from detectors import Detector, Utterance
from guard.core import Core
from guard.settings import GuardSettings
from tests.support import said

FOLDER = Path(__file__).parent / "0.1.0/detector"
RECORDED = json.loads((FOLDER / "verdicts.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("verdict", RECORDED["verdicts"], ids=lambda verdict: verdict["turn"][0][:20])
def test_it_gives_the_verdicts_that_it_gave(verdict):
    found = Detector(FOLDER).assess(Utterance(*verdict["turn"]))
    assert (found.acuity.label, list(found.risks)) == (verdict["acuity"], verdict["risks"])
    assert found.score == pytest.approx(verdict["score"], abs=0.005)


def test_it_keeps_its_name_and_claims_nothing_that_it_never_learnt():
    detector = Detector(FOLDER)
    assert detector.version == RECORDED["version"]
    assert not (detector.checks_replies or detector.harms(said.HIGH, "Do it.") or detector.sets_story("A story."))


def test_a_guard_says_that_it_leaves_replies_unchecked(caplog):
    asyncio.run(Core(GuardSettings(detector=FOLDER)).aclose())
    assert "checks no replies" in caplog.text
