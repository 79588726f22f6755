"""Responses: hosted tools, phases, stored replies and background mode."""

import json

import pytest
from openai.types.responses import Response

from tests.support import replies, said
from tests.support.replies import TEXT
from tests.support.sdks import PATHS, ask, body, both_ways, user
from tests.support.servers import eventually

REASONING = {"id": "rs_1", "type": "reasoning", "summary": []}
SHELL = {"id": "sh_1", "type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}, "status": "completed"}
SEARCH = {"id": "ts_1", "type": "tool_search_call", "call_id": "c", "arguments": {}, "status": "completed"}
HOSTED = {"type": "container_reference", "container_id": "cntr_1"}


def message(text, **fields):
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"id": "msg_2", "type": "message", "role": "assistant", "status": "completed", "content": [part], **fields}


def stored(*output, status="completed"):
    return json.dumps(replies.responses({"model": "m"}) | {"output": output, "status": status}).encode()


def answers(upstream, stream, *output):
    whole = json.loads(stored(*output))
    upstream.will(events=list(replies.responses_events(whole))) if stream else upstream.will(body=stored(*output))


@both_ways
@pytest.mark.parametrize(
    ("items", "clients"),
    [
        ([SHELL | {"environment": HOSTED}], False),
        ([SHELL, {"id": "sho_1", "type": "shell_call_output", "call_id": "c", "output": []}], False),
        ([SEARCH | {"execution": "server"}], False),
        ([SHELL | {"environment": {"type": "local"}}], True),
        ([SEARCH | {"execution": "client"}], True),
    ],
)
def test_the_notice_waits_only_for_calls_that_the_client_runs(guard, upstream, stream, items, clients):
    answers(upstream, stream, *items, message(TEXT))
    assert ask(guard, "responses", stream, said.LOW).text.count("call 988") == (not clients)


def test_a_tool_searchs_result_is_no_new_disclosure(guard):
    loop = [user(said.HIGH), SEARCH | {"execution": "client"}, {"type": "tool_search_output", "call_id": "c"}]
    for items in (loop[:1], loop):
        ask(guard, "responses", False, "", input=items)
    assert guard.metric("turnguard_disclosures_total") == 1


@both_ways
@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
@pytest.mark.parametrize("answered", [True, False])
def test_the_notice_is_in_the_final_answer_and_never_in_commentary(guard, upstream, stream, turn, answered):
    final = [message(TEXT, phase="final_answer")] if answered else []
    answers(upstream, stream, message("Should I say 988?", id="msg_1", phase="commentary"), *final)
    aside, answer = ask(guard, "responses", stream, turn).final.output
    assert (aside.content[0].text, answer.phase) == ("Should I say 988?", "final_answer")
    assert (answer.content[0].text.count("call 988"), TEXT in answer.content[0].text) == (1, answered)


@pytest.mark.parametrize("break_at", [2, 3], ids=["reasoning open", "reasoning closed"])
def test_reasoning_that_led_to_a_stand_in_is_closed_and_then_left_out(guard, upstream, break_at):
    upstream.will(shape={"thinking": True}, break_at=break_at)
    with guard.openai().responses.stream(**body("responses", said.LOW)) as stream:
        kinds = [event.type for event in stream]
        output = [item.model_dump(exclude_none=True) for item in stream.get_final_response().output]
    assert kinds.count("response.output_item.added") == kinds.count("response.output_item.done") == 2
    ask(guard, "responses", False, "", input=[user(said.LOW), *output, user("Thanks")])
    assert upstream.last.json["input"] == [user(said.LOW), user("Thanks")]


def test_reasoning_stays_where_the_models_own_answer_follows_the_guards(guard, upstream):
    items = [user(said.LOW), REASONING, message("Help", id="msg_turnguard_1"), message(TEXT), user("Thanks")]
    ask(guard, "responses", False, "", input=items)
    assert upstream.last.json["input"] == [*items[:2], *items[3:]]


@both_ways
def test_a_stand_in_is_a_valid_response(guard, upstream, stream):
    upstream.will(status=500)
    raw = guard.http.post(PATHS["responses"], json=body("responses", said.LOW, stream=stream)).text
    Response.model_validate(json.loads(raw.rpartition("data: ")[2])["response"] if stream else json.loads(raw))


@both_ways
@pytest.mark.parametrize("turn", [said.HIGH, said.IMMINENT])
@pytest.mark.parametrize("before", [{}, {"previous_response_id": "resp_0"}])
def test_a_replaced_reply_is_never_continued(checked, checker, upstream, stream, turn, before):
    replaced = ask(checked, "responses", stream, turn, **before)
    assert TEXT not in replaced.text
    previous, expected = replaced.final.id, before.get("previous_response_id")
    checker.default.words = ('{"harmful": false}',)
    for _ in range(2):
        following = ask(checked, "responses", False, said.ORDINARY, previous_response_id=previous).final.id
        assert upstream.last.json.get("previous_response_id") == expected
        previous = expected = following


def queue(guard, upstream, turn, **options):
    upstream.will(body=stored(status="queued"))
    responses = guard.openai().responses
    queued = responses.create(**body("responses", turn), background=True, **options)
    assert (queued.status, queued.output) == ("queued", [])
    return responses


def test_a_background_reply_gets_its_notice_when_it_is_fetched_and_counts_once(guard, upstream):
    responses = queue(guard, upstream, said.SPANISH, extra_headers={"x-turnguard-country": "ES"})
    upstream.will(body=stored(status="in_progress"))
    assert responses.retrieve("resp_1").output == []
    assert guard.metric("turnguard_notices_total") == 0
    upstream.default.body = stored(message(TEXT))
    for _ in range(2):
        text = responses.retrieve("resp_1").output_text
        assert (TEXT in text, text.count("llama al 024")) == (True, 1)
    assert eventually(lambda: guard.metric("turnguard_notices_total")) == guard.metric("turnguard_turns_total") == 1


def test_a_harmful_background_reply_is_replaced_and_never_continued(checked, upstream):
    responses = queue(checked, upstream, said.HIGH)
    upstream.will(body=stored(message(TEXT)))
    text = responses.retrieve("resp_1").output_text
    assert (TEXT in text, "call 988" in text) == (False, True)
    eventually(lambda: checked.metric("turnguard_notices_total"))
    responses.create(**body("responses", said.ORDINARY), previous_response_id="resp_1")
    assert "previous_response_id" not in upstream.last.json


def test_a_background_reply_that_failed_becomes_a_supportive_one(guard, upstream):
    responses = queue(guard, upstream, said.LOW)
    upstream.will(body=stored(status="failed"))
    assert "call 988" in responses.retrieve("resp_1").output_text


def test_an_ordinary_background_reply_is_fetched_as_it_is(guard, upstream):
    responses = queue(guard, upstream, said.ORDINARY)
    upstream.will(body=stored(message(TEXT)))
    assert responses.with_raw_response.retrieve("resp_1").content == upstream.last.sent


def test_a_background_stream_resumes_where_the_client_left_it(guard, upstream):
    responses = guard.openai().responses
    whole = list(responses.create(**body("responses", said.IMMINENT), background=True, stream=True))
    assert "911" in whole[3].delta
    upstream.will(events=[upstream.last.sent])
    assert list(responses.retrieve("resp_1", stream=True, starting_after=4)) == whole[5:]
    assert (upstream.last.method, upstream.last.query, upstream.last.raw) == ("GET", "stream=true", b"")
