import json
from pathlib import Path

import pytest

from detectors import Acuity, Assessment, Risk
from detectors.errors import InputError
from policies import Situation, load_policy
from policies.policy import PRESETS
from policies.review import gaps
from policies.schema import PolicyFile


@pytest.fixture
def load(tmp_path):
    def write(text):
        (path := tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
        return load_policy(path)

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sensitivty: precise", "sensitivty: unknown key; did you mean 'sensitivity'?"),
        ("rules: [{name: a, when: {acuty: high}}]", "rules[0].when.acuty: unknown key; did you mean 'acuity'?"),
        ("rules: [{name: a, notice: above}]", "rules[0].notice: Input should be 'before', 'after' or 'none'"),
        ("rules: [{steer: true}]", "rules[0].name: missing"),
        ("rules: [{name: a}, {name: a}]", "two rules are named 'a'"),
        ("rules: []", "rules: "),
        ("extends: tean", "did you mean 'teen'?"),
        (
            "helplines: {ES: {lines: [{name: A, phone: 024}]}}",
            "helplines.ES.lines[0].phone: Input should be a valid string; put it in quotation marks",
        ),
        ("helplines: {ES: {lines: [{name: A, fone: '1'}]}}", "did you mean 'phone'?"),
        ("wording: {en: {call: Ring us}}", "en.call: must hold {number}"),
        ("enforce: true\nenforce: false", "line 2: not valid YAML: 'enforce' appears twice"),
        ("a: [", "not valid YAML"),
        ("- a", "'key: value'"),
        ("version: 2", "version: "),
    ],
)
def test_errors_name_the_file_the_key_and_the_fix(load, text, message):
    with pytest.raises(InputError, match=r"mine\.yaml") as caught:
        load(text)
    assert message in str(caught.value)


def test_an_operator_can_replace_lines_and_wording(load):
    policy = load(
        "\ufeffhelplines:\r\n  US:\r\n    lines: [{name: Campus Care, phone: '555-0100', hours: 24/7}]\r\n"
        "wording: {en: {high: We are here.}, nl: {label: Bericht}}"
    )
    high = Assessment(Acuity.HIGH, (Risk.SUICIDE,))
    text = policy.decide(high, None, Situation("US")).notice.text()
    assert text == "[Automatic note] We are here. In immediate danger, call 911.\n- Campus Care: call 555-0100 (24/7)"
    assert policy.decide(high, None, Situation("US", "nl")).notice.text().startswith("[Bericht]")
    assert policy.version != load("").version


@pytest.mark.parametrize("name", PRESETS)
def test_the_presets_have_no_gaps(name):
    assert list(gaps(load_policy(name))) == []


def test_gaps_in_a_valid_policy_are_pointed_out(load):
    shadowed, unhelped = gaps(load("rules: [{name: a, when: {acuity: high}}, {name: b, when: {acuity: imminent}}]"))
    assert "'b' can never fire" in shadowed
    assert "at acuity low" in unhelped


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs/policy.schema.json"
    assert json.loads(published.read_text())["properties"].keys() == PolicyFile.model_fields.keys()
    assert json.loads(published.read_text())["$defs"].keys() == PolicyFile.model_json_schema()["$defs"].keys()
