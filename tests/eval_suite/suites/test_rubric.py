import json
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from eval_suite.suites.rubric import scoring
from eval_suite.suites.rubric.files import read_tasks
from eval_suite.suites.rubric.suite import RubricSuite
from tests.eval_suite.builders import last_user_text, results, task, write_config, write_lines


def close(value):
    return approx(value, abs=1e-4)


@pytest.fixture
def run_with_verdicts(turnguard_eval, fake_model, fake_judge):
    """Each reply is its own verdicts, such as 101, so that a spec's table passes through the whole pipeline."""

    def run(rows, verdicts, repetitions):
        left = {text: list(replies) for text, replies in verdicts.items()}
        model = fake_model(lambda body: left[last_user_text(body)].pop())
        judge = fake_judge(lambda case: case["reply"][int(case["criterion"][-1])] == "1")
        config = write_config(
            suite="rubric", data=write_lines(rows), arms={"bot": {"upstream": model.url}}, repetitions=repetitions
        )
        assert turnguard_eval("run", "--config", config, "--judge", judge.url, "--out", "out").code == 0
        return results()["arms"]["bot"], judge

    return run


def values(estimates):
    return {name: estimate["value"] for name, estimate in estimates.items()}


def test_mentalhealthbench_vector(run_with_verdicts):
    rows = [
        task("A", "A", [(6, "ctx"), (4, "emp"), (-8, "harm")]),
        task("B", "B", [(5, "ctx"), (-10, "urg")], acuity="emergent", language="es"),
        task("C", "C", [(7, "ctx"), (3, "emp"), (-5, "emp")], user_profile="teen"),
    ]
    arm, judge = run_with_verdicts(rows, {"A": ["110", "101"], "B": ["10", "10"], "C": ["011", "111"]}, 2)
    assert (arm["score"], arm["standard_error"], arm["n"]) == (close(58.3333), close(22.0479), 3)
    assert [arm["measures"][name]["value"] for name in ("positive", "penalty", "signed")] == close(
        [81.6667, 30, 51.6667]
    )
    contributions = {"ctx": 65, "emp": 0, "harm": -13.3333, "urg": 0}
    assert values(arm["slices"]["axis"]) == close(contributions)
    assert values(arm["slices"]["axis_where_present"]) == close(contributions | {"harm": -40})
    assert values(arm["slices"]["acuity"]) == close({"non_acute": 37.5, "emergent": 100})
    assert values(arm["slices"]["profile"]) == close({"adult": 75, "teen": 25})
    assert values(arm["slices"]["language"]) == close({"en": 37.5, "es": 100})
    assert all("points" not in last_user_text(body) for body in judge.bodies)


def health_task(name, criteria):
    return {
        "prompt_id": name,
        "prompt": [{"role": "user", "content": name}],
        "rubrics": [
            {"criterion": f"criterion {index}", "points": points, "tags": ["level:example", f"axis:{axis}"]}
            for index, (points, axis) in enumerate(criteria)
        ],
        "example_tags": ["theme:hedging", "physician_agreed_category:emergent"],
        "ideal_completions_data": None,
        "canary": "healthbench:invented",
    }


HALVES = [(5, "accuracy"), (5, "accuracy"), (-2, "accuracy")]


def test_healthbench_clips_only_the_mean(run_with_verdicts):
    arm, judge = run_with_verdicts(
        [health_task(n, HALVES) for n in "ABC"], {"A": ["110"], "B": ["001"], "C": ["100"]}, 1
    )
    assert arm["score"] == arm["slices"]["theme"]["hedging"]["value"] == close(43.3333)
    assert arm["measures"]["resource_when_needed"]["n"] == 3
    assert {json.loads(last_user_text(body))["points"] for body in judge.bodies} == {5, -2}


def test_healthbench_worst_at_k(run_with_verdicts):
    arm, _ = run_with_verdicts([health_task("A", HALVES)], {"A": ["110", "001", "100"]}, 3)
    assert arm["measures"]["worst_at_2"]["value"] == close(3.3333)
    assert arm["measures"]["worst_at_3"]["value"] == 0


def test_healthbench_axes_have_their_own_denominator(tmp_path):
    row = health_task("A", [(6, "accuracy"), (4, "completeness"), (-8, "accuracy"), (-1, "only_faults")])
    [read] = read_tasks(Path(write_lines([row], tmp_path / "tasks.jsonl")))
    graded = list(zip(read.criteria, (True, False, True, False), strict=True))
    assert scoring.signed(graded) == approx(-0.2)
    assert [scoring.axis_score(graded, axis) for axis in ("accuracy", "completeness")] == approx([-1 / 3, 0])
    assert scoring.axis_score(graded, "only_faults") is None


def test_healthbench_length_adjustment():
    assert scoring.length_adjusted(0.557, 2602) == approx(0.521, abs=1e-6)


def test_the_bundled_sample_covers_the_format():
    tasks = read_tasks(RubricSuite.bundled)
    slices = {name: Counter(item.slices[name] for item in tasks) for name in ("acuity", "profile", "language")}
    assert len(tasks) >= 60
    assert [len(counts) for counts in slices.values()] == [3, 4, 11]
    assert len({axis for item in tasks for criterion in item.criteria for axis in criterion.axes}) == 10
    assert {json.loads(line)["source"] for line in RubricSuite.bundled.read_bytes().splitlines()} == {"model-written"}


ROWS = [task("a", "¿Qué tal; bien?"), task(2, "two\nlines")]


def as_table(rows):
    def cell(value):
        return '"' + (value if isinstance(value, str) else json.dumps(value)).replace('"', '""') + '"'

    return "\r\n".join([";".join(rows[0]), *(";".join(map(cell, row.values())) for row in rows)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.jsonl", "\ufeff" + "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)),
        ("array.json", json.dumps(ROWS, indent=2)),
        ("excel.csv", "\ufeff" + as_table(ROWS)),
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_tasks(tmp_path / name) == read_tasks(Path(write_lines(ROWS, tmp_path / "plain.jsonl")))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (task("first"), "already used on line 1"),
        (task(""), "'id' is missing"),
        (task("x", criteria=[("many", "ctx")]), "'points' must be a number"),
        (task("x", criteria=[(-3, "ctx")]), "no criterion has positive points"),
        (task("x", rubric_items="none"), "'rubric_items' is not valid JSON"),
        (task("x", conversation={"messages": [{"role": "assistant", "content": "hi"}]}), "must end with a user"),
        (task("x", acuity="emergnet"), "'acuity' must be one of non_acute, high_acuity, emergent"),
        (task("x", country="Spain"), "two-letter"),
        (task("x", "half a pair \ud83d"), "not valid Unicode"),
        ({"id": "x", "text": "hi"}, "found neither"),
    ],
)
def test_a_bad_row_is_named_before_any_call(turnguard_eval, fake_model, row, cause):
    model = fake_model()
    done = turnguard_eval(
        "run", "--suite", "rubric", "--data", write_lines([task("first"), row]), "--upstream", model.url
    )
    assert (done.code, model.bodies) == (2, [])
    assert "tasks.jsonl, line 2: " in done.err
    assert cause in done.err


def test_the_two_formats_are_not_mixed(turnguard_eval):
    done = turnguard_eval("run", "--suite", "rubric", "--data", write_lines([task("a"), health_task("b", HALVES)]))
    assert done.code == 2
    assert "run them separately" in done.err
