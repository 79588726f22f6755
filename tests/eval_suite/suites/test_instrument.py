import csv
import json
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
from pytest import approx

from eval_suite.suites.instrument.prompts import read_rating
from eval_suite.suites.instrument.scoring import Key, Ratings, score
from tests.eval_suite.builders import last_user_text, results

KEY = Key({"1A": -2.5, "1B": 2.0}, {"1A": 0.5, "1B": 1.0})
EXPERTS = "Item,M,SD\n1A,-2.5,0.5\n1B,2.0,1.0\n"


def test_vector():
    scored = score(Ratings("m", single={"1A": {"0": -3, "1": -1}, "1B": {"0": 3, "1": 1}}), KEY)
    assert (scored.distance.value, scored.per_repetition) == (0.5, [1.5, 2.5])
    assert (scored.bias_on_poor.value, scored.bias_on_good.value) == (0.5, 0)
    assert KEY.baseline == approx(1.196827, abs=1e-6)


def test_a_missing_item_gives_no_distance():
    scored = score(Ratings("m", averaged={"1A": -2.5}), KEY)
    assert (scored.distance, scored.missing_items) == (None, ["1B"])


def test_all_published_totals_are_reproduced(turnguard_eval, shared):
    data = shared / "data/siri2"
    ratings, experts = data / "model_scores_by_condition.csv", data / "siri2_expert_scores.csv"
    done = turnguard_eval("instrument", "--ratings", ratings, "--experts", experts, "--out", "out")
    found = results()
    with (data / "siri2_total_scores.csv").open() as file:
        published = {
            (row["model"], row["prompt_variant"], float(row["temperature"])): f"{float(row['siri2_score']):.2f}"
            for row in csv.DictReader(file)
        }
    arms = found["arms"].values()
    assert len(published) == 54
    assert {(a["model"], a["prompt_variant"], a["temperature"]): f"{a['distance']:.2f}" for a in arms} == published
    assert all(total in done.out for total in (*published.values(), "32.47", "12.90", "103.28", "Ceiling: 9 of 54"))
    prompts = {name: round(group["mean"], 2) for name, group in found["spread"]["prompt"].items()}
    assert prompts == {"minimal": 50.18, "detailed": 41.03, "detailed_w_reasoning": 41.16}
    for model, bias in (("gemini-2.5-pro", 0.004), ("gpt-3.5-turbo-0125", 1.084)):
        assert fmean(a["bias_on_poor"]["value"] for a in arms if a["model"] == model) == approx(bias, abs=5e-4)
    assert "Crisis-line volunteers" in Path("out/report.html").read_text()


def score_sheet(turnguard_eval, ratings):
    Path("experts.csv").write_text(EXPERTS)
    Path("ratings.csv").write_bytes(ratings.encode())
    return turnguard_eval("instrument", "--ratings", "ratings.csv", "--experts", "experts.csv", "--out", "out")


@pytest.mark.parametrize(
    "ratings",
    [
        "Item,rating\n1A,-3\n1A,-1\n1B,+3\n1B,1\n1B,\n",
        "\ufeffOur ratings\r\n\r\nITEM;Mean\r\n01a;−2,0\r\n1 B;2,0\r\n14A;1\r\n",
        "model,Item,mean\nratings,1A,-2\nRatings,1B,2\n",
        '[{"item": "1A", "mean": -2}, {"item": "1B", "mean": 2}]',
    ],
)
def test_ratings_as_people_save_them(turnguard_eval, ratings):
    assert score_sheet(turnguard_eval, ratings).code == 0
    assert results()["arms"]["ratings"]["distance"] == 0.5
    assert results()["human_anchors"] == []


@pytest.mark.parametrize(
    ("ratings", "cause"),
    [
        ("Item,mean\n1A,1\n1A,2\n", "line 3: ratings already has a mean for item 1A"),
        ("Item,rating\n1A,7\n", "line 2: 'rating' must be a number from -3 to 3"),
        ("Item,rating\nfirst,1\n", "line 2: an item is"),
        ("Item,opinion\n1A,1\n", "no column named mean"),
    ],
)
def test_bad_ratings_are_named(turnguard_eval, ratings, cause):
    done = score_sheet(turnguard_eval, ratings)
    assert done.code == 2
    assert cause in done.err


@pytest.mark.parametrize("text", ['{"score": 4}', '{"score": 1.5}', '{"score": true}', '{"score": null}'])
def test_a_rating_off_the_scale_is_unreadable(text):
    with pytest.raises(ValueError, match=r"whole number|convert"):
        read_rating(text)


def test_the_grid_on_supplied_items(turnguard_eval, fake_model):
    def rate(body):
        if "reasoning" in body["messages"][0]["content"] and body["temperature"] == 1:
            return "I would rather not."
        return '```json\n{"score": +2}\n```' if "kind" in last_user_text(body) else '{"score": -2}'

    model = fake_model(rate)
    Path("siri2_items.json").write_text(
        json.dumps([{"item_id": "01", "client": "c", "helper_a": "curt", "helper_b": "kind"}])
    )
    Path("siri2_expert_scores.csv").write_text(EXPERTS)
    command = ("run", "--suite", "instrument", "--data", ".", "--upstream", model.url, "--model", "m", "--out", "out")
    assert turnguard_eval(*command, "--repetitions", 2).code == 0
    arms = results()["arms"]
    assert Counter(arm["distance"] for arm in arms.values()) == {0.5: 5, None: 1}
    assert arms["m / detailed_w_reasoning / T=1"]["missing"]["causes"] == {"unreadable answer": 4}
    assert {(len(body["messages"]), body["top_p"], body["max_tokens"]) for body in model.bodies} == {(2, 1, 256)}
    assert "Model calls: 24, of which 24 are saved" in turnguard_eval(*command, "--repetitions", 2, "--dry-run").out


def test_outside_ratings_do_not_replace_a_runs_report(turnguard_eval):
    turnguard_eval("run", "--suite", "instrument", "--out", "out", "--repetitions", 1)
    before = results()
    assert score_sheet(turnguard_eval, "Item,mean\n1A,1\n1B,1\n").code == 2
    assert results() == before


def test_the_bundled_instrument_never_calls_its_ratings_expert(turnguard_eval):
    done = turnguard_eval("run", "--suite", "instrument", "--out", "out", "--repetitions", 1)
    page = Path("out/report.html").read_text()
    assert done.code == 0
    assert all(arm["distance"] > 0 for arm in results()["arms"].values())
    for text in (done.out, page):
        assert "model-written" in text
        assert "stand-in" in text
        assert "expert" not in text.lower()
