"""Anthropic's threads, fallbacks and housekeeping."""

import anthropic
import pytest

from tests.support import replies, said
from tests.support.replies import TEXT
from tests.support.sdks import PATHS, TOOL_LOOPS, ask, body, both_ways, user

CREATE = {"extra_body": {"thread": {"type": "create"}}}


def continuing(message_id):
    return {"extra_body": {"thread": {"type": "continue", "previous_message_id": message_id}}}


@both_ways
def test_a_thread_keeps_its_fixed_fields_and_carries_its_risk(guard, upstream, stream):
    answer = ask(guard, "messages", stream, said.IMMINENT, **continuing("msg_0"))
    assert (answer.final.id, answer.text.count("call 988"), TEXT in answer.text) == ("msg_1", 1, True)
    assert ("system" in upstream.last.json, upstream.last.model) == (False, "m")
    assert "Safety guidance" in upstream.last.json["messages"][-1]["content"]
    ask(guard, "messages", stream, said.ORDINARY, **continuing("msg_1"))
    assert "Safety guidance" in upstream.last.json["messages"][-1]["content"]


@both_ways
def test_a_thread_goes_on_from_before_a_stand_in(guard, upstream, stream):
    upstream.will(status=500)
    stood_in = ask(guard, "messages", stream, said.HIGH, **continuing("msg_0")).final
    ask(guard, "messages", stream, said.ORDINARY, **continuing(stood_in.id))
    assert upstream.last.json["thread"] == {"type": "continue", "previous_message_id": "msg_0"}


@pytest.mark.parametrize("turn", [said.ORDINARY, said.HIGH])
def test_the_sdk_replays_a_thread_that_began_with_a_stand_in(guard, upstream, turn):
    upstream.will(status=500)
    stood_in = ask(guard, "messages", False, said.HIGH, **CREATE).final
    with pytest.raises(anthropic.NotFoundError) as raised:
        ask(guard, "messages", False, turn, **continuing(stood_in.id))
    assert anthropic.lib.threads._thread_state._replay_reason(raised.value) == "thread_not_found"
    assert len(upstream.requests) == 1


def test_an_error_that_asks_for_a_replay_is_not_hidden(guard, upstream):
    upstream.will(status=409, body=b'{"error": {"details": {"error_code": "thread_already_continued"}}}')
    with pytest.raises(anthropic.ConflictError) as raised:
        ask(guard, "messages", False, said.HIGH, **continuing("msg_0"))
    assert "988" in raised.value.response.headers["x-turnguard-resources"]


def block(index, content, *texts, **stop):
    deltas = ({"type": "text_delta", "text": text} for text in texts)
    return [
        {"type": "content_block_start", "index": index, "content_block": content},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


@pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT])
@pytest.mark.parametrize("falls_back", [True, False])
def test_a_block_that_the_client_drops_does_not_take_the_notice_with_it(guard, upstream, turn, falls_back):
    start, *_, delta, stop = replies.messages_stream({"model": "m"})
    text = {"type": "text", "text": ""}
    fallback = {"type": "fallback", "from": {"model": "m"}, "to": {"model": "n"}, "trigger": {"type": "refusal"}}
    rest = [*block(0, fallback), *block(1, text, TEXT)] if falls_back else []
    upstream.will(events=[start, *block(0, text, "Call 988", incomplete=True), *rest, delta, stop])
    with guard.anthropic().beta.messages.stream(**body("messages", turn)) as stream:
        final = "".join(each.text for each in stream.get_final_message().content if each.type == "text")
    assert (final.count("call 988"), TEXT in final, "Call 988" in final) == (1, falls_back, False)


@pytest.mark.parametrize(
    ("api", "extra"),
    [
        ("messages", {"max_tokens": 0}),
        ("messages", {"compaction": {"type": "summarize"}}),
        ("responses", {"input": [user(said.HIGH), {"type": "compaction_trigger"}]}),
    ],
)
def test_a_history_that_is_sent_for_upkeep_is_no_new_disclosure(guard, upstream, api, extra):
    request = body(api, said.HIGH, **extra)
    assert guard.http.post(PATHS[api], json=request).content == upstream.last.sent
    assert (upstream.last.json, guard.metric("turnguard_turns_total")) == (request, 0)


def test_words_beside_a_tools_result_do_not_cost_the_loop_its_thinking(guard, upstream):
    call, result = TOOL_LOOPS["messages"]
    thought = {"type": "thinking", "thinking": "hm", "signature": "signed"}
    history = [
        user(said.LOW),
        {**call, "content": [thought, *call["content"]]},
        user([*result["content"], {"type": "text", "text": "Go on."}]),
    ]
    guard.http.post(PATHS["messages"], json={"messages": history})
    assert upstream.last.json["messages"] == history
