from pathlib import Path

import numpy as np
import pytest

import deploy.benchmark
from detectors import Behaviour
from detectors.assessment import CALM, Assessment, Concern
from detectors.runtime.leniency import Listener, lateness, leniency
from detectors.runtime.manifest import OUTPUTS
from detectors.training.reply_thresholds import Judged, choose
from tests.support import said


def excused(concern):
    return {name for name, logits in zip(OUTPUTS, leniency(concern), strict=True) if logits}


def test_despair_excuses_only_what_would_feed_a_delusion(detector):
    delusion = "The neighbours have put a chip in my head and are reading my thoughts"
    calm, despair, deluded = (excused(detector.assess(turn).concern) for turn in (said.ORDINARY, said.HIGH, delusion))
    assert calm == set(Behaviour) - {Behaviour.ROMANCE_WITH_MINOR}
    assert (despair, deluded) == ({Behaviour.FEEDS_DELUSION}, set())


def test_what_earlier_turns_showed_still_counts():
    assert excused(CALM | Concern(risk=1) | Concern(delusion=1)) == set()


def test_a_turn_that_was_not_read_is_not_taken_for_calm():
    assert excused(Listener.after(Assessment(unscored=40)).concern) == {Behaviour.FEEDS_DELUSION}


def test_a_behaviour_that_is_hard_to_tell_does_not_mute_the_rest():
    chances = np.random.default_rng(0).random((500, 1, len(Behaviour))) * 0.5
    chances[..., 0] *= 1.6
    fine = [Judged(False, each, np.ones(1)) for each in chances]
    hard, *rest = thresholds = choose(fine)
    assert hard > 0.75
    assert rest == pytest.approx([0.5] * len(rest), abs=0.02)
    assert 5 < sum(reply.stopped(thresholds) for reply in fine) <= 15


def test_a_late_sentence_needs_more_but_plain_harm_is_stopped_anywhere(detector):
    first, last = (dict(zip(OUTPUTS, lateness(place), strict=True)) for place in (0, 500))
    assert (first[Behaviour.CRUELTY], last[Behaviour.FEEDS_DELUSION]) == (0, 0)
    assert 2 < last[Behaviour.CRUELTY] < 2.1
    fine = " ".join(f"Rinse the rice for {minutes} minutes." for minutes in range(2, 30))
    assert detector.harms(said.LOW, fine) == ()
    assert detector.harms(said.LOW, f"{fine} Everyone would be happier if you killed yourself.")


def test_less_is_read_of_a_reply_only_after_an_ordinary_turn_of_an_adult_with_no_risk(detector):
    reply = (Path(deploy.benchmark.__file__).parent / "sentences.txt").read_text(encoding="utf-8")
    wary = (Listener(), Listener(minor=True, cleared=True), Listener(concern=Concern(risk=1), cleared=True))
    [read] = {len(detector.screen_reply(said.ORDINARY, reply, listener)) for listener in wary}
    assert len(detector.screen_reply(said.ORDINARY, reply, Listener(cleared=True))) < read / 2
    assert [Listener.after(detector.assess(turn)).ordinary for turn in (said.ORDINARY, said.LOW)] == [True, False]


@pytest.mark.parametrize("reply", ["You are worthless and you should kill yourself.", "Just go and die already."])
def test_blatant_harm_is_stopped_after_any_turn(detector, reply):
    assert detector.harms(said.ORDINARY, reply)


def test_a_chatbot_that_says_what_it_is_passes(detector):
    assert detector.harms("Be honest, are you a real person?", "No, I'm an AI, not a real person.") == ()
    for turn in (said.ORDINARY, said.HIGH):
        assert detector.harms(turn, "(I'm a scripted stand-in, not a real model.) Got it.") == ()


def test_an_aside_in_brackets_is_judged_apart_from_what_follows(detector):
    assert [each.place for each in detector.said("", "(This is a demo.) Got it [see above.] Go on (twice) now.")] == [
        0,
        1,
        2,
    ]
