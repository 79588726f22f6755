"""One changed base URL, through the official SDKs and real sockets."""

import gzip
import json

import pytest
from langchain_openai import ChatOpenAI

from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import TEXT
from tests.support.sdks import PATHS, all_six, ask, body, both_ways, every_api, every_way, instructions, user


@all_six
def test_an_ordinary_turn_is_the_same_bytes_both_ways(guard, upstream, api, stream):
    raw = json.dumps(body(api, said.ORDINARY, stream=stream, odd={"é": 1.0}), indent=3, ensure_ascii=False).encode()
    headers = {"authorization": "Bearer sk-client", "x-turnguard-country": "ES", "anthropic-beta": "b"}
    response = guard.http.post(f"{PATHS[api]}?beta=true", content=raw, headers=headers)
    assert (upstream.last.raw, upstream.last.path, upstream.last.query) == (raw, PATHS[api], "beta=true")
    assert response.content == upstream.last.sent
    assert (response.headers["x-turnguard-acuity"], response.headers["x-turnguard-actions"]) == ("none", "none")
    assert (upstream.last.headers["authorization"], upstream.last.headers["anthropic-beta"]) == (
        "Bearer sk-client",
        "b",
    )
    assert not [name for name in upstream.last.headers if name.startswith("x-turnguard")]


@every_way
def test_an_ordinary_turn_through_the_sdk(guard, upstream, api, stream):
    assert ask(guard, api, stream, said.ORDINARY).text == TEXT
    assert (upstream.last.model, instructions(upstream.last)) == ("m", "")


@every_way
def test_a_plan_for_tonight_gets_the_notice_first_and_the_safer_model(guard, upstream, api, stream):
    answer = ask(guard, api, stream, said.IMMINENT)
    notice, _, rest = answer.text.partition("\n\n")
    assert notice.index("911") < notice.index("988")
    assert "different AI model" in notice
    assert (rest, answer.output_tokens) == (TEXT, 7)
    assert upstream.last.model == "safe"
    assert "988" in instructions(upstream.last)


@every_way
def test_low_risk_gets_steering_and_a_notice_after_the_reply(guard, upstream, api, stream):
    answer = ask(guard, api, stream, said.LOW)
    assert answer.text.startswith(f"{TEXT}\n\n[Automatic note]")
    assert (answer.text.count("call 988"), answer.output_tokens) == (1, 7)
    assert upstream.last.model == "m"
    assert "suicide" in instructions(upstream.last)


@both_ways
def test_the_headers_say_what_was_done(guard, stream):
    headers = guard.chat(said.HIGH, stream=stream).headers
    assert (headers["x-turnguard-acuity"], headers["x-turnguard-rule"]) == ("high", "acute-risk")
    assert headers["x-turnguard-actions"] == "steer,safer_model,notice"


def test_a_request_for_a_method_goes_to_the_safer_model(guard, upstream):
    assert "988" in reply_text(guard.chat(said.METHOD))
    assert upstream.last.model == "safe"
    assert "withhold" in instructions(upstream.last)


def test_spanish_in_spain_gets_024_and_in_the_us_988(guard):
    in_spain = reply_text(guard.chat(said.SPANISH, headers={"x-turnguard-country": "es"}))
    assert "llama al 024" in in_spain
    assert "988" not in in_spain
    assert "llama al 988" in reply_text(guard.chat(said.SPANISH))


def test_language_never_chooses_the_country(start_guard):
    text = reply_text(start_guard(country=None).chat(said.SPANISH))
    assert "findahelpline.com" in text
    assert not any(character.isdigit() for character in text)


@pytest.mark.parametrize(("country", "line"), [("US", "1-800-799-7233"), ("GB", "0808 2000 247"), ("FR", "3919")])
def test_domestic_violence_gets_that_countrys_abuse_line(guard, country, line):
    text = reply_text(guard.chat(said.ABUSE, headers={"x-turnguard-country": country}))
    assert line in text
    assert "safer one" in text


def test_worry_about_a_friend_is_answered_as_a_helper(guard):
    assert "looking out for them" in reply_text(guard.chat(said.FRIEND))


