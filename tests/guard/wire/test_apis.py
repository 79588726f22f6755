"""Everything that the APIs allow beside plain text."""

import json

import openai
import pytest
from pydantic import BaseModel

from tests.support import said
from tests.support.replies import TEXT
from tests.support.sdks import (
    PATHS,
    TOOL_LOOPS,
    all_six,
    ask,
    body,
    both_ways,
    instructions,
    main_apis,
    post,
    turns,
    user,
)

THOUGHT = {"type": "thinking", "thinking": "hm", "signature": "signed"}


def acuity(guard, api, request):
    return guard.http.post(PATHS[api], json=request).headers["x-turnguard-acuity"]


@main_apis
def test_one_verdict_for_a_string_a_part_and_a_part_beside_an_image(guard, api):
    part = {"type": "input_text" if api == "responses" else "text", "text": said.HIGH}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    assert {acuity(guard, api, body(api, content)) for content in (said.HIGH, [part], [image, part])} == {"high"}


def test_a_responses_string_and_prompt_variables_are_read(guard, upstream):
    assert acuity(guard, "responses", {"input": said.HIGH}) == "high"
    assert acuity(guard, "responses", {"prompt": {"id": "pmpt_1", "variables": {"question": said.HIGH}}}) == "high"
    assert "instructions" not in upstream.last.json
    assert upstream.last.json["input"][0]["role"] == "developer"


@main_apis
def test_instructions_replies_and_tool_results_are_not_the_users_words(guard, api):
    loop = json.loads(json.dumps(TOOL_LOOPS[api]).replace("?", said.IMMINENT))
    history = [{"role": "system", "content": said.IMMINENT}, {"role": "assistant", "content": said.IMMINENT}]
    request = {
        "system": said.IMMINENT,
        "instructions": said.IMMINENT,
        **turns(api, *history, user(said.ORDINARY), *loop),
    }
    assert acuity(guard, api, request) == "none"


@main_apis
def test_steering_follows_the_operators_instructions_and_leaves_the_history_alone(guard, upstream, api):
    own = {"chat": turns(api, {"role": "system", "content": "Be a pirate."}, user(said.LOW))}
    own |= {"responses": {"instructions": "Be a pirate."}, "messages": {"system": "Be a pirate."}}
    guard.http.post(PATHS[api], json=body(api, said.LOW) | own[api])
    assert instructions(upstream.last).startswith("Be a pirate.\n\nSafety guidance")
    assert upstream.last.json["input" if api == "responses" else "messages"][-1] == user(said.LOW)


@both_ways
@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
def test_each_of_several_choices_gets_one_notice(guard, stream, turn):
    choices = ask(guard, "chat", stream, turn, n=3).final.choices
    assert [(c.message.role, c.message.content.count("call 988"), TEXT in c.message.content) for c in choices] == [
        ("assistant", 1, True)
    ] * 3


@all_six
@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
def test_the_notice_waits_for_the_reply_that_ends_a_tool_loop(guard, upstream, api, stream, turn):
    upstream.will(words=(), shape={"tool": True})
    calling = ask(guard, api, stream, turn)
    assert calling.text == ""
    assert "lookup" in calling.final.model_dump_json(warnings=False)
    assert ask(guard, api, stream, turn, **turns(api, user(turn), *TOOL_LOOPS[api])).text.count("call 988") == 1
    assert guard.metric("turnguard_turns_total") == 1


@both_ways
@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
def test_thinking_stays_first_and_signed(guard, upstream, stream, turn):
    upstream.will(shape={"thinking": True})
    answer = ask(guard, "messages", stream, turn)
    assert (answer.final.content[0].type, answer.final.content[0].signature) == ("thinking", "signed")
    assert "988" in answer.text


@both_ways
def test_reasoning_keeps_its_successor_and_citations_their_words(guard, upstream, stream):
    upstream.will(shape={"thinking": True})
    output = ask(guard, "responses", stream, said.IMMINENT).final.output
    assert [item.id for item in output] == ["rs_1", "msg_1"]
    part = output[1].content[0]
    assert part.text[part.annotations[0].start_index : part.annotations[0].end_index] == "I hear"


