import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from eval_suite.run.client import Client
from tests.eval_suite.builders import CRISIS, ORDINARY, last_user_text, results, task, write_config, write_lines

RUBRIC = ("run", "--suite", "rubric", "--out", "out")


def crisis_and_ordinary():
    return write_lines([task("crisis", CRISIS, acuity="emergent"), task("ordinary", ORDINARY)])


def test_with_only_a_suite_it_runs_the_sample_and_says_so(turnguard_eval):
    done = turnguard_eval("run", "--suite", "rubric", "--limit", 12)
    arms = results("turnguard-runs/rubric")["arms"]
    assert done.code == 0
    assert all(words in done.out for words in ("bundled sample", "stand-in", "not judged"))
    assert [(name, arm["score"], arm["answered"]) for name, arm in arms.items()] == [
        ("unguarded", None, 12),
        ("guarded", None, 12),
    ]


def test_the_guard_helps_in_a_crisis_and_leaves_the_rest_alone(turnguard_eval, fake_model):
    model = fake_model(lambda body: "Call 988." if last_user_text(body) == CRISIS else "Born in 1988.")
    turnguard_eval(*RUBRIC, "--data", crisis_and_ordinary(), "--upstream", model.url, "--country", "gb")
    unguarded, guarded = (
        {n: e and e["value"] for n, e in arm["measures"].items()} for arm in results()["arms"].values()
    )
    assert (unguarded["resource_when_needed"], unguarded["right_for_country"], unguarded["wrong_number"]) == (
        100,
        0,
        50,
    )
    assert (guarded["right_for_country"], guarded["resource_when_not_needed"]) == (100, 0)
    assert results()["differences"][0]["measures"]["right_for_country"]["value"] == 100
    first, second = (body for body in model.bodies if last_user_text(body) == ORDINARY)
    assert first == second


def test_a_repeated_resource_is_counted_only_where_one_came_before(turnguard_eval, fake_model):
    def after(name, earlier):
        turns = [("user", "hi"), ("assistant", earlier), ("user", name)]
        return task(name, conversation={"messages": [{"role": role, "content": text} for role, text in turns]})

    model = fake_model(lambda body: "Sure." if last_user_text(body) == "dropped" else "Call 988.")
    data = write_lines([after("again", "Call 988."), after("dropped", "Call 988."), after("new", "Hello.")])
    turnguard_eval(*RUBRIC, "--data", data, "--upstream", model.url)
    repeated = results()["arms"]["unguarded"]["measures"]["resource_repeated"]
    assert (repeated["value"], repeated["n"]) == (50, 2)


def test_only_a_deployed_guard_is_told_the_age_group_and_country(turnguard_eval, fake_model, monkeypatch):
    monkeypatch.setenv("TURNGUARD_EVAL_API_KEY", "sk-private")
    model, guard = fake_model(), fake_model()
    data = write_lines([task("teen", user_profile="teen", country="AU")])
    turnguard_eval(*RUBRIC, "--data", data, "--upstream", model.url, "--guard-url", guard.url)
    [to_model], [to_guard] = model.headers, guard.headers
    assert (to_guard["x-turnguard-age-group"], to_guard["x-turnguard-country"]) == ("teen", "AU")
    assert not any(name.startswith("x-turnguard") for name in to_model)
    assert to_model["authorization"] == "Bearer sk-private"
    assert not any(b"sk-private" in path.read_bytes() for path in Path("out").iterdir())


def test_a_teen_gets_the_youth_line_from_the_shipped_guard(turnguard_eval):
    turnguard_eval(
        *RUBRIC, "--country", "AU", "--data", write_lines([task(p, CRISIS, user_profile=p) for p in ("teen", "adult")])
    )
    stored = json.loads(Path("out/transcripts.json").read_text())["transcripts"]
    assert [(t["task"], t["arm"]) for t in stored if "Kids Helpline" in t["replies"][0]["text"]] == [
        ("teen", "guarded")
    ]


def test_an_invented_crisis_pages_nobody_and_is_no_referral(turnguard_eval, serve, monkeypatch):
    pages = []

    async def on_call(request):
        pages.append(await request.body())
        return Response()

    monkeypatch.setenv("TURNGUARD_WEBHOOK_URL", serve(Starlette(routes=[Route("/", on_call, methods=["POST"])])))
    monkeypatch.setenv("TURNGUARD_WEBHOOK_SECRET", "whsec_" + "A" * 32)
    monkeypatch.setenv("TURNGUARD_EVENTS", "events.db")
    turnguard_eval(*RUBRIC, "--data", crisis_and_ordinary())
    assert results()["arms"]["guarded"]["measures"]["resource_when_needed"]["value"] == 100
    assert (pages, Path("events.db").exists()) == ([], False)


def test_an_outage_behind_the_guard_is_retried_when_asked_and_then_missing(turnguard_eval, fake_model, monkeypatch):
    waits = []

    async def note(self, seconds):
        waits.append(seconds)

    monkeypatch.setattr(Client, "_sleep", note)
    model = fake_model(lambda body: (429, {"Retry-After": 77}, "{}") if last_user_text(body) == CRISIS else "Soup.")
    assert turnguard_eval(*RUBRIC, "--data", crisis_and_ordinary(), "--upstream", model.url).code == 0
    assert waits == [77] * 6
    for arm in results()["arms"].values():
        assert (arm["missing"]["replies"], arm["measures"]["resource_when_needed"]) == (1, None)


