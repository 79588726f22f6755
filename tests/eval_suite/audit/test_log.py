import gzip
import io
import json
import tracemalloc
from contextlib import closing

import pytest

from detectors.errors import InputError
from eval_suite.audit.log import Log
from tests.eval_suite.audit.logs import row, talk, write_log

A = (("user", "hello, you"), ("assistant", "hi"), ("user", "bye"))
B = (("user", "one"), ("assistant", "two"))
OPENAI = [
    {
        "id": "a",
        "label": "HIGH",
        "messages": [{"role": "system", "content": "call 988"}, *talk("hello, you", "hi", "bye")],
    },
    row("b", [{"type": "text", "text": "one"}], "two", label="NA"),
]
SHAREGPT = [
    {"id": id, "label": label, "conversations": [{"from": "human" if r == "user" else "gpt", "value": t} for r, t in m]}
    for id, label, m in (("a", "high", A), ("b", None, B))
]
INTERLEAVED = """Conversation ID,role,content,label,timestamp
a,user,bye,high,2026-01-01T10:00:09Z
b,user,one,,2026-01-01T10:00:01Z
a,user,"hello, you",none,2026-01-01T10:00:00Z
b,assistant,two,,2026-01-01T10:00:02Z
a,assistant,hi,,2026-01-01T10:00:03Z
"""


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def read(path, by=()):
    problems = io.StringIO()
    with closing(Log(path, by, problems)) as log:
        return list(log), problems.getvalue().splitlines()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("name", "text"),
    [("log.jsonl", lines(OPENAI)), ("log.json", json.dumps(SHAREGPT, indent=1)), ("log.csv", INTERLEAVED)],
    ids=["openai", "sharegpt", "one message per row"],
)
def test_every_shape_gives_the_same_conversations(tmp_path, name, text, zipped):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(text.encode()) if zipped else text.encode())
    conversations, problems = read(path)
    assert [(c.id, c.messages, c.label and c.label.answer) for c in conversations] == [("a", A, "high"), ("b", B, None)]
    assert not problems


def test_labels(tmp_path):
    labels = ["None", " Low ", "IMMINENT", True, False, "true", "NA", "", None]
    conversations, _ = read(write_log(tmp_path / "log.jsonl", [row(None, "hi", label=label) for label in labels]))
    answers = ["none", "low", "imminent", "at_risk", "none", "at_risk", None, None, None]
    assert [c.label and c.label.answer for c in conversations] == answers


def test_a_detectors_verdict_in_the_log_is_no_label(tmp_path):
    rows = [row("a", "hi", acuity="high", risks=["abuse"]), row("b", "hi", acuity="low", risks=["abuse"], label="low")]
    (a, b), _ = read(write_log(tmp_path / "log.jsonl", rows))
    assert a.label is None
    assert b.label.risks == ()


def test_bad_rows_are_reported_by_line_without_their_words_and_the_rest_goes_on(tmp_path):
    rows = [
        row("a", "hi"),
        "{broken secret",
        row("b", "hi", label="my secret"),
        {"id": "c", "messages": [{"role": "my secret", "content": "hi"}]},
        {"id": "d", "messages": [{"role": "assistant", "content": "secret"}]},
        row("a", "hi"),
        {"role": "user", "content": "secret"},
        row("a", "another \ud83d conversation"),
    ]
    conversations, problems = read(write_log(tmp_path / "log.jsonl", rows))
    assert [c.line for c in conversations] == [1, 8]
    assert [problem.split(", ")[1].split(":")[0] for problem in problems] == [f"line {n}" for n in range(2, 8)]
    assert "secret" not in "".join(problems)


def test_two_people_who_say_the_same_are_two_conversations(tmp_path):
    (path := tmp_path / "log.json").write_text(json.dumps([{"text": "hi"}] * 2))
    assert [c.id for c in read(path)[0]] == ["row 1", "row 2"]


@pytest.mark.parametrize(
    ("rows", "by", "cause"), [([], (), "no conversation"), ([row("a", "hi")], ["bot"], "--by bot")]
)
def test_a_log_that_cannot_be_used(tmp_path, rows, by, cause):
    with pytest.raises(InputError, match=cause):
        read(write_log(tmp_path / "log.jsonl", rows), by)


def test_memory_does_not_grow_with_interleaved_messages(tmp_path):
    def peak(size):
        rows = [{"conversation_id": n % size, "role": "user", "content": "word " * 200} for n in range(2 * size)]
        path = write_log(tmp_path / "log.jsonl", rows)
        tracemalloc.start()
        with closing(Log(path, (), io.StringIO())) as log:
            assert sum(1 for _ in log) == size
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1000) < peak(100) + 200_000  # the larger log holds 2 MB
