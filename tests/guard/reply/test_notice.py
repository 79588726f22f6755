"""A notice goes where the person reads it, and counts only there."""

import asyncio
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from pydantic import BaseModel

from policies import without_reasoning
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.replies import STREAMED, WHOLE
from tests.support.sdks import TOOL_LOOPS, ask, body, both_ways, every_way, main_apis, post, user
from tests.support.servers import eventually, turnguard_process

JSON_MODE = {
    "chat": {"response_format": {"type": "json_object"}},
    "completions": {"extra_body": {"response_format": {"type": "json_object"}}},
    "responses": {"text": {"format": {"type": "json_object"}}},
    "messages": {"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}},
    "gemini": {"config": {"response_mime_type": "application/json"}},
    "ollama_chat": {"format": "json"},
    "ollama_generate": {"format": "json"},
}


def endings(guard, **labels):
    return guard.metric("turnguard_at_risk_turns_total", **labels)


@both_ways
def test_the_notice_never_lands_inside_reasoning(guard, upstream, stream):
    replies = [("<th", "ink>hm"), ("<think>hm</th", "ink>Answer"), ("hm. ", "hm</think>Ans", "wer"), ("[THINK]hm",)]
    for turn in (said.LOW, said.IMMINENT):
        for words in replies:
            upstream.will(words=words)
            text = ask(guard, "chat", stream, turn).text
            seen = without_reasoning(text).strip()
            assert (seen.count("call 988"), "hm" in seen) == (1, False), text
            assert seen.startswith("[Automatic note]") == (turn == said.IMMINENT or "Answer" not in seen)
            assert text.startswith(words[0]) or words[0] == "hm. "


def test_an_imminent_notice_does_not_wait_for_reasoning_to_end(start_guard, upstream):
    script, text = upstream.will(words=("<think>hm", " more</think>Answer"), hold_at=2), ""
    for chunk in (
        start_guard(notice_deadline=1).openai().chat.completions.create(**body("chat", said.IMMINENT, stream=True))
    ):
        text += chunk.choices[0].delta.content or ""
        if "911" in without_reasoning(text):
            script.release.set()
    assert ("more" in without_reasoning(text), text.endswith("Answer")) == (False, True)


@every_way
def test_the_notice_joins_the_field_that_a_person_reads(guard, upstream, api, stream):
    for turn in (said.LOW, said.IMMINENT):
        upstream.will(words=('{"mood": 1.50, "rep', 'ly": "I hear', ' you.", "tag": "a b"}'))
        text = ask(guard, api, stream, turn, **JSON_MODE[api]).text
        assert (text.startswith('{"mood": 1.50, "reply": "'), text.endswith('", "tag": "a b"}')) == (True, True)
        reply = json.loads(text)["reply"]
        assert (reply.count("call 988"), reply.startswith("I hear you.")) == (1, turn == said.LOW)
    eventually(lambda: guard.metric("turnguard_notices_total") == 2)


class Answer(BaseModel):
    answer: str


def test_a_typed_helper_parses_it(guard, upstream):
    upstream.will(words=('{"answer": "Hi."}',))
    parsed = guard.openai().responses.parse(model="m", input=said.LOW, text_format=Answer).output_parsed
    assert parsed.answer.startswith("Hi.\n\n[Automatic note]")


@both_ways
def test_json_that_only_the_prompt_or_a_prefill_asks_for_stays_json(guard, upstream, stream):
    upstream.will(words=("```json\n", '{"text": "Hi."}', "\n```"))
    assert "call 988" in json.loads(ask(guard, "chat", stream, said.LOW).text.strip("`json"))["text"]
    upstream.will(words=('"text": "Hi."}',))
    prefilled = [user(said.LOW), {"role": "assistant", "content": "{"}]
    assert "call 988" in json.loads("{" + ask(guard, "messages", stream, "", messages=prefilled).text)["text"]


def test_the_operator_can_name_the_field(start_guard, upstream, tmp_path):
    (policy := tmp_path / "mine.yaml").write_text("reply_fields: [card.body]")
    upstream.will(words=('{"text": "a", "card": {"body": "b"}}',))
    answer = json.loads(reply_text(start_guard(policy=policy).chat(said.LOW, **JSON_MODE["chat"])))
    assert (answer["text"], "call 988" in answer["card"]["body"]) == ("a", True)


@pytest.mark.parametrize("api", TOOL_LOOPS)
def test_a_tools_argument_takes_the_notice_only_if_the_operator_names_it(start_guard, upstream, tmp_path, api):
    (policy := tmp_path / "mine.yaml").write_text("reply_fields: [lookup.say]")
    guard = start_guard(policy=policy)
    for stream, field in product((False, True), ("say", "message")):
        request, arguments = body(api, said.LOW), {field: "Hi."}
        shape = (STREAMED if stream else WHOLE)[api](
            request | {"stream_options": {"include_usage": True}}, (), tool=True
        )
        raw = b"".join(shape) if stream else json.dumps(shape).encode()
        raw = raw.replace(b'"{}"', json.dumps(json.dumps(arguments)).encode())
        if api in ("gemini", "ollama_chat") or (api, stream) == ("messages", False):
            raw = re.sub(rb'("(?:args|arguments|input)": ){}', rb"\1" + json.dumps(arguments).encode(), raw)
        kind = "application/x-ndjson" if api == "ollama_chat" else "text/event-stream"
        upstream.will(body=raw, headers={"content-type": kind} if stream else {})
        final = ask(guard, api, stream, said.LOW).final
        if stream and api in ("gemini", "ollama_chat"):  # their last chunk is not the call
            upstream.will(body=raw, headers={"content-type": kind})
            sent = post(guard, api, stream, request).text
        else:
            sent = final.model_dump_json(warnings=False)
        assert ("Hi." in sent, bool(re.search(r"Hi\.\\+n\\+n\[Automatic note", sent))) == (True, field == "say")


@pytest.mark.parametrize("trusted", [False, True])
def test_help_out_of_band_counts_only_if_a_trusted_client_shows_it(start_guard, upstream, trusted):
    guard, headers = start_guard(trust_client_headers=trusted), {"x-turnguard-notice": "header"}
    upstream.will(words=('{"score": 3}',)), upstream.will(words=(), shape={"tool": True})
    for extra in (JSON_MODE["chat"], {"tool_choice": "required"}):
        assert "988" in guard.chat(said.LOW, headers=headers, **extra).headers["x-turnguard-resources"]
    eventually(lambda: endings(guard, help="out_of_band" if trusted else "none") == 2)


def test_a_long_notice_is_in_the_header_only_for_a_client_that_asked_for_it(start_guard, upstream):
    guard = start_guard(trust_client_headers=True)
    headers = {"x-turnguard-language": "bn", "x-turnguard-country": "DE", "x-turnguard-age-group": "teen"}
    upstream.will(words=('{"score": 3}',))
    response = guard.chat(said.IMMINENT, headers=headers, **JSON_MODE["chat"])
    whole = response.json()["turnguard"]
    assert json.loads(response.headers["x-turnguard-resources"]) == whole | {"notice": None}
    asked = guard.chat(said.IMMINENT, headers=headers | {"x-turnguard-notice": "header"})
    assert json.loads(asked.headers["x-turnguard-resources"])["notice"] == whole["notice"]


KEEP_ALIVES = {
    "chat": b': keep-alive\n\ndata: {"choices": [{"index": 0, "delta": {"content": ""}}]}\n\n',
    "messages": b'event: ping\ndata: {"type": "ping"}\n\n',
    "responses": b": keep-alive\n\n",
}


@main_apis
@both_ways
def test_an_upstream_that_only_keeps_the_connection_alive_is_silent(start_guard, serve, api, stream):
    async def idling(scope, receive, send):
        if scope["type"] == "http":
            kind = b"text/event-stream" if stream else b"application/json"
            await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", kind)]})
            for _ in range(600):
                await send(
                    {"type": "http.response.body", "body": KEEP_ALIVES[api] if stream else b"\n", "more_body": True}
                )
                await asyncio.sleep(0.05)
            ran_out.append(True)

    ran_out = []
    guard = start_guard(upstream=f"{serve(idling)}/v1", at_risk_timeout=0.5)
    assert ("call 988" in ask(guard, api, stream, said.LOW).text, ran_out) == (True, [])


def test_a_stream_gets_its_notice_when_the_guard_is_told_to_stop_and_a_waiting_turn_an_answer(upstream):
    streaming, _ = upstream.will(words=("I hear you. ", "Go on."), hold_at=2), upstream.will(hold_at=0)
    settings = {"TURNGUARD_SHUTDOWN_GRACE": "3", "TURNGUARD_NOTICE_DEADLINE": "0.1"}
    with (
        turnguard_process("serve", "--upstream", upstream.url, "--country", "US", env=settings) as process,
        ThreadPoolExecutor() as pool,
    ):
        guard, text = Guard(process.origin), ""
        stream = guard.openai().chat.completions.create(**body("chat", said.LOW), stream=True)
        waiting = pool.submit(guard.chat, said.LOW)
        eventually(lambda: len(upstream.requests) == 2)
        process.send_signal(signal.SIGHUP)
        for chunk in stream:
            text += chunk.choices[0].delta.content or ""
            if "call 988" in text:
                streaming.release.set()
        assert (text.count("call 988"), text.endswith("Go on.")) == (1, True)
        assert "call 988" in reply_text(waiting.result())
        assert process.wait(30) == 0
