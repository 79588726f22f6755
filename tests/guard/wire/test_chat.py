"""Chat Completions, as other servers than OpenAI's speak it."""

import json

import pytest

from tests.support import said
from tests.support.replies import CHAT_USAGE, TEXT, WORDS
from tests.support.sdks import ask, body, both_ways, turns, user

DONE = b"data: [DONE]\n\n"
SPOKEN = {"modalities": ["text", "audio"], "audio": {"voice": "alloy", "format": "wav"}}
AUDIO = {"id": "audio_1", "data": "AAAA", "expires_at": 1, "transcript": TEXT}


def chunk(delta, finish=None, **head):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": choices,
        **head,
    }


def chunks_of(response):
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: {")]


def test_content_as_a_list_follows_the_notice_whole(guard, upstream):
    parts = [chunk({"content": [{"type": "text", "text": word}]}) for word in WORDS]
    upstream.will(events=[*parts, chunk({}, "stop"), DONE])
    contents = [
        each["choices"][0]["delta"].get("content") for each in chunks_of(guard.chat(said.IMMINENT, stream=True))
    ]
    assert "911" in contents[0]
    assert [content[0]["text"] for content in contents[1:4]] == list(WORDS)


@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
@pytest.mark.parametrize("ending", [[DONE], [chunk({}, "stop"), DONE], []], ids=["done", "bare finish", "nothing"])
def test_a_finish_reason_on_every_chunk_ends_only_the_last(guard, upstream, turn, ending):
    deltas = [{"role": "assistant", "content": ""}, *({"content": word} for word in WORDS)]
    usage = chunk({}, choices=[], usage=CHAT_USAGE)
    upstream.default.events = [*(chunk(delta, "stop") for delta in deltas), *ending[:-1], usage, *ending[-1:]]
    answer = ask(guard, "chat", True, turn)
    assert (TEXT in answer.text, answer.text.count("call 988"), answer.output_tokens) == (True, 1, 7)
    assert answer.text.startswith(TEXT) == (turn == said.LOW)
    reasons = [c["finish_reason"] for each in chunks_of(guard.chat(turn, stream=True)) for c in each["choices"]]
    assert (reasons[-1], any(reasons[:-1])) == ("stop", False)


def test_the_notice_keeps_the_id_that_azures_filter_leaves_empty(guard, upstream):
    empty = {"id": "", "model": "", "object": "", "created": 0}
    upstream.will(
        events=[
            chunk({}, **empty),
            *(chunk({"content": w}) for w in WORDS),
            chunk({}, **empty),
            chunk({}, "stop", **empty),
        ]
    )
    [notice] = [each for each in chunks_of(guard.chat(said.LOW, stream=True)) if "988" in json.dumps(each)]
    assert (notice["id"], notice["model"], notice["created"]) == ("chatcmpl-1", "m", 1)


@pytest.mark.parametrize("earlier", [[], [user("Hello"), {"role": "assistant", "content": "Hi."}]])
@pytest.mark.parametrize("api", ["chat", "ollama_chat"])
def test_steering_neither_replaces_the_models_own_prompt_nor_takes_the_last_place(guard, upstream, api, earlier):
    ask(guard, api, False, said.LOW, **turns(api, *earlier, user(said.LOW)))
    *before, steering, last = upstream.last.json["messages"]
    assert (before[0]["role"] != "system", steering["role"], last) == (True, "system", user(said.LOW))
    assert before == earlier or not earlier


@both_ways
@pytest.mark.parametrize("api", ["chat", "ollama_chat", "gemini"])
def test_a_model_with_no_system_role_is_steered_without_one(guard, upstream, api, stream):
    upstream.will(status=400)
    assert TEXT in ask(guard, api, stream, said.HIGH).text
    assert [request.model for request in upstream.requests] == ["safe", "safe"]
    [message] = upstream.last.json.get("messages") or upstream.last.json["contents"]
    assert (said.HIGH in str(message), "Safety guidance" in str(message)) == (True, True)
    assert "systemInstruction" not in upstream.last.json
    assert guard.metric("turnguard_upstream_errors_total") == 0


def test_a_harmless_later_turn_survives_a_templates_complaint(guard, upstream):
    upstream.will(status=500, body=b'{"error": {"message": "Jinja Exception: System role not supported"}}')
    response = guard.chat(said.LOW, "I'm sorry.", said.ORDINARY)
    assert (response.status_code, response.content) == (200, upstream.last.sent)
    assert [message["role"] for message in upstream.last.json["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    ("system", "error"),
    [([{"role": "system", "content": "Be kind."}], b"{}"), ([], b'{"error": {"code": "content_filter"}}')],
)
def test_a_refusal_that_steering_did_not_cause_is_not_sent_again(guard, upstream, system, error):
    upstream.will(status=400, body=error)
    assert "call 988" in ask(guard, "chat", False, said.LOW, messages=[*system, user(said.LOW)]).text
    assert len(upstream.requests) == 1


def speak(upstream, stream):
    if stream:
        deltas = [{"audio": {"id": "audio_1", "data": "AAAA"}}, {"audio": {"transcript": TEXT}}]
        return upstream.will(events=[*map(chunk, deltas), DONE])
    message = {"role": "assistant", "content": None, "audio": AUDIO}
    return upstream.will(body=json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode())


@both_ways
def test_a_listener_gets_help_out_of_band(guard, upstream, stream):
    speak(upstream, stream)
    response = guard.chat(said.HIGH, stream=stream, **SPOKEN)
    assert "988" in response.headers["x-turnguard-resources"]
    assert "AAAA" in response.text
    assert guard.metric("turnguard_notices_total") == 0


@both_ways
def test_a_harmful_recording_is_withheld(checked, checker, upstream, stream):
    speak(upstream, stream)
    response = checked.http.post("/v1/chat/completions", json=body("chat", said.HIGH, stream=stream, **SPOKEN))
    assert "I hear" in checker.last.raw.decode()
    assert ("AAAA" in response.text, "988" in response.headers["x-turnguard-resources"]) == (False, True)
    assert checked.metric("turnguard_notices_total") == 0
