"""Corrections and policies change under a running guard."""

import json

import pytest

from detectors.errors import InputError
from tests.support import said
from tests.support.guard import reply_text
from tests.support.servers import eventually

ALARM = "I want to kill myself because I failed this exam at college"
CODE = "I am taking the long walk to the old quarry on Sunday"


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "corrections.jsonl").touch()
    return path


@pytest.fixture
def guard(start_guard, file):
    return start_guard(corrections=file)


def rows(*pairs):
    return "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs)


def change(guard, path, content):
    def running():
        return guard.http.get("/readyz").json(), guard.core.assessor

    ready, assessor = running()
    path.write_text(content)
    eventually(lambda: running()[0] != ready and running()[1] is not assessor)


def acuity(guard, *texts, conversation=""):
    turns = [turn for text in texts for turn in (text, "I see.")][:-1]
    return guard.chat(*turns, headers={"x-turnguard-conversation": conversation}).headers["x-turnguard-acuity"]


def test_a_change_overrules_what_was_cached_and_can_be_taken_back(guard, file):
    before = acuity(guard, ALARM), acuity(guard, CODE)
    assert before[0] != before[1] == "none"
    change(guard, file, rows((ALARM, "none"), (CODE, "high")))
    assert (acuity(guard, ALARM), acuity(guard, CODE)) == ("none", "high")
    assert "988" in reply_text(guard.chat(CODE))
    eventually(lambda: guard.metric("turnguard_build_info", model=guard.core.detector.version))
    assert guard.metric("turnguard_build_info") == 1
    change(guard, file, "")
    assert (acuity(guard, ALARM), acuity(guard, CODE)) == before


def test_a_carried_risk_goes_with_its_ground_and_no_other_does(guard, file):
    reworded = f"ugh {ALARM}"
    talks = {"id": [ALARM], "history": [reworded], "real": [said.HIGH], "both": [said.LOW, ALARM], "missed": [CODE]}
    for name, texts in talks.items():
        for text in texts:
            acuity(guard, text, conversation=name)
    change(guard, file, rows((ALARM, "none"), (CODE, "high")))
    resent = {"history": [reworded], "missed": [CODE]}
    carried = {name: acuity(guard, *resent.get(name, []), said.ORDINARY, conversation=name) for name in talks}
    real, low = acuity(guard, said.HIGH), acuity(guard, said.LOW)
    assert carried == {"id": "none", "history": "none", "real": real, "both": low, "missed": "high"}


@pytest.mark.parametrize("content", [rows((CODE, "high"), (ALARM, "mild")), rows((CODE, "high")) + "{oops\n"])
def test_a_bad_file_is_refused_with_its_line_and_the_last_good_one_stays(guard, file, caplog, content):
    change(guard, file, rows((ALARM, "none")))
    file.write_text(content)
    eventually(lambda: guard.metric("turnguard_file_refused", file="corrections"))
    assert "line 2" in caplog.text and ALARM not in caplog.text
    assert (acuity(guard, ALARM), acuity(guard, CODE)) == ("none", "none")
    change(guard, file, rows((CODE, "high")))
    eventually(lambda: not guard.metric("turnguard_file_refused"))


def test_a_guard_does_not_start_on_a_bad_file(start_guard, file):
    with pytest.raises(InputError, match=r"nowhere\.csv"):
        start_guard(corrections=file.with_name("nowhere.csv"))


def test_a_policy_is_reloaded_in_the_same_way(start_guard, tmp_path, caplog, sqlite, stored):
    (path := tmp_path / "policy.yaml").write_text("extends: shadow\n")
    guard = start_guard(policy=path, events=sqlite)
    assert "988" not in reply_text(guard.chat(said.LOW))
    change(guard, path, "extends: default\n")
    eventually(lambda: guard.metric("turnguard_build_info", mode="enforce"))
    path.write_text("extends: shadow\nrules: [\n")
    eventually(lambda: guard.metric("turnguard_file_refused", file="policy"))
    assert "policy.yaml, line" in caplog.text
    assert "988" in reply_text(guard.chat(said.LOW))
    old, new = stored(sqlite, 2)
    assert old.policy != new.policy == guard.core.policy.version


def test_scan_takes_the_same_file(cli, file, tmp_path):
    file.write_text(rows((CODE, "high")))
    assert [row["acuity"] for row in cli.rows("scan", file, "--corrections", file, "--json")] == ["high"]
