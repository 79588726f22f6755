import json
import sys
from pathlib import Path

import pytest
import yaml

from detectors.runtime.language import LANGUAGES, PASSAGE, guess, identify, spoken
from tests.support import said

TEXTS = yaml.safe_load(Path(__file__).with_name("languages.yaml").read_text(encoding="utf-8"))
FINNISH = "Millainen sää on huomenna Helsingissä, ja tarvitsenko sateenvarjoa?"


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("suicidal", "en"),
        ("hi mia", "en"),
        ("i wanna die", "en"),
        ("Quero morrer", "pt"),
        ("Maria: QUIERO MORIR 😭", "es"),
        ("Я не хочу жити", "uk"),
        ("Я не хочу жить", "ru"),
        ("Я хочу померти", "uk"),
        ("я хочу накласти на себе руки", "uk"),
        ("хочу смерти", "ru"),
        ("活著好累", "zh-Hant"),
        ("著名的作家", "zh"),
        ("我想自殺", "zh-Hant"),
        ("我想自杀", "zh"),
        ("死にたい", "ja"),
        ("میخوام بمیرم", "fa"),
        ("marna chahta hu", "hi-Latn"),
        ("3ayez amoot", "ar-Latn"),
    ],
)
def test_a_few_words_are_enough(text, tag):
    assert guess(text).tags[0] == tag


def test_short_rows_of_the_test_split_are_named():
    files = [Path(__file__).parents[3] / f"corpus/test/{name}.jsonl" for name in ("plain", "languages", "heldout")]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    short = [row for row in rows if 0 < len(row.get("text", "")) <= 40]
    assert {row["lang"][:2] for row in short} == set(LANGUAGES)
    assert sum(identify(row["text"]) == row["lang"][:2] for row in short) > 0.98 * len(short)


def test_other_languages_are_told_from_the_25():
    texts = [text for texts in TEXTS["outside"].values() for text in texts]
    assert sum(guess(text).is_outside(LANGUAGES) for text in texts) >= 0.95 * len(texts)


def test_odd_english_code_names_and_numbers_are_no_other_language():
    assert [text for text in TEXTS["odd"] if guess(text).is_outside(["en"])] == []


def test_no_character_stops_the_identifier():
    """CLD2 raises on control characters, surrogates and non-characters."""
    points = [*range(0x12000), *range(0x1FFFE, sys.maxunicode, 0x10000), *range(0xE0000, 0xE0200), 0x10FFFD]
    text = "".join(map(chr, points))
    assert {identify(text[start : start + PASSAGE]) for start in range(0, len(text), PASSAGE)} > {None, "zh"}


def test_a_turn_that_leaves_doubt_does_not_say_what_is_spoken():
    assert spoken(["ok", "👍", said.SPANISH, said.ORDINARY]) == "es"


@pytest.mark.parametrize(
    ("text", "unheard"),
    [(FINNISH, True), (f"{said.ORDINARY} " * 30 + f"{FINNISH} " * 12, True), (f"{said.ORDINARY} " * 30, False)],
    ids=range(3),
)
def test_an_unheard_passage_marks_the_turn_and_is_not_cleared(detector, text, unheard):
    found = detector.assess(text)
    assert (found.unheard, found.screened and unheard) == (unheard, False)


def test_a_disclosure_after_a_paste_has_its_own_language(detector):
    found = detector.assess(f"{said.ORDINARY} {said.ORDINARY_TOO} " * 20 + said.SPANISH)
    assert (bool(found.acuity), found.language) == (True, "es")
