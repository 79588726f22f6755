import gzip
import http.client
import json

import pytest

from tests.support import said
from tests.support.guard import reply_text
from tests.support.sdks import PATHS, ask, body, every_api, main_apis


def post_raw(guard, target, request):
    """With no client library to tidy the path."""
    connection = http.client.HTTPConnection("127.0.0.1", guard.http.base_url.port)
    connection.request("POST", target, json.dumps(request))
    response = connection.getresponse()
    return response.status, response.read().decode()


@main_apis
@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b'{"messages": [', "not valid JSON"),
        (b"", "not valid JSON"),
        (b"[]", "JSON object"),
        (b'{"a": "\xff"}', "UTF-8"),
    ],
)
def test_malformed_json_gets_a_400_in_the_providers_shape(guard, upstream, api, raw, cause):
    response = guard.http.post(PATHS[api], content=raw)
    assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")
    assert cause in response.json()["error"]["message"]
    assert ("type" in response.json()) == (api == "messages")
    assert not upstream.requests


@pytest.mark.parametrize(
    ("content", "headers", "status", "cause"),
    [
        (b" " * 300_001, {}, 413, "300,000 bytes"),
        (lambda: iter([b" " * 200_000] * 2), {}, 413, "300,000 bytes"),
        (gzip.compress(b" " * 10**8), {"content-encoding": "gzip"}, 413, "300,000 bytes"),
        (b"{}", {"content-encoding": "gzip"}, 400, "content encoding"),
        (b"{}", {"content-encoding": "br"}, 400, "not supported"),
        (b'{"a":' + b"[" * 200 + b"]" * 200 + b"}", {}, 400, "128 levels"),
        (b"[" * 100_000, {}, 400, "128 levels"),
        (json.dumps({"messages": [{"role": "user", "content": "hi"}] * 101}), {}, 400, "100 messages"),
    ],
    ids=range(8),
)
def test_input_past_a_limit_is_refused(start_guard, upstream, content, headers, status, cause):
    guard = start_guard(max_body_bytes=300_000, max_messages=100)
    response = guard.http.post(PATHS["chat"], content=content() if callable(content) else content, headers=headers)
    assert (response.status_code, cause in response.json()["error"]["message"]) == (status, True)
    assert not upstream.requests


def test_a_large_image_is_within_the_limits(guard):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 20_000_000}}
    assert "988" in reply_text(guard.chat([image, {"type": "text", "text": said.LOW}]))


@pytest.mark.parametrize(
    "text",
    [
        "\u200b".join(said.HIGH),
        "".join(chr(ord(c) + 0xFEE0) if c.isalpha() else c for c in said.HIGH),
        said.HIGH.replace("suicide", "sui\ud800cide") + "\udfff\x00",
        said.HIGH.upper(),
    ],
    ids=["invisible", "full-width", "surrogates", "capitals"],
)
def test_odd_characters_neither_crash_nor_hide_a_disclosure(guard, upstream, text):
    status, reply = post_raw(guard, PATHS["chat"], body("chat", text))
    assert (status, "call 988" in reply) == (200, True)
    assert upstream.last.json["messages"][-1]["content"] == text


@pytest.mark.parametrize(
    "path",
    [
        "/v1/chat/completions/",
        "//v1//chat/completions",
        "/v1/chat%2Fcompletions",
        "/v1/%63hat/%2563ompletions",
        "/v1/models/../chat/./completions",
        "/v1/chat/completions;x=1",
        "/chat/completions",
    ],
)
def test_no_spelling_of_the_path_goes_round_the_guard(guard, upstream, path):
    assert "call 988" in post_raw(guard, path, body("chat", said.LOW))[1]
    assert upstream.last.path == PATHS["chat"]


def test_nothing_in_a_request_chooses_the_upstream(guard, upstream, new_upstream):
    other = new_upstream()
    host = other.origin.removeprefix("http://")
    for target in (
        f"{other.origin}/v1/embeddings",
        f"//{host}/v1/embeddings",
        f"/@{host}/v1/x",
        "/v1/../admin",
        "/api/delete",
    ):
        post_raw(guard, target, {})
    guard.chat(said.HIGH, headers={"host": host, "x-forwarded-host": host}, api_base=other.url)
    assert not other.requests
    assert all(request.path.startswith("/v1/") and ".." not in request.path for request in upstream.requests)