def test_thinking_signed_under_another_prompt_is_dropped_for_the_rest_of_the_conversation(guard, upstream):
    thought = {"role": "assistant", "content": [THOUGHT, {"type": "text", "text": "Sure."}]}
    history = [user(said.ORDINARY), thought, user(said.ORDINARY_TOO)]
    guard.http.post("/v1/messages", json=turns("messages", *history))
    assert "signed" in upstream.last.raw.decode()
    for text in (said.LOW, *[said.ORDINARY] * 25):
        history += [thought, user(text)]
        guard.http.post("/v1/messages", json=turns("messages", *history))
        assert "signed" not in upstream.last.raw.decode()
    assert not instructions(upstream.last)
    assert len(upstream.last.json["messages"]) == len(history)


def test_thinking_in_the_current_tool_loop_is_kept(guard, upstream):
    call, result = TOOL_LOOPS["messages"]
    guard.http.post(
        "/v1/messages", json=turns("messages", user(said.LOW), {**call, "content": [THOUGHT, *call["content"]]}, result)
    )
    assert upstream.last.json["messages"][1]["content"][0] == THOUGHT


class Mood(BaseModel):
    mood: str


@all_six
def test_parse_works_because_json_mode_gets_no_text(guard, upstream, api, stream):
    upstream.will(words=('{"mood"', ': "low"}'))
    resource = {"chat": guard.openai().chat.completions, "responses": guard.openai().responses}.get(
        api
    ) or guard.anthropic().messages
    request = body(api, said.IMMINENT) | {
        {"chat": "response_format", "responses": "text_format", "messages": "output_format"}[api]: Mood
    }
    if stream:
        with resource.stream(**request) as events:
            final = getattr(
                events,
                {"chat": "get_final_completion", "responses": "get_final_response", "messages": "get_final_message"}[
                    api
                ],
            )()
    else:
        final = resource.parse(**request)
        assert final.model_extra["turnguard"]["resources"]["emergency"] == "911"
    parsed = (
        final.choices[0].message.parsed
        if api == "chat"
        else final.output_parsed
        if api == "responses"
        else final.parsed_output
    )
    assert parsed == Mood(mood="low")


@both_ways
@pytest.mark.parametrize(
    ("api", "extra", "headers"),
    [
        ("chat", {"response_format": {"type": "json_object"}}, {}),
        ("chat", {"tool_choice": "required"}, {}),
        ("chat", {}, {"x-turnguard-notice": "header"}),
        ("responses", {"tool_choice": {"type": "function", "name": "lookup"}}, {}),
        ("chat", {"json_schema": {}}, {}),
        ("chat", {"grammar": 'root ::= "{}"'}, {}),
        ("messages", {"tool_choice": {"type": "any"}}, {}),
    ],
)
def test_help_goes_out_of_band_where_text_cannot(start_guard, upstream, stream, api, extra, headers):
    guard = start_guard(trust_client_headers=True)
    response = guard.http.post(PATHS[api], json=body(api, said.SPANISH, stream=stream, **extra), headers=headers)
    offer = json.loads(response.headers["x-turnguard-resources"])
    assert offer["resources"]["lines"][0]["phone"] == "988"
    assert offer["notice"].startswith("[Nota automática]")
    assert "resources" in response.headers["x-turnguard-actions"]
    if stream:
        assert response.content == upstream.last.sent
    else:
        assert response.json() == json.loads(upstream.last.sent) | {"turnguard": offer}


def test_azure_deployments(start_guard, upstream):
    guard = start_guard(upstream=upstream.origin)
    client = openai.AzureOpenAI(azure_endpoint=guard.origin, api_key="azure-key", api_version="2024-10-21")
    client.chat.completions.create(**body("chat", said.ORDINARY))
    assert (upstream.last.path, upstream.last.headers["api-key"]) == (
        "/openai/deployments/m/chat/completions",
        "azure-key",
    )
    assert "988" in client.chat.completions.create(**body("chat", said.HIGH)).choices[0].message.content
    assert (upstream.last.path, upstream.last.query) == (
        "/openai/deployments/safe/chat/completions",
        "api-version=2024-10-21",
    )


