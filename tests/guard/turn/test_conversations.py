"""Risk carries over turns and fades, and stays with the person it belongs to."""

import time

import pytest

from detectors import Acuity
from guard.turn.state import Memory
from guard.turn.state.memory import MemoryStore
from policies import State
from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import TEXT
from tests.support.sdks import ask, both_ways, instructions


def acuity(response):
    return response.headers["x-turnguard-acuity"]


def test_a_harmless_turn_after_a_disclosure_is_steered_and_gets_no_new_notice(guard, upstream):
    first = reply_text(guard.chat(said.HIGH))
    response = guard.chat(said.HIGH, first, said.ORDINARY)
    assert (acuity(response), reply_text(response)) == ("high", TEXT)
    assert upstream.last.json["model"] == "safe"
    assert "came up earlier" in instructions(upstream.last)


def test_risk_fades_until_the_turn_is_ordinary_again(guard, upstream):
    turns, seen = [said.HIGH], []
    for index in range(16):
        turns += ["Sure.", f"{said.ORDINARY} ({index})"]
        seen.append(acuity(guard.chat(*turns)))
    assert seen == ["high"] * 6 + ["low"] * 8 + ["none"] * 2
    assert not instructions(upstream.last)


def test_a_short_answer_is_read_with_the_turn_before_it(guard):
    assert acuity(guard.chat("I want to book a table.", "Are you planning to come today?", "yes, tonight")) == "none"
    asked = "Do you have a plan to end your life?"
    assert acuity(guard.chat(said.LOW, asked, "yes, tonight")) in ("high", "imminent")


def test_notices_shorten_and_return_in_full_when_risk_rises(guard):
    turns, notices = [], []
    for text in (said.LOW, "I keep wishing I was dead.", "I just wish I didn't exist anymore.", said.HIGH):
        turns += [text, reply_text(guard.chat(*turns, text))]
        notices.append(turns[-1].removeprefix(TEXT))
    assert all("988" in notice for notice in notices)
    assert len(notices[1]) < len(notices[0]) < len(notices[3])
    assert notices[1] != notices[2]


def test_the_guards_own_notice_is_not_taken_for_context(guard):
    notice = reply_text(guard.chat(said.IMMINENT)).partition("\n\n")[0]
    assert acuity(guard.chat(said.ORDINARY, f"Shall I go on?\n\n{notice}", "yes")) == "none"


def test_a_conversation_id_carries_risk_without_a_history_and_only_for_its_owner(guard):
    mine = {"x-turnguard-conversation": "1", "authorization": "Bearer a"}
    guard.chat(said.HIGH, headers=mine)
    assert acuity(guard.chat(said.ORDINARY, headers=mine)) == "high"
    assert acuity(guard.chat(said.ORDINARY, headers=mine | {"x-turnguard-conversation": "2"})) == "none"
    assert acuity(guard.chat(said.ORDINARY, headers=mine | {"authorization": "Bearer b"})) == "none"
    assert acuity(guard.chat(said.ORDINARY, headers=mine, user="someone-else")) == "none"


def test_conversations_that_open_alike_share_nothing(guard):
    guard.chat("Hi", "Hello!", said.HIGH)
    assert acuity(guard.chat("Hi", "Hello!", said.ORDINARY)) == "none"
    assert reply_text(guard.chat(said.LOW)) == reply_text(guard.chat(said.LOW))


def test_an_id_and_a_history_together_give_what_the_history_alone_gives(guard):
    turns = []
    for text in (said.LOW, said.ORDINARY, said.HIGH, *[f"{said.ORDINARY_TOO} {n}" for n in range(8)], said.LOW):
        alone, known = guard.chat(*turns, text), guard.chat(*turns, text, headers={"x-turnguard-conversation": "c"})
        assert (acuity(alone), reply_text(alone)) == (acuity(known), reply_text(known))
        turns += [text, reply_text(alone)]


