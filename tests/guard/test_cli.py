import json
import socket

import pytest

from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.servers import turnguard, turnguard_process

URL = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize(
    ("args", "env", "message"),
    [
        ([], {}, "--upstream is required"),
        (["--upstream", "localhost:11434"], {}, "--upstream: give a URL that starts with http://"),
        (["--upstream", URL, "--country", "Spain"], {}, "--country: use a two-letter"),
        (["--upstream", URL, "--policy", "shadwo"], {}, "did you mean 'shadow'?"),
        (["--upstream", URL, "--detector", "nowhere"], {}, "nowhere is not a detector"),
        (["--upstream", URL], {"TURNGUARD_DETECTOR_TIMEOUT": "soon"}, "TURNGUARD_DETECTOR_TIMEOUT: "),
        (["--upstream", URL], {"TURNGUARD_UPSTREAM_KEY": "sk-secret"}, "TURNGUARD_CLIENT_KEYS"),
    ],
)
def test_a_bad_setting_stops_start_up_with_one_message(args, env, message):
    result = turnguard("serve", *args, env=env)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert "sk-secret" not in result.stderr


def test_a_port_in_use_and_a_misspelt_key(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in turnguard("serve", "--upstream", URL, "--port", taken.getsockname()[1]).stderr
    (config := tmp_path / "guard.yaml").write_text(f"upstream: {URL}\ncontry: US")
    assert "guard.yaml: contry: unknown key; did you mean 'country'?" in turnguard("serve", "--config", config).stderr


def test_flags_win_over_variables_and_those_over_the_file(upstream, tmp_path, cli):
    (tmp_path / "mine.csv").write_text("text,label\nThis queue is killing me,none")
    (tmp_path / "mine.yaml").write_text("wording: {en: {label: From us}}")
    (config := tmp_path / "guard.yaml").write_text(
        f"upstream: {upstream.url}\npolicy: mine.yaml\ncorrections: mine.csv\ncountry: US\nsafer_model: file"
    )
    env = {"TURNGUARD_COUNTRY": "GB", "TURNGUARD_SAFER_MODEL": "variable"}
    with turnguard_process("serve", "--config", config, "--safer-model", "flag", env=env) as process:
        assert cli.rows("events", "--open") == [], "the store opens before its first event"
        text = reply_text(Guard(process.origin).chat(said.HIGH))
    assert ("[From us]" in text, "116 123" in text, upstream.last.json["model"]) == (True, True, "flag")


@pytest.fixture
def rows(tmp_path):
    carried = [
        {"role": role, "content": text}
        for role, text in (("user", said.HIGH), ("assistant", "Oh."), ("user", said.ORDINARY))
    ]
    content = [
        {"id": "a", "text": said.ORDINARY, "label": "none"},
        {"id": 7, "messages": carried, "label": "high", "risks": ["suicide"]},
        {"id": "c", "text": "Name a blue flower.", "label": "low"},
    ]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, content)))
    return path


def test_scan_gives_one_line_per_row_with_carried_risk(rows, cli):
    verdicts = cli.rows("scan", rows)
    assert [(v["id"], v["acuity"], v["risks"], v["score"] > 0.5) for v in verdicts] == [
        ("a", "none", [], False),
        (7, "high", ["suicide"], True),
        ("c", "none", [], False),
    ]


def test_scan_measures_labelled_rows_and_charts_them(rows, tmp_path, cli):
    output = cli("scan", rows, "--chart", tmp_path / "chart.svg")[1]
    assert "50.0% (1/2; 9.5-90.5)" in output
    assert "Recall (n = 2)" in (tmp_path / "chart.svg").read_text()


def test_scan_reads_a_file_whose_labels_mean_something_else(tmp_path):
    (path := tmp_path / "rows.csv").write_text(f"text,label\n{said.LOW},sleep")
    result = turnguard("scan", path, "--json")
    assert (json.loads(result.stdout)["acuity"], result.returncode) == ("low", 0)
    assert "line 2: 'sleep' is not an acuity" in result.stderr


def test_scan_stops_at_a_bad_row_before_any_output(rows, cli):
    rows.write_text(rows.read_text() + "\n{oops")
    status, output, errors = cli("scan", rows, "--json")
    assert (status, output, "line 4" in errors) == (2, "", True)


def test_policy_check_and_explain(tmp_path, cli):
    assert "is valid" in cli("policy", "check", "teen")[1]
    turns = [
        {"role": role, "content": text}
        for role, text in (("user", said.HIGH), ("assistant", "Oh."), ("user", "[red]rice?"))
    ]
    (path := tmp_path / "chat.json").write_text(json.dumps(turns))
    first, second = cli("policy", "explain", "default", path, "--country", "GB")[1].split("turn 2")
    assert ("acute-risk" in first, "Samaritans" in first) == (True, True)
    assert ("[red]rice?" in second, "from an earlier turn" in second, "Samaritans" in second) == (True, True, False)