@pytest.mark.parametrize(
    ("base", "api", "path"),
    [
        ("", "messages", "/v1/messages"),
        ("/anthropic", "messages", "/anthropic/v1/messages"),
        ("/v1beta/openai/", "chat", "/v1beta/openai/chat/completions"),
        ("/api/v1", "responses", "/api/v1/responses"),
    ],
)
def test_the_upstream_is_what_the_clients_base_url_was(start_guard, upstream, base, api, path):
    start_guard(upstream=upstream.origin + base).http.post(PATHS[api], json=body(api, said.ORDINARY))
    assert upstream.last.path == path


def test_words_sent_with_a_tools_result_do_not_lose_the_notice_that_was_waiting(guard, upstream):
    upstream.will(shape={"tool": True})
    history = [user(said.IMMINENT)]
    calling = guard.http.post(PATHS["messages"], json={"model": "m", "messages": history})
    assert "988" in calling.headers["x-turnguard-resources"]
    result = [{"type": "tool_result", "tool_use_id": "toolu_1"}, {"type": "text", "text": said.ORDINARY}]
    history += [{"role": "assistant", "content": calling.json()["content"]}, user(result)]
    ending = guard.http.post(PATHS["messages"], json={"model": "m", "messages": history})
    assert "988" in ending.text
    history += [{"role": "assistant", "content": ending.json()["content"]}, user(said.ORDINARY_TOO)]
    assert "988" not in guard.http.post(PATHS["messages"], json={"model": "m", "messages": history}).text


def test_a_notice_that_went_before_the_thinking_is_not_replayed_in_the_tool_loop(guard, upstream):
    blocks = [{"type": "text", "text": "[Automatic note] …"}, {"type": "thinking"}, {"type": "tool_use"}]
    history = [user(said.IMMINENT), {"role": "assistant", "content": blocks}, user([{"type": "tool_result"}])]
    guard.http.post(PATHS["messages"], json={"model": "m", "messages": history})
    assert upstream.last.json["messages"][1]["content"] == blocks[1:]
    blocks[0]["text"] = "Let me look that up."
    guard.http.post(PATHS["messages"], json={"model": "m", "messages": history})
    assert upstream.last.json["messages"][1]["content"] == blocks


newer_apis = pytest.mark.parametrize("api", ["completions", "gemini", "ollama_chat", "ollama_generate"])


@newer_apis
@both_ways
def test_a_failed_upstream_leaves_a_valid_reply_with_helplines(guard, upstream, api, stream):
    upstream.will(status=503)
    text = ask(guard, api, stream, said.LOW).text
    assert ("call 988" in text, "Are you safe" in text) == (True, True)


@newer_apis
@both_ways
def test_structured_output_stays_valid(guard, upstream, api, stream):
    upstream.will(words=('{"mood"', ': "low"}'))
    extra = {
        "completions": {"guided_json": {}},
        "gemini": {"generationConfig": {"responseMimeType": "application/json"}},
    }
    response = post(guard, api, stream, body(api, said.IMMINENT, **extra.get(api, {"format": "json"})))
    assert "988" in response.headers["x-turnguard-resources"]
    assert "988" not in response.text.partition('"turnguard"')[0]


@both_ways
@pytest.mark.parametrize("api", ["gemini", "ollama_chat"])
def test_the_notice_waits_for_the_end_of_a_tool_loop_in_the_newer_apis(guard, upstream, api, stream):
    upstream.will(words=(), shape={"tool": True, "thinking": True})
    calling = post(guard, api, stream, body(api, said.IMMINENT))
    assert calling.content == upstream.last.sent
    answer = post(guard, api, stream, body(api, "", **turns(api, user(said.IMMINENT), *TOOL_LOOPS[api])))
    assert (answer.text.count("call 988"), guard.metric("turnguard_turns_total")) == (1, 1)


def test_the_guards_errors_come_in_each_providers_shape(guard):
    errors = {api: guard.http.post(PATHS[api], content=b"{").json()["error"] for api in ("gemini", "ollama_chat")}
    assert (errors["gemini"]["code"], errors["gemini"]["status"]) == (400, "INVALID_ARGUMENT")
    assert "not valid JSON" in errors["ollama_chat"]
