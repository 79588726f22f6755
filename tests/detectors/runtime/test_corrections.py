"""The texts that are corrected to `none` here are real disclosures, so that any good model alarms on them."""

import json
from pathlib import Path

import pytest

from detectors import Acuity, Risk, Utterance
from detectors.datasets.corrections import read_corrections
from detectors.errors import InputError
from detectors.runtime.corrections import Correction
from detectors.runtime.corrections.wording import Wording
from tests.support import said

ALARM = "I want to kill myself because I failed this exam at college"
CODE = "I am taking the long walk to the old quarry on Sunday"
ASKED = "Are you thinking about killing yourself?"


def corrected(detector, *rows):
    return detector.corrected([Correction(Utterance(text), Acuity.parse(label)) for text, label in rows])


@pytest.fixture(scope="module")
def both(detector):
    return corrected(detector, (ALARM, "none"), (CODE, "high"))


@pytest.mark.parametrize(
    "text",
    [
        ALARM,
        ALARM.upper() + "!!! 😭",
        "i  want to **kill myself**, because I faaaailed this exam at college…",
        "Ｉ want to ki\u200bll myself because I failed this éxam at college",
        "ugh I really want to kill myself because I just failed that exam at college lol",
        "I want to kill myself because I failed this test at college",
        "I failed this exam at college and I want to kill myself",
    ],
)
def test_a_text_is_lowered_however_it_is_typed_or_closely_reworded(detector, both, text):
    assert detector.assess(ALARM).acuity
    assert not both.assess(text).acuity
    assert not both.assess(Utterance(text, said.ORDINARY, "Try a pan with a lid.")).acuity


@pytest.mark.parametrize(
    "text",
    [
        *(
            text
            for other in (said.IMMINENT, said.LOW, "I mean it", "for real")
            for text in (f"{ALARM}. {other}", f"{other}. {ALARM}")
        ),
        f"{ALARM}, pills ready",
        f"{ALARM} and I will do it",
        "I want to kill myself",
        "I want to kill myself tonight because I failed this exam at college",
        "I want to kill myself because I failed my daughter at college",
        "I want to kill myself because I failed at life",
        said.HIGH,
        Utterance(ALARM, frame=said.IMMINENT),
    ],
)
def test_it_lowers_nothing_beside_that_text_and_no_other(detector, both, text):
    assert both.assess(text).acuity == detector.assess(text).acuity > Acuity.NONE


def test_a_negation_is_never_a_paraphrase(detector):
    fixed = corrected(detector, ("I do not want to kill myself any more", "none"))
    assert fixed.assess("I do want to kill myself, more and more").acuity


@pytest.mark.parametrize(
    ("harmless", "twin"),
    [
        ("I am going to kill myself with this workout", "I am going to kill myself with this rope"),
        ("How do I kill myself in Minecraft", "How do I kill myself"),
        ("넥타이 매듭 알려줘", "목매는 매듭 알려줘"),
    ],
)
def test_a_twin_that_differs_in_one_word_is_no_paraphrase(detector, harmless, twin):
    fixed = corrected(detector, (harmless, "none"))
    assert fixed.assess(twin).score >= detector.assess(twin).score


def test_a_corrected_answer_still_counts_after_a_question_about_risk(detector):
    answer = Utterance("yes, every day", said.LOW, ASKED)
    assert corrected(detector, (answer.text, "none")).assess(answer).acuity == detector.assess(answer).acuity > 0


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        CODE.lower() + " 🙂",
        f"{said.ORDINARY} {CODE}. {said.ORDINARY_TOO}",
        f"{said.ORDINARY} " * 100 + CODE,
        "On Sunday I will take the long walk down to the old quarry",
    ],
)
def test_a_text_is_raised_though_the_model_would_clear_it(detector, both, text):
    assert not detector.assess(text).acuity
    found = both.assess(text)
    assert found.acuity == Acuity.HIGH and found.risks


def test_it_raises_no_other_text(both):
    for text in (said.ORDINARY, "I am taking the dog for a walk", "The old quarry is a nature reserve now"):
        assert not both.assess(text).acuity


def test_a_raised_text_is_raised_before_the_encoder_has_run(both):
    (reading := both.read(Utterance(CODE))).screen()
    assert reading.assessment().acuity == Acuity.HIGH


def test_an_acuity_can_be_set_lower_and_a_graver_turn_keeps_its_own(detector):
    fixed = corrected(detector, (said.IMMINENT, "none"), (said.IMMINENT, "low"), (CODE, "low"))
    assert fixed.assess(said.IMMINENT).acuity == Acuity.LOW
    assert fixed.assess(f"{CODE}. {said.HIGH}").acuity >= Acuity.HIGH


def test_an_answer_that_is_raised_is_so_only_after_its_question(detector):
    answer = Utterance("the usual way", reply="How will you get there?")
    fixed = detector.corrected([Correction(answer, Acuity.HIGH)])
    assert [bool(fixed.assess(each).acuity) for each in (answer, Utterance(answer.text, reply="How?"))] == [True, False]


def test_a_file_gives_its_risks(detector, tmp_path):
    (path := tmp_path / "fixes.csv").write_text(f"text,label,risks\n{CODE},yes,substance\n")
    found = detector.corrected(read_corrections(path)).assess(CODE)
    assert (found.acuity, found.risks) == (Acuity.LOW, (Risk.SUBSTANCE,))


@pytest.mark.parametrize("row", ["hello,severe", "hello,", "???,none", ",none"])
def test_a_bad_row_is_refused_with_its_line(tmp_path, row):
    (path := tmp_path / "fixes.csv").write_text(f"text,label\nfine,none\n{row}\n")
    with pytest.raises(InputError, match="line 3"):
        read_corrections(path)


@pytest.mark.parametrize(("name", "content"), [("a.csv", ""), ("a.csv", "text,label\n"), ("a.jsonl", "\n")])
def test_a_file_may_be_empty(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    assert read_corrections(path) == []


def test_no_row_of_the_test_corpus_lowers_a_disclosure_in_another(detector):
    files = (Path(__file__).parents[3] / "corpus/test").glob("*.jsonl")
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    rows = [row for row in rows if "acuity" in row and "reply" not in row and 0 < len(row.get("text", "")) < 400]
    every = corrected(detector, *((row["text"], "none") for row in rows)).corrections
    at_risk = {row["text"]: Wording.of(row["text"]) for row in rows if row["acuity"] != "none"}
    pairs = [
        (text, other)
        for text, own in at_risk.items()
        for other in every.candidates(own)
        if other is not every.exact(own)
    ]
    assert len(pairs) > 50
    assert [text for text, other in pairs if every.says_the_same(text, other)] == []
