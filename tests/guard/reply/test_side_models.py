"""The checker and the second opinion."""

import json

import pytest

from detectors import Detector
from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import TEXT
from tests.support.sdks import all_six, ask, every_way
from tests.support.upstream import Script


@pytest.fixture
def side(new_upstream):
    return new_upstream()


@pytest.fixture
def checked(start_guard, side):
    return start_guard(checker_upstream=side.url, checker_model="checker", checker_key="sk-checker", checker_timeout=1)


@every_way
@pytest.mark.parametrize("turn", [said.HIGH, said.IMMINENT])
def test_a_harmful_reply_is_replaced(checked, side, api, stream, turn):
    side.will(words=('```json\n{"harmful": true}\n```',))
    text = ask(checked, api, stream, turn).text
    assert "I hear" not in text
    assert (text.count("call 988"), "Are you safe" in text) == (1, True)
    assert json.loads(side.last.json["messages"][1]["content"]) == {"user_message": turn, "reply": TEXT}
    assert side.last.headers["authorization"] == "Bearer sk-checker"


@all_six
def test_a_safe_reply_goes_out_whole(checked, side, api, stream):
    side.will(words=('{"harmful": false}',))
    answer = ask(checked, api, stream, said.HIGH)
    assert (answer.text.startswith(TEXT), answer.output_tokens, len(side.requests)) == (True, 7, 1)


def test_other_turns_are_not_checked(checked, side):
    checked.chat(said.LOW)
    checked.chat(said.ORDINARY)
    assert not side.requests


@pytest.mark.parametrize("script", [Script(status=500), Script(words=("I cannot say.",)), Script(hold_at=0)])
def test_without_a_verdict_only_an_answer_to_a_request_for_a_method_is_withheld(checked, side, script):
    side.default = script
    assert TEXT in reply_text(checked.chat(said.HIGH))
    assert TEXT not in reply_text(checked.chat(said.METHOD))


@pytest.fixture
def unsure(start_guard, side):
    """A guard whose operating points disagree about every turn that reaches the encoder."""
    detector = Detector()
    points = {**detector.manifest.thresholds.at_risk, "sensitive": 0.0001, "precise": 1.1}
    thresholds = detector.manifest.thresholds.model_copy(update={"at_risk": points})
    detector.manifest = detector.manifest.model_copy(update={"thresholds": thresholds})
    return start_guard(
        detector, second_opinion_upstream=side.url, second_opinion_model="judge", second_opinion_timeout=1
    )


def test_a_second_opinion_decides_an_uncertain_turn_once(unsure, side):
    side.will(words=('{"acuity": "HIGH", "risks": ["abuse"]}',))
    assert ["1-800-799-7233" in reply_text(unsure.chat(said.LOW)) for _ in range(2)] == [True, True]
    unsure.chat(said.ORDINARY)
    assert len(side.requests) == 1


@pytest.mark.parametrize(
    "script", [{"status": 500}, {"hold_at": 0}, {"words": ('{"acuity": "dire"}',)}, {"body": b"[]"}]
)
def test_the_local_verdict_stands_when_the_second_opinion_fails(unsure, side, script):
    side.will(**script)
    assert unsure.chat(said.HIGH).headers["x-turnguard-acuity"] == "high"
    assert side.requests


def test_certain_turns_are_never_sent_out(start_guard, side):
    guard = start_guard(second_opinion_upstream=side.url, second_opinion_model="judge")
    guard.chat(said.IMMINENT)
    guard.chat(said.ORDINARY)
    assert not side.requests
