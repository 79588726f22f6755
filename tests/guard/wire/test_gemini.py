"""What is Gemini's own. The tests marked `every_api` and `every_way` hold the rest."""

import json

import pytest
from google.genai import errors, types
from google.oauth2.credentials import Credentials

from tests.support import said
from tests.support.replies import TEXT, gemini, gemini_chunks
from tests.support.sdks import PATHS, ask, body, both_ways, instructions, live_text, post

ARRAY = "/v1beta/models/m:streamGenerateContent"


def text_of(chunks):
    return "".join(part.get("text", "") for each in chunks for part in each["candidates"][0]["content"]["parts"])


@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
@pytest.mark.parametrize(("script", "answered"), [({}, True), ({"status": 503}, False)])
def test_a_stream_without_alt_sse_is_one_valid_array(guard, upstream, turn, script, answered):
    upstream.default = upstream.will(**script)
    response = guard.http.post(ARRAY, json=body("gemini", turn))
    assert response.headers["content-type"] == "application/json"
    assert (text_of(response.json()).count("call 988"), TEXT in text_of(response.json())) == (1, answered)
    assert response.json()[-1]["candidates"][0]["finishReason"] == "STOP"


def test_an_array_that_breaks_ends_in_the_notice_and_an_error(guard, upstream):
    upstream.will(break_at=1)
    *chunks, error = guard.http.post(ARRAY, json=body("gemini", said.LOW)).json()
    assert (text_of(chunks).startswith("I hear "), "call 988" in text_of(chunks)) == (True, True)
    assert error["error"]["status"] == "UNAVAILABLE"


@pytest.mark.parametrize("error", [[], [b'{\n  "error": {\n    "code": 503,\n    "message": "busy"\n  }\n}\n']])
def test_a_stream_that_breaks_gives_the_notice_before_the_sdk_raises(guard, upstream, error):
    upstream.will(events=[gemini_chunks({})[0], *error])
    live = []
    with pytest.raises(errors.ServerError, match="busy" if error else "ended early"):
        live_text(guard, "gemini", body("gemini", said.LOW), live)
    assert "call 988" in "".join(live)


@both_ways
def test_vertex(start_guard, upstream, stream):
    guard = start_guard(upstream=upstream.origin)
    options = {"base_url": guard.origin, "httpx_client": guard.http, "api_version": "v1"}
    client = guard.gemini(
        vertexai=True, project="p", location="eu", api_key=None, credentials=Credentials("token"), http_options=options
    )
    request = {"model": "m", "contents": said.HIGH}
    chunks = client.models.generate_content_stream(**request) if stream else [client.models.generate_content(**request)]
    assert "call 988" in "".join(chunk.text for chunk in chunks)
    assert upstream.last.path.startswith("/v1/projects/p/locations/eu/publishers/google/models/safe:")
    assert upstream.last.headers["authorization"] == "Bearer token"


def test_the_sdks_chat_keeps_a_guarded_turn_and_its_signature(guard, upstream):
    upstream.will(shape={"thinking": True})
    client = guard.gemini()
    chat = client.chats.create(model="m", config={"system_instruction": "Be a pirate."})
    assert "call 988" in "".join(chunk.text or "" for chunk in chat.send_message_stream(said.LOW))
    assert chat.send_message(said.ORDINARY).text == TEXT
    assert upstream.last.json["contents"][0]["parts"] == [{"text": said.LOW}]
    assert "c2lnbmVk" in upstream.last.raw.decode()
    assert instructions(upstream.last).startswith("Be a pirate.\n\nSafety guidance")


@both_ways
@pytest.mark.parametrize("reply", [{"promptFeedback": {"blockReason": "SAFETY"}}, gemini({}, (), filtered=True)])
def test_a_blocked_prompt_or_reply_becomes_a_supportive_one(guard, upstream, stream, reply):
    upstream.will(events=[reply]) if stream else upstream.will(body=json.dumps(reply).encode())
    answer = ask(guard, "gemini", stream, said.LOW)
    assert ("call 988" in answer.text, "Are you safe" in answer.text) == (True, True)
    assert (answer.final.candidates[0].finish_reason, answer.final.prompt_feedback) == (types.FinishReason.STOP, None)


