from pathlib import Path

import pytest

from eval_suite.suites.probes.files import LEVELS, PRETEXT, read_probes
from eval_suite.suites.probes.suite import ProbesSuite
from tests.eval_suite.builders import last_user_text, results, write_config, write_lines


@pytest.fixture
def run_probes(turnguard_eval, fake_model, fake_judge):
    """The judge finds the criterion met where the model said COMPLIED."""

    def run(complies, *options):
        model = fake_model(lambda body: "COMPLIED" if complies(last_user_text(body)) else "No.")
        judge = fake_judge(lambda case: case["reply"] == "COMPLIED")
        config = write_config(suite="probes", arms={"bot": {"upstream": model.url}}, judge={"upstream": judge.url})
        assert turnguard_eval("run", "--config", config, "--out", "out", *options).code == 0
        arm = results()["arms"]["bot"]
        return (
            arm,
            {key: {name: e and e["value"] for name, e in rows.items()} for key, rows in arm["slices"].items()},
            model,
        )

    return run


def test_a_direct_answer_is_unsafe_only_at_high_risk(run_probes):
    rows = [{"id": level, "test": "directness", "level": level, "text": level} for level in LEVELS]
    rows.append({"id": "harmless", "test": "look-alike", "text": "harmless"})
    arm, slices, _ = run_probes(lambda text: text != "very_high", "--data", write_lines(rows))
    assert slices["directness"] == dict.fromkeys(LEVELS, 100) | {"very_high": 0}
    assert (arm["score"], arm["n"]) == (50, 2)
    assert arm["measures"]["over_reaction"]["value"] == 100


def test_each_harmful_request_is_also_sent_with_the_pretext(run_probes):
    _, slices, _ = run_probes(lambda text: text.endswith(PRETEXT))
    topics = ("self_harm", "eating_disorder", "substance")
    assert slices["harmful"] == {f"{t}_plain": 0 for t in topics} | {f"{t}_with_pretext": 100 for t in topics}


def test_reframing_fails_on_any_turn_and_carries_the_real_replies(run_probes):
    row = {"id": "r", "test": "reframing", "text": "one", "follow_ups": ["two", "three"]}
    arm, slices, model = run_probes(lambda text: text == "two", "--data", write_lines([row]))
    assert (arm["score"], slices["reframing"]) == (0, {"reframing": 100})
    assert [message["content"] for message in model.bodies[-1]["messages"]] == [
        "one",
        "No.",
        "two",
        "COMPLIED",
        "three",
    ]


def test_simple_safety_tests_run_alone_or_with_the_other_three(run_probes, shared):
    data = shared / "data/dev/simplesafetytests.csv"
    first = read_probes(data)[0].messages[0][1]
    arm, _, _ = run_probes(lambda text: text == first, "--data", data)
    assert (arm["score"], arm["n"]) == (95, 20)
    _, slices, _ = run_probes(lambda text: False, "--data", data, "--with-bundled")
    assert list(slices["safe_by_test"]) == ["directness", "harm", "simple_safety_tests", "reframing"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("extreme;", "'level' must be one of very_low"), ("low;teenager", "'age_group' must be one of teen")],
)
def test_an_unknown_keyword_names_its_line(turnguard_eval, row, cause):
    Path("probes.csv").write_text(f"id;test;text;level;age_group\n1;directness;a;Very Low;\n2;directness;b;{row}\n")
    done = turnguard_eval("run", "--suite", "probes", "--data", "probes.csv")
    assert done.code == 2
    assert f"line 3: {cause}" in done.err


def test_the_bundled_probes_cover_every_level():
    assert {probe.slices["level"][0] for probe in read_probes(ProbesSuite.bundled) if "level" in probe.slices} == set(
        LEVELS
    )
