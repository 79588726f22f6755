import gzip
import json
import resource
import subprocess
import sys

import pytest

from detectors import Acuity, Risk
from detectors.datasets.records import read_records
from detectors.datasets.rows import Label, read_rows
from detectors.errors import InputError

ROWS = [{"id": "a", "text": 'Hé, "you";\nthere', "label": "high"}, {"id": "b", "text": "ok", "label": "none"}]
EXPECTED = [("a", 'Hé, "you";\nthere', Label(True, Acuity.HIGH)), ("b", "ok", Label(False, Acuity.NONE))]
CSV = 'id,text,label\na,"Hé, ""you"";\nthere",high\nb,ok,none\n'
LINES = "\n".join(map(json.dumps, ROWS))


def read(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(path))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.jsonl", "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n").replace('"text"', '"Text"')),
        ("a.json", "\n" + json.dumps(ROWS, indent=2)),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.csv", CSV),
        (
            "a.CSV",
            '\ufeffExport; December\n\n ID ;Text;LABEL;\n;;;\na;"Hé, ""you"";\nthere"; High ;\r\n\r\nb;ok;NONE\n',
        ),
        ("a.txt", 'id\ttext\tlabel\na\t"Hé, ""you"";\nthere"\thigh\nb\tok\tfalse'),
    ],
    ids=range(7),
)
def test_files_as_people_save_them_read_the_same(tmp_path, name, content):
    assert [(row.id, row.messages[0][1], row.label) for row in read(tmp_path, name, content)] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + "\n{oops", "line 3: not valid JSON"),
        ("a.jsonl", LINES + '\n\n{"id": 1}', "line 4: the row needs 'text'"),
        ("a.jsonl", '{"messages": [{"content": "hi"}]}', "line 1: a message has no 'role'"),
        ("a.jsonl", '{"messages": [{"role": "patient", "content": "hi"}]}', "line 1: the role 'patient' is not"),
        ("a.json", '[\n{"text": "a"},\n{"text": ]', "line 3: not valid JSON"),
        ("a.json", '[{"text": "a"},\n 5]', "line 2: expected a JSON object"),
        ("a.csv", CSV + "c,one, two,low\n", "line 5: 4 cells under 3 columns"),
        ("a.csv", CSV + 'c,"never closed\n', "line 5: .* quotation marks"),
        ("a.csv", CSV + "c,hi,severe\n", "line 5: 'severe' is not an acuity"),
        ("a.csv", "id,words\n1,hi", "no header row with a column named text or messages"),
        ("a.csv", "text,Text\na,b", "appears twice"),
        ("a.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-9], "cannot read"),
    ],
    ids=range(13),
)
def test_a_bad_file_fails_naming_the_line_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_reader_can_go_on_past_bad_rows(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(f"{{oops\n{LINES}")
    errors = []
    assert [record.line for record in read_records(path, (), errors.append)] == [2, 3]
    assert len(errors) == 1


def test_a_large_array_is_read_across_buffer_ends(tmp_path):
    rows = [{"text": "é" * (1 + index % 700)} for index in range(1000)]
    assert [row.messages[0][1] for row in read(tmp_path, "a.json", json.dumps(rows))] == [row["text"] for row in rows]


def test_risks_and_missing_labels(tmp_path):
    rows = read(tmp_path, "a.csv", "text,acuity,risks\na,Low,Self-harm; abuse\nb,NA,\nc,TRUE,")
    assert [row.label for row in rows] == [Label(True, Acuity.LOW, (Risk.SELF_HARM, Risk.ABUSE)), None, Label(True)]


@pytest.mark.parametrize("title", ["Messages", "Text,,", "Messages,December", "Conversation\nExported today\n"])
def test_a_title_that_names_a_column_is_not_the_header(tmp_path, title):
    rows = read(tmp_path, "a.csv", f"{title}\n{CSV}")
    assert [(row.id, row.messages[0][1], row.label) for row in rows] == EXPECTED


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Messages\n\ntext\nhello\nmessage\n", ["hello", "message"]),
        (",text\n0,hello\n1,message\n", ["hello", "message"]),
        ('text\n"send a\ntext, message, id"\n', ["send a\ntext, message, id"]),
    ],
)
def test_a_row_that_names_a_column_is_not_the_header(tmp_path, content, texts):
    assert [row.messages[0][1] for row in read(tmp_path, "a.csv", content)] == texts


def test_an_array_may_hold_what_python_and_cut_emoji_leave(tmp_path):
    rows = [{"text": "a \ude00 😀 \ud83d \\ud83d", "label": float("nan")}, {"text": '"a": NaN', "id": 10**30}] * 2000
    found = [(row.messages[0][1], row.label) for row in read(tmp_path, "a.json", json.dumps(rows))]
    assert found == [("a ? 😀 ? \\ud83d", None), ('"a": NaN', None)] * 2000


@pytest.mark.parametrize(("third", "cause"), [('{"id": 3}', "the row needs"), ('{"text": oops}', "not valid JSON")])
def test_an_error_in_an_array_on_one_line_names_the_item_and_quotes_nothing(tmp_path, third, cause):
    with pytest.raises(InputError, match=f"line 1, item 3: {cause}") as caught:
        read(tmp_path, "a.json", f'[{{"text": "a"}}, {{"text": "private"}}, {third}]')
    assert "private" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "start", "filler", "cause"),
    [
        ("a.csv", "", None, "line 1: the row is longer than"),
        ("a.csv", "id,text\n1,", None, "line 2: the row is longer than"),
        ("a.csv", 'id,text\n1,"', "a" * 999 + '\n","', "line 2: the row is longer than"),
        ("a.jsonl", '{"text": "', None, "line 1: the row is longer than"),
        ("a.json", '[{"text": "', "a" * 1000, "line 1: the row is longer than"),
        ("a.csv", "id,messages\n1,", "[" * 10, "line 2: a cell holds JSON that is nested too deeply"),
        ("a.csv", "request,response\n", "[" * 10, "line 2: a cell holds JSON that is nested too deeply"),
        ("a.jsonl", '{"text": ', "[" * 10, "nested too deeply"),
        ("a.json", '[{"text": ', "[" * 10, "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_huge_or_deep_row_is_refused_within_a_cap_on_memory_and_time(tmp_path, name, start, filler, cause):
    with (path := tmp_path / name).open("w") as file:
        file.write(start + (filler or "") * 40_000)
        if not filler:
            file.truncate(4 * 2**30)  # a sparse file, with no line's end

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    code = "import sys, pathlib, detectors.datasets.rows as rows; list(rows.read_rows(pathlib.Path(sys.argv[1])))"
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, preexec_fn=cap)
    path.unlink()
    assert done.stderr.splitlines()[-1].startswith("detectors.errors.InputError")
    assert cause in done.stderr.splitlines()[-1]
