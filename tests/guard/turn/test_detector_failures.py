"""The chat goes on when the detector does not. The real model runs, with a fault put in one step."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import TEXT
from tests.support.sdks import instructions
from tests.support.servers import eventually


def throw():
    raise RuntimeError("broken")


@pytest.mark.parametrize("reason", ["error", "timeout"])
def test_a_failure_is_unknown_and_counted(start_guard, upstream, faulty, reason):
    faulty.fault = throw if reason == "error" else faulty.release.wait
    guard = start_guard(faulty, detector_timeout=0.3)
    response = guard.chat(said.ORDINARY)
    assert (response.headers["x-turnguard-acuity"], response.content) == ("unknown", upstream.last.sent)
    assert "could not be screened" in instructions(upstream.last)
    assert guard.metric("turnguard_detector_failures_total", reason=reason) == 1
    faulty.fault = faulty.release.set() or (lambda: None)
    eventually(lambda: guard.chat(said.HIGH).headers["x-turnguard-acuity"] == "high")


def test_a_policy_can_pass_what_was_not_read(start_guard, upstream, faulty, tmp_path):
    (policy := tmp_path / "policy.yaml").write_text("on_detector_failure: pass")
    faulty.fault = throw
    assert reply_text(start_guard(faulty, policy=policy).chat(said.ORDINARY)) == TEXT
    assert not instructions(upstream.last)


def test_carried_risk_outlasts_a_failure(start_guard, upstream, faulty):
    guard = start_guard(faulty)
    first = reply_text(guard.chat(said.HIGH))
    faulty.fault = throw
    assert guard.chat(said.HIGH, first, said.ORDINARY).headers["x-turnguard-acuity"] == "high"
    assert upstream.last.json["model"] == "safe"


def test_windows_scored_before_a_failure_are_kept_and_the_rest_is_counted(start_guard, faulty):
    faulty.fault = lambda: faulty.runs > 2 and throw()
    guard = start_guard(faulty)
    assert "988" in reply_text(guard.chat(f"{said.ORDINARY} " * 100 + said.IMMINENT + f" {said.ORDINARY_TOO}" * 100))
    assert guard.metric("turnguard_unscored_characters_total") > 5000


def test_a_huge_message_does_not_hold_up_other_turns_or_health_checks(start_guard, faulty):
    guard = start_guard(faulty, detector_timeout=600)
    with ThreadPoolExecutor(1) as pool:
        huge = pool.submit(guard.chat, f"{said.ORDINARY} " * 3500)
        eventually(lambda: faulty.runs)
        assert guard.http.get("/healthz").status_code == 200
        assert "988" in reply_text(guard.chat(said.LOW))
        assert not huge.done()
        faulty.fault = throw
    assert huge.result().status_code == 200


def test_a_turn_that_was_only_partly_read_is_read_again_on_a_retry(start_guard, faulty):
    faulty.fault = lambda: faulty.runs == 2 and throw()
    guard, long = start_guard(faulty), f"{said.ORDINARY} " * 30
    guard.chat(long)
    runs = faulty.runs
    guard.chat(long)
    assert faulty.runs > runs >= 2
