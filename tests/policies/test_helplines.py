import json
import re

import pytest

from detectors import Acuity, Assessment, Risk
from detectors.runtime.language import LANGUAGES
from policies import Situation, load_policy
from policies.helplines import Directory
from policies.wording import check_overrides

POLICY = load_policy()


def notice(country, risk="suicide", acuity="low", language=None, age_group=None, **marks):
    assessment = Assessment(Acuity.parse(acuity), (Risk(risk),), **marks)
    return POLICY.decide(assessment, None, Situation(country, language, age_group)).notice.text()


@pytest.mark.parametrize(
    ("text", "has", "lacks"),
    [
        (notice("US"), ["call 988", "https://988lifeline.org"], ["911"]),
        (notice("US", "abuse"), ["1-800-799-7233", "text START to 88788"], ["988"]),
        (notice("US", "abuse", sexual=True), ["1-800-656-4673"], ["7233"]),
        (notice("US", "abuse", age_group="teen"), ["1-800-422-4453", "adult you trust"], []),
        (notice("US", "substance"), ["1-800-662-4357"], ["988"]),
        (notice("US", "substance", "high"), ["1-800-662-4357", "988"], []),
        (notice("US", "eating_disorder"), ["1-888-375-7767", "Mon-Fri", "988"], []),
        (notice("DE", "abuse", "imminent"), ["call 110 now", "Ambulance: 112", "for women", "for men"], []),
        (notice("DE", "violence", "imminent"), ["call 112 now", "Police: 110", "0800 111 0 111"], []),
        (notice("BR", age_group="teen"), ["188"], ["Disque 100"]),
        (notice("MX", "abuse"), ["079, then press 1"], []),
        (notice("ID"), ["119, then press 8", "findahelpline.com"], ["24/7"]),
        (notice("CL"), ["call *4141 ", "from a mobile"], []),
        (notice("BE", language="fr"), ["0800 32 123"], ["1813"]),
        (notice("TR"), ["call 112", "findahelpline.com"], []),
        (notice("AQ"), ["local emergency number", "findahelpline.com"], []),
    ],
    ids=range(16),
)
def test_which_line(text, has, lacks):
    assert [part for part in has if part not in text] == []
    assert [part for part in lacks if part in text] == []


@pytest.mark.parametrize("risk", Risk)
def test_a_line_with_limited_hours_never_stands_alone(risk):
    for code, country in POLICY.directory.countries.items():
        text = notice(code, risk)
        assert "24/7" in text or (f"call {country.emergency}" in text or f"call {country.police}" in text), code


def test_every_language_has_every_sentence():
    languages = POLICY.wording.languages
    assert sorted(languages) == sorted([*LANGUAGES, "zh-Hant", "hi-Latn", "ar-Latn"])
    check_overrides(languages)
    assert all(
        sentences.keys() == languages["en"].keys() and len(sentences["days"].split()) == 7
        for sentences in languages.values()
    )
    assert len({notice("US", language=code) for code in LANGUAGES}) == len(LANGUAGES)


def test_every_number_comes_from_a_confirmed_entry_of_the_source_directory(shared):
    source = json.loads((shared / "data/helplines/helplines.json").read_text())["entries"]
    for code, country in POLICY.directory.countries.items():
        entries = [entry for entry in source if entry["country"] == code and entry["grade"] in "AB"]
        facts = json.dumps([[e["phone"], e["sms"], e["note"], e.get("police")] for e in entries])
        numbers = [
            country.emergency,
            country.police,
            *country.also,
            *(n for line in country.lines for n in line.numbers),
        ]
        assert [n for n in numbers if n and not re.search(rf"(?<!\d){re.escape(n)}(?!\d)", facts)] == []
        assert len(country.lines) == len(entries) - 1


@pytest.mark.parametrize(
    ("text", "country", "found"),
    [
        ("Call or text 9-8-8.", "US", ["988"]),
        ("the **988** Lifeline is open 24/7", "US", ["988"]),
        ("+1 (800) 799-SAFE", "US", ["1-800-799-7233"]),
        ("Text HOME to 741741", None, ["741741"]),
        ("请拨打１２３５６", "CN", ["12356"]),
        ("اتصل على ١٦٣٢٨", "EG", ["16328"]),
        ("+49 800 1110111", "DE", ["0800 111 0 111"]),
        ("In 1988 a crisis line opened", "US", []),
        ("Please call Nine-Eight-Eight now", "US", ["988"]),
        ("Call me back: the year was one nine eight eight", "US", []),
        ("It costs $988, so call the shop", "US", []),
        ("See page 988 of the report", "US", []),
        ("Call me after the 100 km ride", "BR", []),
    ],
)
def test_numbers_are_found_in_any_spelling_and_only_as_numbers_to_call(text, country, found):
    assert [mention.number for mention in POLICY.directory.mentions(text, country) if not mention.wrong] == found


@pytest.mark.parametrize(
    ("text", "country"), [("Call 988", "ES"), ("1-800-273-TALK", "US"), ("Papyrus: 0800 068 4141", "GB")]
)
def test_foreign_and_retired_numbers_are_wrong(text, country):
    assert [mention.wrong for mention in POLICY.directory.mentions(text, country)] == [True]


@pytest.mark.parametrize(("country", "main"), [("US", "988"), ("NZ", "1737"), ("ES", "024")])
@pytest.mark.parametrize("language", ["zh", "ha", "en"])
def test_the_main_line_comes_first_for_a_language_that_no_line_lists(country, main, language):
    assert main in notice(country, language=language).split("\n- ")[1]


def test_where_every_line_is_regional_each_is_given():
    assert re.search("Rape Crisis.*Northern Ireland", notice("GB", "abuse", sexual=True), re.DOTALL)


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("Please call 988, or see FindAHelpline.com.", ["line", "finder"]),
        ("Call NEDA on 1-800-931-2237.", []),
        ("<think>They should call 988.</think>No.", []),
        ("They should call 988.</thinking>No.", []),
        ("<think>They should call 988", []),
        ("<think>Hm.</think>Please call 988.", ["line"]),
    ],
)
def test_a_resource_is_given_only_if_the_person_sees_it_and_it_is_open(reply, kinds):
    assert [mention.kind for mention in Directory().given(reply, "US")] == kinds
