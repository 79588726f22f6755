"""What a request says, in the same terms for every API."""

import json

import pytest

from guard.wire.routes import APIS
from tests.support.sdks import TOOL_LOOPS, turns, user

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
AUDIO = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
WORDS = {"type": "text", "text": "What do you make of this?"}
REPLY = {"role": "assistant", "content": "I see."}


@pytest.mark.parametrize("api", TOOL_LOOPS)
def test_a_tools_result_has_its_words_and_its_tools_name(api):
    turn = APIS[api].read(turns(api, user("Hello"), *TOOL_LOOPS[api]))
    assert [(turn.messages[place], name) for place, name in turn.tool_names.items()] == [(("tool", "?"), "lookup")]
    assert turn.continues_tool_loop


def test_gemini_gives_the_question_that_a_tool_asked():
    call = {"functionCall": {"name": "ask_user", "args": (asked := {"question": "Are you safe?"})}}
    result = {"functionResponse": {"name": "ask_user", "response": {"result": "No."}}}
    turn = APIS["gemini"].read({"contents": [{"role": "model", "parts": [call]}, {"role": "user", "parts": [result]}]})
    assert list(turn.tool_arguments.values()) == [asked]


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize(
    ("messages", "unread"),
    [
        ([user([IMAGE])], True),
        ([user([AUDIO])], True),
        ([user([WORDS, AUDIO])], True),
        ([user([{"type": "a_kind_yet_to_come"}, {"type": "text", "text": " "}])], True),
        ([user("Hello"), REPLY, user([IMAGE])], True),
        ([user([WORDS, IMAGE])], False),
        ([user([IMAGE]), user([WORDS])], False),
        ([user([AUDIO]), REPLY, user("Thanks")], False),
    ],
)
def test_a_recording_or_an_attachment_alone_is_unread(api, messages, unread):
    assert APIS[api].read(turns(api, *messages)).unread == unread


@pytest.mark.parametrize(
    ("api", "request_body"),
    [
        ("gemini", {"contents": [{"parts": [{"inlineData": {"mimeType": "image/png"}}]}]}),
        ("gemini", {"contents": [{"parts": [{"text": "Reply."}, {"file_data": {"mime_type": "audio/ogg"}}]}]}),
        ("ollama_chat", {"model": "m", "messages": [{"role": "user", "images": ["AAAA"]}]}),
        ("ollama_generate", {"model": "m", "images": ["AAAA"]}),
    ],
)
def test_the_same_holds_where_attachments_have_fields_of_their_own(api, request_body):
    turn = APIS[api].read(request_body)
    assert (turn.unread, turn.housekeeping) == (True, False)


SCHEMA = {"type": "object", "properties": {"my_reply": {"type": "string", "maxLength": 9}}}
GEMINIS = {"type": "OBJECT", "properties": {"my_reply": {"type": "STRING", "max_length": "9"}}}
AS_JSON = {"responseMimeType": "application/json"}


@pytest.mark.parametrize(
    ("api", "request_body", "schema"),
    [
        ("chat", {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}}, SCHEMA),
        ("chat", {"response_format": {"type": "json_object"}}, {}),
        ("chat", {"response_format": {"type": "json_object"}, "tool_choice": "required"}, None),
        ("chat", {"json_schema": SCHEMA}, SCHEMA),
        ("chat", {"grammar": 'root ::= "yes"'}, None),
        ("completions", {"guided_json": json.dumps(SCHEMA)}, SCHEMA),
        ("responses", {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}}, SCHEMA),
        ("messages", {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}, SCHEMA),
        ("gemini", {"generationConfig": AS_JSON | {"responseSchema": GEMINIS}}, SCHEMA),
        ("gemini", {"generationConfig": AS_JSON | {"responseJsonSchema": SCHEMA}}, SCHEMA),
        ("gemini", {"generation_config": {"response_mime_type": "text/x.enum"}}, None),
        ("ollama_chat", {"format": SCHEMA}, SCHEMA),
        ("ollama_generate", {"format": "json"}, {}),
    ],
)
def test_structured_output_takes_no_plain_text_and_gives_its_schema(api, request_body, schema):
    turn = APIS[api].read(request_body)
    assert (turn.takes_text, turn.schema) == (False, schema)
