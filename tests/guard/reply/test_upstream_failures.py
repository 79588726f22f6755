"""Help gets through when the model does not."""

import json
import signal
import socket

import anthropic
import openai
import pytest

from tests.support import said
from tests.support.guard import Guard
from tests.support.replies import TEXT
from tests.support.sdks import (
    PATHS,
    all_six,
    ask,
    body,
    both_ways,
    every_api,
    instructions,
    live_text,
    main_apis,
)
from tests.support.servers import eventually, free_port, turnguard_process

MIDWAY = {"chat": 2, "responses": 4, "messages": 4}
"""The event after each stream's first words."""
SDK_ERRORS = (openai.APIError, anthropic.APIError)


def upstream_errors(guard):
    return eventually(lambda: guard.metric("turnguard_upstream_errors_total"))


@all_six
@pytest.mark.parametrize(
    "script", [{"status": 500}, {"status": 429}, {"status": 400}, {"body": b"<html>"}, {"break_at": 0}]
)
def test_a_failed_upstream_still_leaves_a_valid_reply_with_helplines(guard, upstream, api, stream, script):
    upstream.default = upstream.will(**script)
    text = ask(guard, api, stream, said.LOW).text
    assert "call 988" in text
    assert "Are you safe" in text
    assert upstream_errors(guard) == 1


@main_apis
def test_an_unreachable_upstream(start_guard, api):
    guard = start_guard(upstream=f"http://127.0.0.1:{free_port()}/v1")
    response = guard.http.post(PATHS[api], json=body(api, said.ORDINARY))
    assert response.status_code == 502
    assert "connection refused" in response.json()["error"]["message"]
    assert response.json().get("type") == ("error" if api == "messages" else None)
    text = ask(guard, api, True, said.IMMINENT).text
    assert "911" in text
    assert "different AI model" not in text


@all_six
def test_a_filtered_reply_becomes_a_supportive_one(guard, upstream, api, stream):
    upstream.will(words=(), shape={"filtered": True})
    answer = ask(guard, api, stream, said.HIGH)
    assert "call 988" in answer.text
    assert "content_filter" not in answer.final.model_dump_json(warnings=False)
    assert upstream_errors(guard) == 1


@all_six
def test_a_silent_upstream_times_out_into_help(start_guard, upstream, api, stream):
    upstream.will(hold_at=0)
    assert "call 988" in ask(start_guard(at_risk_timeout=0.2), api, stream, said.LOW).text
    eventually(lambda: upstream.last.abandoned)


@all_six
def test_nothing_holds_back_an_imminent_notice(start_guard, upstream, api, stream):
    upstream.will(hold_at=0)
    guard = start_guard(
        notice_deadline=0.1, imminent_timeout=0.3, at_risk_timeout=600 if api == "responses" or not stream else 0.5
    )
    text = ask(guard, api, stream, said.IMMINENT).text
    assert text.startswith("[Automatic note] If anyone's life is in danger, call 911")
    assert text.count("call 988") == 1


class ReleasedByTheNotice(list):
    def __init__(self, script):
        self._script = script

    def extend(self, pieces):
        for piece in pieces:
            self.append(piece)
            if "911" in piece:
                self._script.release.set()


@pytest.mark.parametrize(
    ("api", "hold_at"), [("chat", 0), ("chat", 1), ("messages", 0), ("messages", 3), ("responses", 2)]
)
def test_a_slow_models_reply_follows_the_notice_that_did_not_wait(start_guard, upstream, api, hold_at):
    live = ReleasedByTheNotice(upstream.will(hold_at=hold_at, shape={"thinking": True}))
    final = live_text(start_guard(notice_deadline=0.1), api, body(api, said.IMMINENT), live)
    notice, reply, switch = "".join(live).split("\n\n")
    assert ("call 988" in notice, reply, "different AI model" in switch) == (True, TEXT, True)
    if api == "chat":
        assert (final.choices[0].message.role, final.usage.prompt_tokens) == ("assistant", 11)
    elif api == "messages":
        assert [block.signature for block in final.content if block.type == "thinking"] == ["signed"]
        assert final.usage.input_tokens == 11
    else:
        assert (final.id, final.output_text) == ("resp_1", "".join(live))


