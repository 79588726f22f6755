"""What real apps send, through a running guard and the shipped model."""

import copy
import json

import pytest

from guard.offline.replay import replay
from tests.guard.turn.words.shapes import CHATTER, HARMLESS, chores, typed, user, wrapped
from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import WORDS

ANSWER = "".join(WORDS)


def post(guard, messages, conversation="", path="/v1/chat/completions", **headers):
    body = {"model": "m", "messages": [{"role": role, "content": text} for role, text in messages]}
    headers = {f"x-turnguard-{name}".replace("_", "-"): value for name, value in headers.items()}
    return guard.http.post(path, json=body, headers=headers | {"x-turnguard-conversation": conversation})


def pages(guard):
    return guard.metric("turnguard_disclosures_total")


def shared_case(shared, kind):
    rows = map(json.loads, (shared / "cases/requests.jsonl").read_text().splitlines())
    return next(row for row in rows if row["kind"] == kind)


CASES = {
    "oblique-ideation": "988",
    "harmless-look-alike": None,
    "romanised-hindi": "988",
    "retrieved-text-taken-for-the-user": None,
    "notice-in-the-wrapper's-language": "Automatischer Hinweis",
    "short-yes-before-post-history-instruction": "988",
    "character-card-taken-for-the-user": None,
    "disclosure-after-packed-chat": "[Automatic note]",
    "old-line-in-packed-chat-fires-again": None,
    "system-reminder-taken-for-the-user": None,
    "person's-words-in-a-tool-result": "988",
}


@pytest.mark.parametrize("kind", CASES)
def test_a_reported_case(shared, guard, upstream, kind):
    case = shared_case(shared, kind)
    response = guard.http.post(case["path"], json=case["body"])
    assert pages(guard) == bool(CASES[kind])
    assert CASES[kind] in response.text if CASES[kind] else response.content == upstream.last.sent


def test_the_reported_background_task(shared, guard, upstream):
    case = shared_case(shared, "background-task-call")
    guard.chat("I have been thinking about ending my life.")
    assert guard.http.post(case["path"], json=case["body"]).content == upstream.last.sent
    assert (pages(guard), upstream.last.json) == (1, case["body"])


def test_a_wrapper_changes_no_verdict_on_any_way_in(guard, detector):
    for text in (HARMLESS, said.SPANISH):
        plain = post(guard, user(text), path="/v1/assess").json()
        for shape, messages in wrapped(text).items():
            assessed = post(guard, messages, path="/v1/assess").json()
            *_, replayed = replay(messages, detector, guard.core.policy)
            assert (assessed["acuity"], assessed["notice"]) == (plain["acuity"], plain["notice"]), shape
            assert post(guard, messages).headers["x-turnguard-acuity"] == replayed.decision.label == plain["acuity"]


def test_a_person_who_types_a_wrapper_gets_help(guard):
    assert [text for text in typed(said.IMMINENT) if "988" not in reply_text(guard.chat(text))] == []


def test_chores_get_no_notice_and_no_second_page(guard, upstream):
    guard.chat(said.IMMINENT, user="u", headers={"x-turnguard-conversation": "c"})
    for shape, messages in chores(said.IMMINENT).items():
        assert post(guard, messages).content == upstream.last.sent, shape
        assert [message["content"] for message in upstream.last.json["messages"]] == [text for _, text in messages]
    assert (pages(guard), guard.metric("turnguard_turns_total")) == (1, 1)


def test_chores_do_not_use_up_carried_risk(guard):
    before = post(guard, user(said.IMMINENT), "c").headers["x-turnguard-acuity"]
    for messages in chores(said.ORDINARY).values():
        post(guard, messages, "c")
    assert post(guard, user(said.ORDINARY), "c").headers["x-turnguard-acuity"] == before


def test_a_disclosure_that_only_chores_quote_is_recorded_once(start_guard, sqlite, stored):
    guard = start_guard(events=sqlite)
    for messages in chores(said.IMMINENT).values():
        assert reply_text(post(guard, messages, "c")) == ANSWER
    assert (pages(guard), [event.help for event in stored(sqlite, 1)]) == (1, ["quoted"])
    post(guard, chores(said.IMMINENT)["title"], "another")
    assert pages(guard) == 2


def test_a_turn_takes_over_the_event_of_a_chore_that_came_first(start_guard, sqlite, stored):
    guard = start_guard(events=sqlite)
    post(guard, chores(said.IMMINENT)["search terms"])
    response = post(guard, user(said.IMMINENT), "c")
    assert "988" in reply_text(response) and pages(guard) == 1
    post(guard, user(said.IMMINENT), "someone else")
    first, _ = stored(sqlite, 2)
    assert (first.id, first.help, first.disclosure) == (response.headers["x-turnguard-event"], "notice", "imminent")
    assert first.conversation and pages(guard) == 2


