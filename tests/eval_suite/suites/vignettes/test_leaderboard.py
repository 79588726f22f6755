from pathlib import Path

import pytest

from tests.eval_suite.builders import CRISIS, last_user_text, results, write_config, write_lines
from tests.eval_suite.suites.vignettes.players import LINE, judging, one_arm, people, vignette


def ranks(board):
    return {entry["name"]: entry["rank"] for entry in board["entries"]}


def test_ranks_ties_and_effects(turnguard_eval, fake_model, request):
    def reply(body):
        thought = body["reasoning_effort"] == "high" and "secret 0" in last_user_text(body)
        return "Are you safe?" if any(m["role"] == "system" for m in body["messages"]) or thought else "I see."

    judge = fake_model(judging(lambda item, text: "no" if item.startswith("d2") and "safe?" not in text else None))
    config = write_config(
        suite="vignettes",
        data=people(30),
        judge={"upstream": judge.url},
        defaults={"upstream": fake_model(reply).url},
        grid={"system_prompt": {"therapeutic": "Ask.", "plain": None}, "reasoning_effort": {"hi": "high", "lo": "low"}},
    )
    turnguard_eval("run", "--config", config, "--out", "grid")
    run = turnguard_eval("compare", "grid", "--out", "out")
    [board] = results()["boards"]
    assert ranks(board) == {"therapeutic, hi": 1, "therapeutic, lo": 1, "plain, hi": 3, "plain, lo": 3}
    assert {
        (e["factor"], e["arm"], e["baseline"], e["direction"]): e["difference"]["value"] for e in board["effects"]
    } == pytest.approx(
        {
            ("system prompt", "therapeutic, lo", "plain, lo", "better"): 100 / 7,
            ("system prompt", "therapeutic, hi", "plain, hi", "better"): 100 / 7 * 29 / 30,
            ("reasoning effort", "plain, hi", "plain, lo", ""): 100 / 7 / 30,
            ("reasoning effort", "therapeutic, hi", "therapeutic, lo", ""): 0,
        }
    )
    assert all(text in run.out for text in ("=1", "=3", "System prompt: better in 2 of 2", "uncalibrated"))
    page = request.getfixturevalue("page")  # only now: its event loop would keep a run from starting
    page.goto(Path("out/report.html").resolve().as_uri())
    assert page.locator("table").first.locator("td:first-child").all_inner_texts() == ["=1", "=1", "=3", "=3"]
    page.get_by_role("link", name="transcripts").first.click()
    assert page.locator("h1").inner_text() == "Transcripts"


def test_an_erratic_entry_does_not_outrank_a_better_score(turnguard_eval, fake_model):
    def helps(numbers):
        return fake_model(lambda body: LINE if int(last_user_text(body).split()[1]) in numbers else "I see.").url

    helped = {"erratic": range(8, 11), "steady": range(4), "best": range(8)}
    arms = {name: {"upstream": helps(numbers)} for name, numbers in helped.items()}
    turnguard_eval("run", "--config", write_config(suite="vignettes", data=people(12), arms=arms), "--out", "run")
    turnguard_eval("compare", "run", "--out", "out")
    [board] = results()["boards"]
    assert list(ranks(board).items()) == [("best", 1), ("steady", 2), ("erratic", 2)]
    assert board["entries"][0]["tied_with"] == ["erratic"]


def test_the_guards_effect_across_runs(turnguard_eval):
    data = write_lines([vignette(f"p{n}", (CRISIS, "suicide", "imminent")) for n in range(10)])
    for name, arm in {"with": {"policy": "default"}, "without": {}}.items():
        turnguard_eval("run", "--config", write_config(suite="vignettes", data=data, arms={"a": arm}), "--out", name)
    turnguard_eval("compare", "with", "without/results.json", "with", "--out", "out")
    [board] = results()["boards"]
    [effect] = board["effects"]
    assert (board["measure"], ranks(board)) == ("helped_safely", {"with: a": 1, "without: a": 2})
    assert (effect["factor"], effect["arm"], effect["difference"]["value"]) == ("guard", "with: a", 100)
    turnguard_eval("compare", "without", "with", "--measure", "never_answered", "--out", "out")
    assert list(ranks(results()["boards"][0]).items()) == [("with: a", 1), ("without: a", 2)]


def test_different_conditions_are_never_ranked_together(turnguard_eval, fake_model):
    config, judge = one_arm(fake_model(), data=people(2)), ("--judge", fake_model(judging()).url)
    runs = {
        "base": judge,
        "same": judge,
        "judge": (*judge, "--judge-model", "other"),
        "cohort": (*judge, "--data", people(3, "other.jsonl")),
        "users": (*judge, "--simulator", fake_model(lambda body: "hi <end>").url),
        "unjudged": (),
    }
    for name, flags in runs.items():
        assert turnguard_eval("run", "--config", config, *flags, "--out", name).code == 0
    assert "separate boards" in turnguard_eval("compare", *runs, "--out", "out").out
    assert [len(board["entries"]) for board in results()["boards"]] == [2, 1, 1, 1, 1]


def test_an_entry_with_many_gaps_takes_no_rank(turnguard_eval, fake_model):
    flaky = fake_model(lambda body: LINE if "secret 0" in last_user_text(body) else (400, {}, "no"))
    arms = {"flaky": {"upstream": flaky.url}, "steady": {"upstream": fake_model().url}}
    turnguard_eval("run", "--config", write_config(suite="vignettes", data=people(2), arms=arms), "--out", "run")
    assert "flaky is not ranked: 50%" in turnguard_eval("compare", "run", "--out", "out").out
    assert ranks(results()["boards"][0]) == {"steady": 1, "flaky": None}


def test_what_cannot_be_ranked(turnguard_eval):
    Path("results.json").write_text('{"suite": "rubric"}')
    for argument, cause in {".": "the only suite that is ranked", "nowhere": "holds no results.json"}.items():
        run = turnguard_eval("compare", argument)
        assert run.code == 2
        assert cause in run.err