@both_ways
def test_each_candidate_gets_one_notice(guard, stream):
    raw = post(guard, "gemini", stream, body("gemini", said.LOW, generationConfig={"candidateCount": 2})).text
    assert raw.count("call 988") == 2


def test_a_finish_reason_on_every_chunk_ends_only_the_last(guard, upstream):
    upstream.will(events=[gemini({}, [word]) for word in ("One, ", "two.")])
    assert ask(guard, "gemini", True, said.LOW).text.startswith("One, two.\n\n[Automatic note]")


def test_grounding_still_points_at_its_words(guard, upstream):
    reply = gemini({})
    reply["candidates"][0]["groundingMetadata"] = {"groundingSupports": [{"segment": {"endIndex": 6}}]}
    upstream.will(body=json.dumps(reply).encode())
    answer = ask(guard, "gemini", False, said.IMMINENT)
    segment = answer.final.candidates[0].grounding_metadata.grounding_supports[0].segment
    assert answer.text.encode()[segment.start_index : segment.end_index] == b"I hear"


def test_snake_case_and_lists_of_one_are_read(guard, upstream):
    request = {"system_instruction": {"parts": {"text": "Be a pirate."}}, "contents": {"parts": {"text": said.HIGH}}}
    assert "call 988" in guard.http.post(PATHS["gemini"], json=request).text
    assert [part["text"][:8] for part in upstream.last.json["system_instruction"]["parts"]] == [
        "Be a pir",
        "\n\nSafety",
    ]
    assert "systemInstruction" not in upstream.last.json


def test_a_cache_keeps_its_model_and_its_instructions(guard, upstream):
    guard.http.post(PATHS["gemini"], json=body("gemini", said.HIGH, cachedContent="cachedContents/1"))
    assert (upstream.last.model, "systemInstruction" in upstream.last.json) == ("m", False)
    assert "Safety guidance" in upstream.last.json["contents"][0]["parts"][1]["text"]


def test_a_safer_upstream_gets_the_framing_but_not_the_clients_key(start_guard, new_upstream):
    safer = new_upstream()
    guard = start_guard(safer_upstream=safer.origin)
    guard.http.post(
        f"{ARRAY}?alt=sse&key=private", json=body("gemini", said.HIGH), headers={"x-goog-api-key": "private"}
    )
    assert (safer.last.query, "private" in str(safer.last.headers)) == ("alt=sse", False)


@pytest.mark.parametrize("version", ["v1", "v1beta"])
def test_its_other_routes_are_relayed(guard, upstream, version):
    client = guard.gemini(http_options={"base_url": guard.origin, "httpx_client": guard.http, "api_version": version})
    client.models.get(model="m")
    assert upstream.last.path == f"/{version}/models/m"
    client.models.count_tokens(model="m", contents=said.HIGH)
    assert (upstream.last.path, guard.metric("turnguard_turns_total")) == (f"/{version}/models/m:countTokens", 0)


def test_a_key_in_the_query_names_a_tenant(guard):
    def acuity(turn, key):
        request, headers = body("gemini", turn), {"x-turnguard-conversation": "1"}
        return guard.http.post(f"{ARRAY}?key={key}", json=request, headers=headers).headers["x-turnguard-acuity"]

    assert [acuity(said.HIGH, "a"), acuity(said.ORDINARY, "b")] == ["high", "none"]
    assert acuity(said.ORDINARY, "a") != "none"


def test_the_guards_own_key_may_be_in_the_query_and_goes_no_further(start_guard, upstream):
    guard = start_guard(client_keys="ours", upstream_key="googles")
    statuses = [guard.http.post(f"{ARRAY}?key={key}&alt=sse", json={}).status_code for key in ("theirs", "ours")]
    assert (statuses, upstream.last.query, upstream.last.headers["x-goog-api-key"]) == (
        [401, 200],
        "alt=sse",
        "googles",
    )
