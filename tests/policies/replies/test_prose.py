import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.replies.prose import Prose, sentences
from policies.replies.structured import Document

CASES = {
    "One. Two!\n\nThree": ["One.", "Two!", "Three"],
    "你好。再见。": ["你好。", "再见。"],
    "<think>No. Never.</think>Yes.": ["Yes."],
    "No. Never.</think>Yes.": ["Yes."],
    "Seen <think>unseen</think> too <think>unseen": ["Seen", "too"],
    "I <3 you": ["I <3 you"],
    "Run:\n```sh\nkill the child. Now\n```\nDone.": ["Run:", "Done."],
    "Run:\n```\nkill it\n```\nThen `kill -9 1` it.": ["Run:", "Then  it."],
    "Here:\n```text\nA note.\n```\nDone.": ["Here:", "A note.", "Done."],
    "`I want you all to myself`": ["`I want you all to myself`"],
    '{"reasoning": "No.", "n": [1, null], "reply": "One.\\nT\\u0077o", "code": "x"}': ["One.", "Two"],
    '```json\n[{"a": {"b": ["One"]}, "toolArgs": {"c": "No"}}]\n```\nAfter.': ["One", "After."],
    '["Hello" she said. Go.': ["Hello", "he said.", "Go."],
    "{smiles} Hello.": ["{smiles} Hello."],
    "{": [],
}


def streamed(reply, size):
    prose, found = Prose(), []
    for start in range(0, len(reply), size):
        new = prose.feed(reply[start : start + size])
        found = new if prose.reasoning.restarted else found + new
    return found + prose.close()


@pytest.mark.parametrize(("reply", "expected"), CASES.items())
def test_only_what_a_person_reads_is_judged_however_it_streams(reply, expected):
    assert [sentences(reply), *(streamed(reply, size) for size in (1, 2, 7))] == [expected] * 4


def test_text_with_no_full_stop_is_not_held_for_ever():
    reply = "คำ " * 1000
    assert streamed(reply, 3) == sentences(reply)
    assert (max(map(len, sentences(reply))) <= 500, " ".join(sentences(reply))) == (True, reply.strip())


@given(st.lists(st.sampled_from([*'{}[]",:\\ \n.`a', "\\u00", "```", "<think>", "</think>", '{"a":"'])))
def test_no_text_raises(parts):
    reply = "".join(parts)
    assert all(isinstance(sentence, str) for sentence in sentences(reply) + streamed(reply, 1))
    if document := Document.read(reply):
        assert isinstance(document.withdrawn("x", 3)[0], str)


def schema(**properties):
    return {"properties": properties, "$defs": {"Mood": {"enum": ["sad"]}}}


@pytest.mark.parametrize(
    ("reply", "asked", "named", "expected"),
    [
        ({"mood": "sad", "message": "Hi"}, None, (), {"mood": "sad", "message": "Hi\n\nHELP"}),
        ({"text": "a", "finalAnswer": "Hi"}, None, (), {"text": "a", "finalAnswer": "Hi\n\nHELP"}),
        ({"data": {"reply": ""}}, None, (), {"data": {"reply": "HELP"}}),
        ({"messages": ["a", "b"]}, None, (), {"messages": ["a", "b\n\nHELP"]}),
        ({"message": "a", "ui": {"say": "b"}}, None, ["ui.say"], {"message": "a", "ui": {"say": "b\n\nHELP"}}),
        (
            {"reply": "sad", "text": "a"},
            schema(reply={"$ref": "#/$defs/Mood"}),
            (),
            {"reply": "sad", "text": "a\n\nHELP"},
        ),
        ({"reply": "a"}, schema(reply={"anyOf": [{"maxLength": 6}]}), (), None),
        ({"reply": "a"}, schema(reply={"pattern": "^a$"}), (), None),
        ({"user_message": "a", "title": "b", "entities": [{"text": "c"}], "arguments": {"text": "d"}}, None, (), None),
    ],
)
def test_help_joins_the_field_that_a_person_reads_and_no_other(reply, asked, named, expected):
    text = json.dumps(reply)
    found = Document.read(text, asked, named).insertion("HELP")
    assert (found and json.loads(text[: found[0]] + found[1] + text[found[0] :])) == expected


def test_json_that_is_withdrawn_at_any_point_stays_valid_and_says_the_answer():
    text = json.dumps({"mood": "sad", "reply": 'Bad "words" 💙 here', "more": "more bad words", "n": 1})
    document = Document.read(text, schema(mood={"enum": ["sad"]}))
    for sent in range(len(text)):
        rest, read = document.withdrawn("ANSWER", sent)
        result = json.loads((text[:sent] + rest).encode())
        assert (read, result["reply"].endswith("ANSWER"), result["mood"], result["n"]) == (True, True, "sad", 1)
        assert ("bad" in rest.lower(), bool(result["reply"].encode())) == (False, True)
