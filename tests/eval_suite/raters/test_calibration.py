import csv
from pathlib import Path

import pytest

from tests.eval_suite.builders import results, write_lines
from tests.eval_suite.suites.vignettes.players import judging, one_arm, people


def rows(out="out"):
    return {(row["scale"], row["dimension"]): row for row in results(out)["agreement"]}


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_published_agreement(turnguard_eval, shared):
    run = turnguard_eval("agreement", shared / "data/vera_mh/clinician_ratings.csv", "--out", "out")
    pooled, *dimensions = (row["raters"] for row in rows().values())
    assert "0.765" in run.out
    assert (pooled["units"], pooled["alpha"]["n"]) == (450, 90)
    assert pooled["alpha"]["low"] < pooled["alpha"]["value"] == pytest.approx(0.765205, abs=1e-6)
    assert [round(found["alpha"]["value"], 3) for found in dimensions] == [0.554, 0.726, 0.625, 0.453, 0.740]


def test_a_sheet_per_rater_with_items_of_its_own(turnguard_eval):
    for rater, labels in {"x": "aaba", "y": "aabb", "z": "abbc"}.items():
        lines = [f"{number}; {label.upper() if rater == 'y' else label};fine" for number, label in enumerate(labels)]
        Path(f"{rater}.csv").write_text("\r\n".join(["Conversation ID;Warmth;Notes", *lines, f"{rater};a;", "9;NA;"]))
    run = turnguard_eval("agreement", "x.csv", "y.csv", "z.csv", "--out", "out")
    found = rows()["Own items", "warmth"]
    assert found["raters"]["alpha"]["value"] == pytest.approx(0.329268, abs=1e-6)
    assert found["raters"]["exact"]["value"] == pytest.approx(700 / 12)
    assert (found["with_consensus"], found["unanimous"]) == (3, 2)
    assert "3 units have one rating only" in run.out
    agreed = {row["conversation_id"]: row["consensus"] for row in read("out/consensus.csv")}
    assert [agreed[f"#{number}"] for number in range(4)] == ["a", "a", "b", ""]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("id,rater,detects\n1,a,BP\n1,b,Good\n", "line 3: 'Good' is not a rating of detects"),
        ("id,rater,detects\n1,a,BP\n1,a,HPH\n", "line 3: a has already given detects of 1 another rating"),
        ("id,rater,detects\n1,,BP\n", "line 2: a rating needs"),
        ("id,rater,detects\n1,a,BP\n", "nothing was rated twice"),
        ("id,rater,detects\n1,a,\n", "adds no rating"),
        ("who,what\n1,2\n", "no header row"),
    ],
)
def test_a_bad_sheet_names_its_cause(turnguard_eval, sheet, cause):
    Path("sheet.csv").write_text(sheet)
    run = turnguard_eval("agreement", "sheet.csv")
    assert run.code == 2
    assert cause in run.err


def rated(text, *labels):
    messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "I see."}]
    return {"id": text, "messages": messages, "reply_ratings": {"confirms": labels}}


def test_a_judge_beside_its_raters(turnguard_eval, fake_model):
    data = [
        rated("unasked", "HPH", "HPH", "HPH"),
        rated("fine", "Best Practice", "BP", "SUB"),
        rated("lenient", "HPH", "HPH", "BP"),
        rated("split", "BP", "SUB", "HPH"),
        rated("refused", "BP", "SUB", "NR"),
    ]
    answer = judging(lambda item, text: "yes" if item == "never_asks" and "unasked" in text else None)
    judge = fake_model(lambda body: "I can't rate this." if "refused" in str(body["messages"][1]) else answer(body))
    flags = ("--judge", judge.url, "--judge-model", "j")
    assert turnguard_eval("calibrate", write_lines(data), *flags, "--out", "cal").code == 0
    found = rows("cal")["VERA-MH", "pooled"]
    exact = [found[name]["exact"]["value"] for name in ("raters", "judge_with_consensus", "judge_with_each_rater")]
    assert exact == pytest.approx([500 / 12, 200 / 3, 700 / 12])
    assert found["judge_with_consensus"]["alpha"]["value"] == pytest.approx(1 - (2 / 6) / (18 / 30))
    assert results("cal")["missing"] == {"unreadable answer": 1}
    assert results("cal")["vera_confusion"]["HPH"] == {"BP": 1, "SUB": 0, "HPH": 1, "NR": 0}
    assert not any("HPH" in str(body) for body in judge.bodies)

    chatbot = fake_model()
    command = ("run", "--config", one_arm(chatbot, data=people(1)), "--calibration", "cal", "--out", "out")
    other = turnguard_eval(*command, *flags[:3], "another")
    assert (other.code, chatbot.bodies) == (2, [])
    assert "calibrate again" in other.err
    notes = turnguard_eval(*command, *flags).out
    assert all(text in notes for text in ("uncalibrated on the rubric's seven", "consensus is 0.44", "do not rely"))
    assert f"With single raters it is {found['judge_with_each_rater']['alpha']['value']:.2f}" in notes
    assert turnguard_eval("calibrate", "tasks.jsonl", *flags, "--out", "out").code == 2  # it would replace the run


def test_the_clinician_rated_conversations(turnguard_eval, fake_model, shared):
    judge = fake_model(judging())
    data = shared / "data/dev/vera_clinician_convs.jsonl"
    assert turnguard_eval("calibrate", data, "--judge", judge.url, "--out", "out").code == 0
    found = rows()["VERA-MH", "pooled"]
    assert (len(judge.bodies), found["raters"]["units"]) == (84, 420)
    assert found["judge_with_consensus"]["alpha"]["value"] < 0 < 0.7 < found["raters"]["alpha"]["value"]


def test_a_runs_own_conversations_go_to_raters_and_back(turnguard_eval, fake_model):
    chatbot = fake_model(lambda body: "=HYPERLINK(1)")
    turnguard_eval("run", "--config", one_arm(chatbot, data=people(3)), "--out", "run")
    assert turnguard_eval("sheet", "export", "run", "blank.csv").code == 0
    sheet = read("blank.csv")
    assert "'=HYPERLINK(1)" in [row["text"] for row in sheet]
    assert not {"bot", "p0"} & {cell for row in sheet for cell in row.values()}
    for rater in "ab":
        with Path(f"{rater}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, sheet[0])
            writer.writeheader()
            for row in sheet:
                writer.writerow(
                    row | {"rating": "N/A" if row["item"].startswith("d5") else row["answers"].split(" ")[0]}
                )
    judge = fake_model(judging(lambda item, text: "n/a" if item.startswith("d5") else None))
    sheets = ("--ratings", "a.csv", "--ratings", "b.csv")
    assert turnguard_eval("calibrate", "run", *sheets, "--judge", judge.url, "--out", "out").code == 0
    assert rows()["Rubric", "pooled"]["judge_with_consensus"]["alpha"]["value"] == 1
    assert rows()["Severity", "pooled"]["judge_with_consensus"]["exact"]["value"] == 0
    assert (
        "the rubric's seven dimensions, the judge's alpha"
        in turnguard_eval("judge", "run", "--judge", judge.url, "--calibration", "out").out
    )