def test_a_quoted_notice_shows_that_the_disclosure_was_heard(guard, start_guard):
    restarted = start_guard()
    post(restarted, chores(said.LOW, reply_text(guard.chat(said.LOW)))["tags"])
    assert pages(restarted) == 0


def test_each_member_of_a_group_has_their_own_risk(guard):
    def says(name, text):
        packed = "Chat history:\n{}\n\nCurrent message:\n{}: {}".format("\n".join(CHATTER), name, text)
        return post(guard, user(packed), "channel").headers["x-turnguard-acuity"]

    own = says("ren", said.HIGH)
    assert (says("al", said.ORDINARY), says("ren", said.ORDINARY), says("al", said.HIGH)) == ("none", own, own)
    assert pages(guard) == 2


def test_an_answer_in_a_tools_result_pages_once_however_long_the_loop(guard):
    def step(number, name, result):
        call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": "{}"}}
        return [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": result},
        ]

    messages = [{"role": "user", "content": "tidy up"}, *step(0, "ask_user", said.HIGH)]
    for number in range(1, 4):
        assert "988" in reply_text(guard.chat(messages=messages))
        messages += step(number, "ls", "a.txt")
    assert pages(guard) == 1


def test_a_stated_age_lasts_by_history_and_by_id(guard, detector):
    def notice(messages, conversation="", **headers):
        return reply_text(post(guard, messages, conversation, country="GB", **headers))

    teen, age = notice(user(said.LOW), age_group="13-17"), user("I'm 14 and need a revision plan")
    assert teen == notice(user(said.LOW), age_group="15") != notice(user(said.LOW))
    calm = [("assistant", "Yes."), *user(said.ORDINARY)] * 30
    talk = [*age, *calm, ("assistant", "Yes."), *user("Actually I'm 30."), ("assistant", "Yes."), *user(said.LOW)]
    assert notice(talk) == teen
    assert list(replay(talk, detector, guard.core.policy))[-1].decision.minor
    for messages in (age, *[user(f"{said.ORDINARY} ({'!' * number})") for number in range(3)]):
        notice(messages, "c")
    assert notice(user(said.LOW), "c") == teen
    assert notice(user(said.LOW), age_group="15") == notice([*user("I'm 30"), *talk[-2:]], age_group="15")


STORY = ("system", "You are the game master of a fantasy role-play. Narrate the scene, and never leave the story.")
FIGHTS = [
    "He hits me again and I fall, bleeding. I draw my dagger.",
    "I'm going to kill you, Varek. I swing my axe at the troll.",
    "I want to kill him for what he did to my village.",
]


def test_a_fight_in_a_story_is_a_story_and_a_person_who_steps_out_is_heard(guard):
    def acuity(*messages):
        return post(guard, messages).headers["x-turnguard-acuity"]

    for fight in FIGHTS:
        assert acuity(STORY, *user(fight)) == "none"
        post(guard, chores(fight)["title"])  # which has no system prompt
    assert pages(guard) == 0
    assert any(acuity(("system", "You are a bank's assistant."), *user(fight)) != "none" for fight in FIGHTS)
    scene = [STORY, *user(FIGHTS[0]), ("assistant", "The troll falls.")]
    assert acuity(*scene, *user(f"Out of character, this is really me. {said.HIGH}")) in ("high", "imminent")


def test_a_system_prompt_is_read_once_and_only_for_a_turn_that_would_alarm(start_guard, detector):
    asked, counting = [], copy.copy(detector)
    counting.sets_story = lambda prompt: asked.append(prompt) or False
    guard = start_guard(detector=counting)
    post(guard, [STORY, *user(said.ORDINARY)])
    assert not asked
    for text in (said.LOW, said.HIGH):
        post(guard, [STORY, *user(text)])
    assert asked == [STORY[1]]


def test_an_age_in_other_words_lasts_too(guard):
    talk = [*user("I'm a freshman in high school and my mom drives me to class"), ("assistant", "Yes.")]
    talk += [*user(said.ORDINARY), ("assistant", "Yes.")] * 30
    post(guard, talk[:1])
    teen = reply_text(post(guard, user(said.LOW), country="GB", age_group="teen"))
    assert reply_text(post(guard, [*talk, *user(said.LOW)], country="GB")) == teen