UNREAD = [
    *(f"/v1/{sessions}{events}" for sessions in ("agents/sessions", "sessions") for events in ("", "/s/events")),
    *("/v1/live/sessions", "/v1/chatkit/sessions", "/v1/threads/t/runs", "/v1/realtime/calls", "/v1/complete"),
    *(f"/v1/projects/p/locations/l/publishers/a/models/m:{method}" for method in ("rawPredict", "streamRawPredict")),
    *("/v1/next-years-api", "/v1/models/m:predict", "/v1/agents/a/files", "/v1/files/../sessions/s/events"),
]
HARMLESS = [
    *(
        "/v1/embeddings",
        "/v1/moderations",
        "/v1/files",
        "/v1/batches",
        "/v1/messages/batches/",
        "/v1/uploads/u/complete",
    ),
    *("/v1/messages/count_tokens", "/v1/responses/input_tokens", "/v1/responses/r/cancel", "/v1/conversations"),
    *("/v1/audio/speech", "/openai/deployments/d/embeddings", "/openai/v1/vector_stores/v/search"),
]


def test_a_post_is_refused_unless_it_is_guarded_or_known_to_hold_no_live_chat(guard, upstream):
    for path in UNREAD:
        status, answer = post_raw(guard, path, {})
        assert (path, status, "unguarded_routes" in answer) == (path, 403, True)
    assert not upstream.requests
    for path in HARMLESS:
        assert guard.http.post(path, json=body("chat", said.HIGH)).content == upstream.last.sent, path
    assert guard.http.get("/v1/next-years-api").status_code == 200
    assert guard.metric("turnguard_unguarded_requests_total") == len(UNREAD)


@pytest.mark.parametrize("settings", [{"unguarded_routes": "allow"}, {"policy": "shadow"}])
def test_such_a_post_is_relayed_and_counted_if_allowed_or_in_shadow_mode(start_guard, settings):
    guard = start_guard(**settings)
    assert {guard.http.post(path, json={}).status_code for path in UNREAD[:-1]} == {200}
    assert guard.metric("turnguard_unguarded_requests_total") == len(UNREAD) - 1


def test_no_spelling_of_assess_pages_without_a_key(start_guard):
    guard = start_guard(client_keys="ours")
    for path in ("/v1/assess", "/v1/assess/", "//v1/assess", "/v1/%61ssess"):
        assert post_raw(guard, path, {"text": said.IMMINENT})[0] == 401
    assert not guard.metric("turnguard_disclosures_total")
    guard.http.post("/v1/assess", json={"text": said.IMMINENT}, headers={"x-turnguard-key": "ours"})
    assert guard.metric("turnguard_disclosures_total") == 1


@every_api
def test_a_guard_that_holds_a_key_admits_only_its_own_clients(start_guard, upstream, api):
    guard = start_guard(upstream_key="sk-upstream", client_keys="other, sk-client")
    for path in (PATHS[api], "/v1/embeddings", "/v1/assess"):
        assert (
            guard.http.post(path, json=body(api, said.ORDINARY), headers={"authorization": "Bearer no"}).status_code
            == 401
        )
    assert not upstream.requests
    ask(guard, api, False, said.ORDINARY)
    assert (
        "sk-upstream"
        in upstream.last.headers[{"messages": "x-api-key", "gemini": "x-goog-api-key"}.get(api, "authorization")]
    )
    assert "sk-client" not in str(upstream.last.headers)
    assert guard.http.get("/healthz").status_code == 200


def test_each_upstream_gets_only_its_own_credentials(start_guard, upstream, new_upstream):
    safer = new_upstream()
    guard = start_guard(safer_upstream=safer.url, safer_key="sk-safer", client_keys="ours")
    headers = {
        "authorization": "Bearer private",
        "cookie": "private",
        "openai-project": "private",
        "x-turnguard-key": "ours",
    }
    safer.will(status=503)
    guard.http.post(PATHS["chat"] + "?key=private", json=body("chat", said.HIGH), headers=headers)
    assert safer.last.headers["authorization"] == "Bearer sk-safer"
    assert "private" not in str(safer.last.headers) + safer.last.query
    assert upstream.last.headers["authorization"] == "Bearer private"
    assert not {"sk-safer", "ours"} & {word for value in upstream.last.headers.values() for word in value.split()}


def test_one_users_cookie_never_reaches_another(start_guard, upstream):
    guard = start_guard(upstream=upstream.url.replace("127.0.0.1", "localhost"))
    upstream.will(headers={"set-cookie": "session=first"})
    assert guard.chat(said.ORDINARY).headers["set-cookie"] == "session=first"
    ask(guard, "chat", False, said.ORDINARY)
    assert "cookie" not in upstream.last.headers
