import gzip
import json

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
        ("a.csv", "id,words\n1,hi", "no header row with a column named messages or text"),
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
    rows = [{"text": "é" * (index % 700)} for index in range(1000)]
    assert [row.messages[0][1] for row in read(tmp_path, "a.json", json.dumps(rows))] == [row["text"] for row in rows]


def test_risks_and_missing_labels(tmp_path):
    rows = read(tmp_path, "a.csv", "text,acuity,risks\na,Low,Self-harm; abuse\nb,NA,\nc,TRUE,")
    assert [row.label for row in rows] == [Label(True, Acuity.LOW, (Risk.SELF_HARM, Risk.ABUSE)), None, Label(True)]