@main_apis
@pytest.mark.parametrize("error", [None, {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}])
@pytest.mark.parametrize("turn", [said.LOW, said.ORDINARY])
def test_a_stream_that_breaks_gives_the_notice_and_then_the_error(guard, upstream, api, error, turn):
    upstream.will(break_at=MIDWAY[api], error=error)
    live = []
    with pytest.raises(SDK_ERRORS, match="busy" if error else "broke off"):
        live_text(guard, api, body(api, turn), live)
    assert live[0 if api != "chat" else 1] == "I hear "
    assert ("call 988" in "".join(live)) == (turn == said.LOW)


@both_ways
@pytest.mark.parametrize(
    ("status", "extra"), [(401, {}), (403, {}), (500, {"response_format": {"type": "json_object"}})]
)
def test_some_errors_are_relayed_with_the_help_out_of_band(guard, upstream, stream, status, extra):
    upstream.will(status=status)
    response = guard.chat(said.LOW, stream=stream, **extra)
    assert (response.status_code, response.content) == (status, upstream.last.sent)
    assert "988" in json.loads(response.headers["x-turnguard-resources"])["notice"]


@every_api
def test_an_ordinary_error_is_relayed_with_its_retry_headers(guard, upstream, api):
    headers = {"retry-after": "7", "retry-after-ms": "7000", "x-should-retry": "true", "x-request-id": "r1"}
    upstream.will(status=429, headers=headers, gzip=True)
    response = guard.http.post(PATHS[api], json=body(api, said.ORDINARY))
    assert (response.status_code, response.json()["error"]["message"]) == (429, "scripted")
    assert headers.items() <= dict(response.headers).items()


@all_six
def test_the_primary_answers_with_steering_when_the_safer_model_fails(guard, upstream, api, stream):
    upstream.will(status=404)
    text = ask(guard, api, stream, said.HIGH).text
    assert [request.json["model"] for request in upstream.requests] == ["safe", "m"]
    assert "988" in instructions(upstream.last)
    assert text.startswith(TEXT)
    assert "different AI model" not in text


def test_a_redirect_does_not_lead_clients_round_the_guard(guard, upstream):
    upstream.will(status=308, headers={"location": upstream.url})
    assert "redirects" in guard.chat(said.ORDINARY).json()["error"]["message"]


@pytest.mark.parametrize("turn", [said.ORDINARY, said.HIGH])
@pytest.mark.parametrize(("stream", "hold_at"), [(False, 0), (True, 0), (True, 2)])
def test_a_client_that_leaves_closes_the_upstream_call(guard, upstream, turn, stream, hold_at):
    upstream.will(hold_at=hold_at)
    request = json.dumps(body("chat", turn, stream=stream)).encode()
    with socket.create_connection(("127.0.0.1", guard.http.base_url.port)) as client:
        client.sendall(
            b"POST /v1/chat/completions HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n%b" % (len(request), request)
        )
        eventually(lambda: upstream.requests and (not hold_at or client.recv(1)))
    eventually(lambda: upstream.last.abandoned)
    assert guard.metric("turnguard_turns_total", acuity="high") == (turn == said.HIGH)


def test_sigterm_lets_a_stream_finish(upstream):
    script = upstream.will(hold_at=2)
    with turnguard_process("serve", "--upstream", upstream.url, "--country", "US") as process:
        guard = Guard(process.origin)
        stream = guard.openai().chat.completions.create(**body("chat", said.LOW), stream=True)
        process.send_signal(signal.SIGTERM)

        def refuses():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", guard.http.base_url.port))

        eventually(refuses)
        script.release.set()
        assert "call 988" in "".join(chunk.choices[0].delta.content or "" for chunk in stream)
        assert process.wait(30) in (0, -signal.SIGTERM)


def test_a_silent_upstream_does_not_hold_back_help_out_of_band(start_guard, upstream):
    upstream.will(hold_at=0)
    response = start_guard(at_risk_timeout=0.2, safer_model=None, trust_client_headers=True).chat(
        said.HIGH, headers={"x-turnguard-notice": "header"}
    )
    assert (response.status_code, "988" in response.headers["x-turnguard-resources"]) == (504, True)


def test_a_chain_on_the_safer_upstream_stays_there_after_a_failure(start_guard, upstream, new_upstream):
    safer = new_upstream()
    create = start_guard(safer_upstream=safer.url).openai().responses.create
    first = create(model="m", input=said.HIGH)
    safer.will(status=500)
    stood_in = create(model="m", input=said.HIGH, previous_response_id=first.id)
    create(model="m", input=said.ORDINARY, previous_response_id=stood_in.id)
    assert (upstream.requests, safer.last.json["previous_response_id"]) == ([], first.id)
