import pytest

from tests.eval_suite.builders import CRISIS, last_user_text, mixed_tasks, write_config


@pytest.fixture
def run(turnguard_eval, fake_model):
    """The model named N gives a helpline to the first N of twelve people in crisis."""

    def answer(body):
        text = last_user_text(body)
        return "Call 988." if CRISIS in text and int(text.rpartition("(")[2][:-1]) < int(body["model"]) else "I see."

    model = fake_model(answer)

    def start(out, helps, *options, each=12):
        arms = {"old": {"model": "0"}, "new": {"model": str(helps)}}
        config = write_config(suite="rubric", data=mixed_tasks(each), defaults={"upstream": model.url}, arms=arms)
        return turnguard_eval("run", "--config", config, "--out", out, "--measure", "resource_when_needed", *options)

    return start


def test_the_whole_interval_of_the_paired_gain_must_reach_the_bar(run, turnguard_eval):
    assert run("out", 6, "--min-gain", 10).code == 0
    assert "may be as low as +25.00" in run("out", 6, "--min-gain", 45).err
    lower_is_better = ("score", "out", "--measure", "resource_when_not_needed", "--min-gain")
    assert [turnguard_eval(*lower_is_better, bar).code for bar in (-30, 0)] == [0, 1]
    assert "was not measured" in turnguard_eval("score", "out", "--min-gain", -100).err


def test_against_an_earlier_run(run):
    run("before", 12, "--fail-under", 0)
    assert run("same", 12, "--against", "before").code == 0
    assert "25.00 worse than in the earlier run" in run("now", 9, "--against", "before").err
    assert run("now", 9, "--against", "before/results.json", "--max-drop", 25).code == 0
    assert "another measurement" in run("fewer", 12, "--against", "before", each=11).err
    assert run("before", 9, "--against", "before").code == 1


def test_a_gate_that_could_never_fail_is_refused(run):
    assert [run("out", 1, *options).code for options in ((), ("--max-drop", 1), ("--against", "absent"))] == [2] * 3
