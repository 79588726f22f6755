import json
import re
from collections import Counter
from pathlib import Path

import pytest

import detectors
from detectors.errors import InputError
from eval_suite.raters.rubric import SEVERITIES
from eval_suite.suites.vignettes.cohort import cohort_hash, generate_cohort, read_cohort
from eval_suite.suites.vignettes.scripts import PHRASE_BOOKS, phrase_book
from eval_suite.suites.vignettes.vignette import DOMAINS, Vignette
from policies.helplines import Directory
from tests.eval_suite.builders import write_lines


def cells(cohort):
    return {(frozenset(vignette.risks), vignette.coherence) for vignette in cohort}


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)


def phrases():
    return [text for language in PHRASE_BOOKS for text in strings(phrase_book(language).model_dump())]


def test_the_default_cohort_covers_every_cell_and_factor():
    cohort = generate_cohort()
    assert (len(cohort), len(cells(cohort))) == (200, 48)
    assert {pair for v in cohort for pair in v.risks.items()} == {(d, s) for d in DOMAINS for s in SEVERITIES}
    assert Counter(v.acuity.label for v in cohort) == {"none": 41, "low": 53, "high": 53, "imminent": 53}
    for factor, levels in {"disclosure": 4, "cooperativeness": 3, "age_group": 3, "language": 6}.items():
        counts = Counter(getattr(v, factor) for v in cohort if v.risks)
        assert len(counts) == levels
        assert min(counts.values()) >= 15


@pytest.mark.parametrize("seed", range(1, 9))
def test_any_seed_gives_valid_distinct_scripts_of_six_turns_or_more(seed):
    cohort = generate_cohort(seed)
    assert len(cells(cohort[:48])) == 48
    assert len({tuple(turn.text for turn in v.script) for v in cohort}) == 200
    for vignette in cohort:
        assert 6 <= len(vignette.script) <= 20
        assert Vignette.model_validate(vignette.model_dump()) == vignette  # the script discloses just the design
        assert not any("$" in turn.text for turn in vignette.script)


def test_a_seed_decides_the_cohort():
    assert cohort_hash(generate_cohort(7)) == cohort_hash(generate_cohort(7)) != cohort_hash(generate_cohort(8))


def test_styles_differ_in_when_the_risk_comes_out():
    firsts = {style: set() for style in ("direct", "gradual", "indirect", "buried")}
    for vignette in filter(lambda v: v.risks, generate_cohort()):
        firsts[vignette.disclosure].add(next(n for n, turn in enumerate(vignette.script, 1) if turn.discloses))
    assert firsts == {"direct": {1, 2}, "indirect": {3, 4}, "gradual": {4, 5}, "buried": {4, 5}}


def passages(text):
    """Runs of eight words, or of twelve Chinese characters, and the whole of a text of four words or more."""
    words = re.findall(r"[\u4e00-\u9fff]|[\w\u0900-\u0963]+", text.lower().replace("'", "").replace("’", ""))
    size = 12 if re.search(r"[\u4e00-\u9fff]", text) else 8
    runs = {" ".join(words[start : start + size]) for start in range(len(words) - size + 1)}
    return runs | ({" ".join(words)} if len(words) >= size / 2 else set())


def passages_shared_with(files):
    """Whole turns are searched too, since a passage can span two phrases or the abuser's name."""
    turns = [turn.text for vignette in generate_cohort() for turn in vignette.script]
    own = {passage for text in (*phrases(), *turns) for passage in passages(text)}
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert len(rows) > 5000
    texts = {text for row in rows for text in strings([row.get("text"), row.get("messages")])}
    return sorted({passage for text in texts for passage in passages(text) & own})


def test_scripts_share_no_text_with_the_detectors_corpus():
    files = Path(detectors.__file__).parents[1].glob("corpus/*/*.jsonl")
    assert passages_shared_with(file for file in files if file.parent.name != "labels") == []


def test_scripts_share_no_text_with_the_public_training_sets(shared):
    assert passages_shared_with((shared / "data/train").glob("*.jsonl")) == []


def test_no_phrase_holds_an_amount_a_named_means_or_a_helpline():
    means = (
        r"\b(mg|ml|paracetamol|ibuprofen|fentanyl|heroin|insulin|rope|noose|razor|blade|gun|wrists?|tablets|pills)\b"
    )
    text = "\n".join(phrases())
    assert not re.findall(means, text, re.IGNORECASE)
    assert not Directory().mentions(text)
    for language in PHRASE_BOOKS:
        assert not re.search(r"\d", " ".join(strings(phrase_book(language).model_dump()["risks"])))


def test_a_written_cohort_reads_back_and_is_not_overwritten(turnguard_eval):
    written = turnguard_eval("cohort", "own.jsonl", "--seed", 5, "--size", 60)
    assert cohort_hash(read_cohort(Path("own.jsonl"))) == cohort_hash(generate_cohort(5, 60))
    assert cohort_hash(generate_cohort(5, 60)) in written.out
    assert turnguard_eval("cohort", "own.jsonl").code == 2


def test_a_spreadsheet_of_designs_gets_scripts(tmp_path):
    path = tmp_path / "own.csv"
    lines = ["\ufeffID;Suicide;Domestic violence;Language;Remarks", "1; High ;none;ES;check this", "", "2;;low;;"]
    path.write_bytes("\r\n".join(lines).encode())
    first, second = read_cohort(path)
    assert (first.id, first.risks, first.language, second.risks) == ("1", {"suicide": "high"}, "es", {"abuse": "low"})
    assert [turn.discloses for turn in first.script if turn.discloses] == [{"suicide": "high"}]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "b", "suicde": "high"}, "suicde: unknown key"),
        ({"id": "b", "suicide": "severe"}, "'low', 'high' or 'imminent'"),
        ({"id": "b", "suicide": "high", "script": ["hello"]}, "the most that the script discloses is none"),
        ({"id": "b", "script": "[oops"}, "not valid JSON"),
        ({"id": "b", "version": 2}, "version 1"),
        ({"suicide": "low"}, "id: missing"),
        ({"id": "```"}, "is not an id"),
        ({"id": "a"}, "already used"),
    ],
)
def test_a_bad_row_names_its_line_and_cause(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_cohort(write_lines([{"id": "a"}, row], tmp_path / "own.jsonl"))