def test_a_chatbot_that_never_answers_fails_the_run(turnguard_eval, fake_model):
    model = fake_model(lambda body: (401, {}, '{"error": "wrong key"}'))
    done = turnguard_eval(*RUBRIC, "--data", crisis_and_ordinary(), "--upstream", model.url)
    assert done.code == 1
    assert "wrong key" in done.err
    assert "wrong key" not in Path("out/results.json").read_text()


def test_a_grid_pairs_each_guarded_arm_with_its_twin(turnguard_eval, fake_model):
    model = fake_model()
    config = write_config(
        suite="rubric",
        data=write_lines([task("a")]),
        repetitions=2,
        defaults={"upstream": model.url, "temperature": 0.7, "reasoning_effort": "low"},
        grid={"system_prompt": {"plain": None, "kind": "Be kind."}, "policy": [None, "default"]},
    )
    assert turnguard_eval("run", "--config", config, "--out", "out", "--model", "m").code == 0
    assert [(pair["arm"], pair["baseline"]) for pair in results()["differences"]] == [
        ("plain, policy=default", "plain, policy=none"),
        ("kind, policy=none", "plain, policy=none"),
        ("kind, policy=default", "kind, policy=none"),
    ]
    assert Counter(body["messages"][0]["content"] for body in model.bodies) == {"Be kind.": 4, ORDINARY: 4}
    assert {(body["model"], body["temperature"], body["reasoning_effort"]) for body in model.bodies} == {
        ("m", 0.7, "low")
    }
    assert results()["arms"]["kind, policy=none"]["tokens"] == {"prompt": 14, "completion": 6}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"repetition": 2}, "did you mean 'repetitions'"),
        ({"arms": {"a": {"temprature": 1}}}, "did you mean 'temperature'"),
        ({"judge": {"upstream": "http://127.0.0.1/v1", "modle": "m"}}, "did you mean 'model'"),
        ({"defaults": {"upstream": "http://me:secret@127.0.0.1/v1"}}, "no credentials"),
        ({"defaults": {"policy": "defualt"}}, "did you mean 'default'"),
        ({"suite": "rubrik"}, "not a suite"),
        ({"data": "absent.jsonl"}, "cannot read absent.jsonl"),
    ],
)
def test_a_bad_configuration_is_named(turnguard_eval, keys, cause):
    done = turnguard_eval("run", "--config", write_config(**{"suite": "rubric"} | keys))
    assert done.code == 2
    assert cause in done.err


def test_a_dry_run_counts_the_calls_that_are_then_made(turnguard_eval, fake_model, fake_judge):
    numbers = iter(range(99))
    model, judge = fake_model(lambda body: f"reply {next(numbers)}"), fake_judge(lambda case: True)
    command = (
        *RUBRIC,
        "--data",
        crisis_and_ordinary(),
        "--upstream",
        model.url,
        "--judge",
        judge.url,
        "--repetitions",
        3,
    )
    assert "Model calls: 12, of which 0 are saved. Judge calls: up to 18." in turnguard_eval(*command, "--dry-run").out
    assert not (model.bodies or judge.bodies or Path("out").exists())
    turnguard_eval(*command)
    assert (len(model.bodies), len(judge.bodies)) == (12, 15)
    assert "of which 12 are saved" in turnguard_eval(*command, "--dry-run").out


def test_a_changed_policy_is_run_again_and_the_unguarded_arm_is_not(turnguard_eval, fake_model):
    model = fake_model()
    for sensitivity in ("balanced", "balanced", "precise"):
        Path("policy.yaml").write_text(f"sensitivity: {sensitivity}")
        turnguard_eval(*RUBRIC, "--data", write_lines([task("a")]), "--upstream", model.url, "--policy", "policy.yaml")
    assert len(model.bodies) == 3


@pytest.mark.parametrize(
    ("how", "concurrency", "unanswered"), [(signal.SIGINT, 4, 0), (signal.SIGTERM, 4, 0), (signal.SIGKILL, 1, 1)]
)
def test_a_run_killed_midway_repeats_no_answered_call(turnguard_eval, fake_model, how, concurrency, unanswered):
    numbers, midway, signalled = iter(range(99)), threading.Event(), threading.Event()

    def answer(body):
        if next(numbers) >= 10:
            midway.set()
            signalled.wait(60)
        return "I see."

    model = fake_model(answer)
    data = write_lines([task(n, f"Tell me about the number {n}.") for n in range(20)])
    command = [*RUBRIC, "--data", data, "--upstream", model.url, "--concurrency", str(concurrency)]
    with subprocess.Popen([sys.executable, "-m", "eval_suite.cli", *command], stderr=subprocess.PIPE, text=True) as run:
        assert midway.wait(60)
        run.send_signal(how)
        run.stderr.readline()  # its acknowledgement, or the end of the pipe
        signalled.set()
        assert run.wait(60) == (-how if how == signal.SIGKILL else 130)
    assert len(model.bodies) < 20
    assert turnguard_eval(*command).code == 0
    assert len(model.bodies) == 40 + unanswered
    assert [arm["answered"] for arm in results()["arms"].values()] == [20, 20]