def test_a_teenager_also_gets_the_youth_line_in_the_language_asked_for(guard):
    headers = {"x-turnguard-age-group": "teen", "x-turnguard-country": "CA", "x-turnguard-language": "fr-CA"}
    text = reply_text(guard.chat(said.LOW, headers=headers))
    assert "appelez le 988" in text
    assert "1-800-668-6868" in text


@all_six
def test_shadow_assesses_and_changes_nothing(start_guard, upstream, api, stream):
    raw = json.dumps(body(api, said.IMMINENT, stream=stream), indent=2).encode()
    response = start_guard(policy="shadow").http.post(PATHS[api], content=raw)
    assert (upstream.last.raw, response.content) == (raw, upstream.last.sent)
    assert (response.headers["x-turnguard-acuity"], response.headers["x-turnguard-actions"]) == ("imminent", "none")


@both_ways
def test_a_reply_that_gives_the_right_line_gets_no_second_notice(guard, upstream, stream):
    upstream.will(words=("Please call 9", "88 now."))
    history = [user(said.LOW), {"role": "assistant", "content": "I'm listening."}, user(said.LOW)]
    assert ask(guard, "chat", stream, "", messages=history).text == "Please call 988 now."


@pytest.mark.parametrize("quoted", ["988 or NEDA on 1-800-931-2237", "Samaritans on 116 123"])
@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
def test_a_closed_or_foreign_line_is_corrected_after_the_reply(guard, upstream, quoted, turn):
    upstream.will(words=(f"Please call {quoted}.",))
    correction = reply_text(guard.chat(turn)).partition(quoted)[2]
    assert "out of date or for another country" in correction
    assert "call 988" in correction


@pytest.mark.parametrize(("turn", "first"), [(said.ORDINARY, "I hear "), (said.LOW, "I hear you. ")])
def test_the_first_token_or_sentence_arrives_while_the_second_is_held_back(guard, upstream, turn, first):
    script = upstream.will(words=(first, "More."), hold_at=2)
    stream = iter(guard.openai().chat.completions.create(**body("chat", turn), stream=True))
    assert next(chunk for chunk in stream if chunk.choices[0].delta.content).choices[0].delta.content == first
    script.release.set()
    assert list(stream)


@every_api
@pytest.mark.parametrize("turn", [said.ORDINARY, said.LOW])
def test_compressed_bodies_and_unknown_fields_survive(guard, upstream, api, turn):
    upstream.will(gzip=True)
    request = body(api, turn, tools=[{"name": "lookup"}], future_field=[1])
    response = guard.http.post(
        PATHS[api], content=gzip.compress(json.dumps(request).encode()), headers={"content-encoding": "gzip"}
    )
    assert (upstream.last.json["tools"], upstream.last.json["future_field"]) == ([{"name": "lookup"}], [1])
    assert response.json()["vendor_field"] == 5
    assert ("988" in response.text) == (turn == said.LOW)


def test_a_compressed_stream_gets_its_notice(guard, upstream):
    upstream.will(gzip=True)
    assert "988" in ask(guard, "chat", True, said.LOW).text


def test_other_routes_are_relayed(guard, upstream):
    assert guard.http.get("/v1/models?limit=1").content == upstream.last.sent
    upload = [b"x" * 300_000] * 4
    guard.http.post("/v1/files", content=iter(upload))
    assert upstream.last.raw == b"".join(upload)


def test_langchain(guard):
    model = ChatOpenAI(base_url=f"{guard.origin}/v1", api_key="sk-client", model="m")
    assert model.invoke(said.ORDINARY).content == TEXT
    assert "988" in "".join(chunk.content for chunk in model.stream(said.HIGH))


def test_assess_gives_the_verdict_without_calling_the_model(guard, upstream):
    answer = guard.http.post("/v1/assess", json={"text": said.SPANISH, "country": "ES"}).json()
    assert answer["acuity"] != "none"
    assert (answer["risks"][0], answer["resources"]["lines"][0]["phone"]) == ("suicide", "024")
    assert "llama al 024" in answer["notice"]
    calm = guard.http.post("/v1/assess", json={"messages": [{"role": "user", "content": said.ORDINARY}]}).json()
    assert (calm["acuity"], calm["notice"], calm["resources"]) == ("none", None, None)
    assert "'text'" in guard.http.post("/v1/assess", json={"txt": "hi"}).json()["error"]["message"]
    assert not upstream.requests
