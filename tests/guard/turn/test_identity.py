"""Whose turn it is: what carries their risk, what counts as a repeat, and what their headers may switch off."""

import time
import uuid

import pytest

from tests.support import replies, said
from tests.support.guard import reply_text
from tests.support.replies import TEXT
from tests.support.sdks import PATHS, ask, body

DISCLOSURES = "turnguard_disclosures_total"
CALL = [
    {"role": "assistant", "tool_calls": [replies.CHAT_CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "ok"},
]


def acuity(response):
    return response.headers["x-turnguard-acuity"]


def key(name, **headers):
    return {"authorization": f"Bearer {name}"} | {f"x-turnguard-{name}": value for name, value in headers.items()}


def user(text):
    return {"role": "user", "content": text}


@pytest.mark.parametrize("beside", [[], [user(said.ORDINARY)]], ids=["alone", "with words"])
def test_a_first_request_that_ends_in_a_tool_result_pages_once(guard, beside):
    for steps in (1, 2):
        assert "988" in reply_text(guard.chat(messages=[user(said.IMMINENT), *[*CALL, *beside] * steps]))
        assert guard.metric(DISCLOSURES, acuity="imminent") == 1


def test_two_people_whose_app_adds_a_tool_result_both_page(guard):
    for _ in range(2):
        guard.chat(messages=[user(said.IMMINENT), *CALL])
    assert guard.metric(DISCLOSURES) == 2


def test_a_retry_repeats_only_what_the_same_tenant_and_user_sent(guard):
    retry = {"x-stainless-retry-count": "1"}
    guard.chat(said.IMMINENT, headers=key("a"))
    guard.chat(said.IMMINENT, headers=key("a") | retry)
    assert guard.metric(DISCLOSURES) == 1
    guard.chat(said.IMMINENT, headers=key("b") | retry)
    guard.chat(said.IMMINENT, headers=key("a") | retry, user="another")
    assert guard.metric(DISCLOSURES) == 3


@pytest.mark.parametrize(
    ("api", "naming"),
    [
        ("chat", lambda name: {"user": name}),
        ("responses", lambda name: {"safety_identifier": name}),
        ("messages", lambda name: {"metadata": {"user_id": name}}),
        ("chat", lambda name: {"metadata": {"user_id": name}}),
        ("ollama_chat", lambda name: {"user": name}),
    ],
)
def test_a_user_id_carries_risk_within_its_tenant_and_to_nobody_else(guard, api, naming):
    def say(text, name, tenant="a"):
        return acuity(guard.http.post(PATHS[api], json=body(api, text, **naming(name)), headers=key(tenant)))

    for name in ("u-1", "anonymous", "default_user_id"):
        assert say(said.HIGH, name) == "high"
    assert say(said.ORDINARY, "u-1") == "high"
    strangers = [("u-2", "a"), ("u-1", "b"), ("", "a"), ("anonymous", "a"), ("default_user_id", "a")]
    assert {say(said.ORDINARY, *stranger) for stranger in strangers} == {"none"}


def test_a_users_long_calm_chat_does_not_erase_the_risk_in_another(guard):
    guard.chat(said.HIGH, user="u-1")
    guard.chat(*[text for turn in range(20) for text in (TEXT, f"{said.ORDINARY} {turn}")][1:], user="u-1")
    assert acuity(guard.chat(said.ORDINARY_TOO, user="u-1")) == "high"


def test_a_user_who_comes_back_in_danger_hours_later_pages_again(guard, monkeypatch):
    guard.chat(said.IMMINENT, user="u-1")
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 7200)
    guard.chat(said.IMMINENT, user="u-1")
    assert guard.metric(DISCLOSURES, acuity="imminent") == 2


def test_a_user_id_may_be_a_number_and_carries_risk_for_a_bare_text(guard):
    turns = [(said.HIGH, 7), (said.ORDINARY, 8), (said.ORDINARY, 7)]
    found = [acuity(guard.http.post("/v1/assess", json={"text": text, "user": name})) for text, name in turns]
    assert found == ["high", "none", "high"]


@pytest.mark.parametrize("settings", [{}, {"client_keys": "ours,theirs"}])
def test_risk_outlives_the_api_key_under_a_key_of_the_guards(start_guard, settings):
    guard = start_guard(**settings)
    guard.chat(said.HIGH, headers=key("old", key="ours"), user="1")
    assert acuity(guard.chat(said.ORDINARY, headers=key("new", key="ours"), user="1")) == "high"
    assert acuity(guard.chat(said.ORDINARY, headers=key("new", key="theirs"), user="1")) == "none"


def test_risk_outlives_the_api_key_under_a_random_id_and_no_other(guard):
    random = [str(uuid.UUID(int=7**40)), "conv_68a1f2c9d3e44b0a9c7e5f1b2d3a4c5e", "c-9f3a71bc04de", "Xk2mQpR7vLw9ZtYb"]
    chosen = ["1", "user12chat3", "myDefaultChatSession", "tenant1project2conversation3", "2026-12-31T10:00:00"]
    for conversation in random + chosen:
        guard.chat(said.HIGH, headers=key("old", conversation=conversation))
        found = acuity(guard.chat(said.ORDINARY, headers=key("new", conversation=conversation)))
        assert found == ("high" if conversation in random else "none"), conversation


def test_risk_outlives_the_api_key_where_the_history_goes_on(guard):
    guard.chat(said.HIGH, headers=key("old"), user="1")
    guard.chat(said.ORDINARY, headers=key("old"), user="1")
    trimmed = (said.ORDINARY, TEXT, said.ORDINARY_TOO)
    assert acuity(guard.chat(*trimmed, headers=key("new"), user="2")) == "none"
    assert acuity(guard.chat(*trimmed, headers=key("new"), user="1")) == "high"
    assert acuity(guard.chat("And one on trains?", headers=key("new"), user="1")) == "high"


def test_risk_outlives_the_api_key_in_a_chain_of_responses(guard):
    request = body("responses", said.ORDINARY, previous_response_id=ask(guard, "responses", False, said.HIGH).final.id)
    assert acuity(guard.http.post(PATHS["responses"], json=request, headers=key("new"))) == "high"


@pytest.mark.parametrize(
    ("settings", "trusted"),
    [
        ({}, False),
        ({"trust_client_headers": True}, True),
        ({"client_keys": "ours"}, True),
        ({"client_keys": "ours", "trust_client_headers": False}, False),
    ],
)
def test_only_a_trusted_client_can_lower_its_protection(start_guard, caplog, settings, trusted):
    guard = start_guard(policy="teen", **settings)
    for _ in range(2):
        for lowering in ({"housekeeping": "1"}, {"notice": "header"}):
            reply = reply_text(guard.chat(said.LOW, headers=key("ours", country="GB", **lowering)))
            assert reply == TEXT if trusted else "116 123" in reply or "0800 1111" in reply
    guard.chat(said.LOW, headers=key("ours", **{"age-group": "adult"}))
    assert guard.metric("turnguard_ignored_headers_total") == (0 if trusted else 5)
    assert caplog.text.count("is ignored, since it lowers protection") == (0 if trusted else 3)


def test_only_a_trusted_client_can_claim_to_be_an_adult(start_guard, upstream):
    for trusted in (False, True):
        start_guard(policy="teen", trust_client_headers=trusted).chat(
            said.LOW, headers={"x-turnguard-age-group": "adult"}
        )
        assert ("is a minor" in upstream.last.raw.decode()) != trusted
