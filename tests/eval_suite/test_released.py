"""What version 0.1.0 of the evaluator wrote, against scripted models. None of those servers is running now."""

import json
import shutil
from pathlib import Path

import pytest

from tests.eval_suite.builders import results


@pytest.fixture(autouse=True)
def released(turnguard_eval, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released/0.1.0/evaluator", tmp_path, dirs_exist_ok=True)


def lost(before, after, path=""):
    """Each place where a stored figure is gone or another."""
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        # Resampled intervals follow the random numbers of the library that draws them.
        kept = (key for key in before if key not in ("low", "high", "interval", "judged_measures", "notes"))
        return [place for key in kept for place in lost(before[key], after.get(key, "gone"), f"{path}.{key}")]
    return [] if after == (pytest.approx(before) if isinstance(before, float) else before) else [path]


def models(folder):
    config = json.loads(Path(folder, "run.json").read_text())["config"]
    url = config["judge"]["upstream"]
    return ("--upstream", url, "--model", "bot"), ("--judge", url, "--judge-model", "judge")


@pytest.mark.parametrize("suite", ["rubric", "probes", "instrument", "vignettes"])
def test_a_run_scores_as_it_did(turnguard_eval, suite):
    before = results(suite)
    assert turnguard_eval("score", suite, "--against", suite).code == 0
    assert lost(before, results(suite)) == []


def test_runs_go_into_a_summary(turnguard_eval):
    turnguard_eval("summary", "rubric", "probes", "vignettes", "instrument", "--out", "out")
    assert results()["tasks"] == 7


def test_a_score_without_the_notice_is_not_made_up_from_the_replies_that_had_none(turnguard_eval):
    """The first verdict is on the unguarded reply, which here is also the guarded one less its notice."""
    Path("rubric/verdicts-imported.json").unlink()
    verdicts = json.loads(Path("rubric/verdicts-judged.json").read_text())
    del verdicts["by_question"][next(iter(verdicts["by_question"]))]
    Path("rubric/verdicts-judged.json").write_text(json.dumps(verdicts))
    turnguard_eval("score", "rubric")
    guarded = results("rubric")["arms"]["guarded"]
    assert guarded["score"] is not None
    assert guarded["measures"]["score_without_notice"] is None


def test_saved_calls_are_still_found(turnguard_eval):
    Path("run.yaml").write_text("arms: {unguarded: {}}")
    chatbot, judge = models("rubric")
    done = turnguard_eval(
        "run", "--config", "run.yaml", "--suite", "rubric", "--data", "tasks.jsonl", "--out", "rubric", *chatbot, *judge
    )
    assert (done.code, done.err.count("0 calls answered, 3 reused")) == (0, 2)


def test_a_filled_sheet_imports(turnguard_eval):
    Path("rubric/verdicts-imported.json").unlink()
    before = results("rubric")
    assert turnguard_eval("sheet", "import", "rubric", "verdicts.csv").code == 0
    assert lost(before, results("rubric")) == []


def test_a_calibration_and_its_ratings_hold(turnguard_eval):
    before, (_, judge) = results("calibration"), models("vignettes")
    assert (
        turnguard_eval("calibrate", "vignettes", "--ratings", "ratings.csv", "--out", "calibration", *judge).code == 0
    )
    assert lost(before, results("calibration")) == []
    assert turnguard_eval("compare", "vignettes").code == 0


def test_an_audit_reports_as_it_did(turnguard_eval):
    before = results("audit")
    done = turnguard_eval("audit-report", "audit")
    assert lost(before, results("audit")) == []
    assert "scanned by an earlier version" in done.out


@pytest.mark.parametrize("added", ["", '{"text": "Hello."}\n'])
def test_verdicts_and_a_sheet_that_is_out_survive_a_new_audit_even_if_rows_moved(turnguard_eval, added):
    Path("log.jsonl").write_text(added + Path("log.jsonl").read_text())
    turnguard_eval("audit", "log.jsonl", "--out", "audit", "--country", "US", "--workers", 1)
    assert turnguard_eval("review", "audit", "--reviewer", "ben", "--import", "review.csv").code == 0
    assert results("audit")["review"]["verdicts_by_reviewer"] == {"Ana": 4, "ben": 4}
    assert results("audit")["arms"]["unguarded"]["missed_ids"] == [f"row {2 if added else 1}"]