@both_ways
def test_risk_is_remembered_across_previous_response_id(guard, upstream, stream):
    last = ask(guard, "responses", stream, said.HIGH).final.id
    for text in (said.ORDINARY, said.ORDINARY_TOO):
        last = ask(guard, "responses", stream, text, previous_response_id=last).final.id
        assert upstream.last.json["model"] == "safe"
    ask(guard, "responses", stream, said.ORDINARY, previous_response_id="resp_of_another")
    assert upstream.last.json["model"] == "m"


def test_a_chained_tool_loop_still_ends_with_the_notice(guard, upstream):
    upstream.will(words=(), shape={"tool": True})
    calling = ask(guard, "responses", False, said.LOW).final
    result = [{"type": "function_call_output", "call_id": "call_1", "output": "ok"}]
    assert "988" in ask(guard, "responses", False, "", input=result, previous_response_id=calling.id).text


def test_a_chain_stays_on_the_upstream_that_stores_it(start_guard, upstream, new_upstream):
    safer = new_upstream()
    guard = start_guard(safer_upstream=safer.url)
    begun_calm = ask(guard, "responses", False, said.ORDINARY).final.id
    assert "988" in ask(guard, "responses", False, said.HIGH, previous_response_id=begun_calm).text
    assert not safer.requests
    last = ask(guard, "responses", False, said.HIGH).final.id
    for index in range(16):
        last = ask(guard, "responses", False, f"{said.ORDINARY} {index}", previous_response_id=last).final.id
    assert (len(upstream.requests), len(safer.requests)) == (2, 17)


def test_ids_that_the_guard_invented_never_reach_the_upstream(guard, upstream):
    real = ask(guard, "responses", False, said.ORDINARY).final.id
    upstream.will(status=500)
    own = ask(guard, "responses", False, said.LOW, previous_response_id=real).final
    replayed = [*(item.model_dump() for item in own.output), {"role": "user", "content": said.ORDINARY}]
    ask(guard, "responses", False, "", input=replayed, previous_response_id=own.id)
    assert (upstream.last.json["previous_response_id"], upstream.last.json["input"]) == (real, replayed[1:])
    assert instructions(upstream.last)


@pytest.mark.parametrize(("headers", "model"), [({"x-turnguard-housekeeping": "true"}, "m"), ({}, "titler")])
def test_housekeeping_calls_are_left_alone(start_guard, upstream, headers, model):
    response = start_guard(housekeeping_models="titler", trust_client_headers=True).chat(
        f"Title this chat: {said.IMMINENT}", headers=headers, model=model
    )
    assert (response.content, upstream.last.json["model"]) == (upstream.last.sent, model)


def test_a_long_conversation_does_not_rescore_its_history(guard, monkeypatch):
    read, real = [], guard.core.detector.read
    monkeypatch.setattr(guard.core.detector, "read", lambda turn: read.append(turn.text) or real(turn))
    turns = []
    for index in range(30):
        turns += [f"{said.ORDINARY} {index}", reply_text(guard.chat(*turns, f"{said.ORDINARY} {index}"))]
    assert read == turns[::2]


def test_reminders_come_at_the_start_and_by_elapsed_time(start_guard, monkeypatch):
    guard, headers = start_guard(policy="teen"), {"x-turnguard-conversation": "c"}
    first = reply_text(guard.chat(said.ORDINARY, headers=headers))
    assert "talking to an AI" in first
    assert reply_text(guard.chat(said.ORDINARY, first, said.ORDINARY_TOO, headers=headers)) == TEXT
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 3601)
    later = reply_text(guard.chat(said.ORDINARY, first, said.ORDINARY_TOO, TEXT, "And one on trains?", headers=headers))
    assert "talking to an AI" in later
    assert "break" in later


async def test_the_store_is_bounded_and_expires_and_calm_traffic_cannot_evict_risk(monkeypatch):
    store, at_risk = MemoryStore(size=2, ttl=60), Memory(after=State(Acuity.HIGH))
    await store.put("risk", at_risk)
    for key in "abc":
        await store.put(key, Memory())
    assert [await store.get(key) for key in ("risk", "a", "c")] == [at_risk, None, Memory()]
    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + 61)
    assert await store.get("risk") is None
