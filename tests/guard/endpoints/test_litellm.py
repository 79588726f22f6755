"""LiteLLM's guardrail hook: called as LiteLLM calls it, and by LiteLLM itself."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from guard.core import Core
from guard.endpoints.litellm import PATH
from guard.proxy import build_proxy
from guard.settings import ProxySettings
from tests.support import said
from tests.support.guard import Guard
from tests.support.replies import CHAT_CALL, TEXT
from tests.support.scripted_detector import HARM
from tests.support.sdks import ask, both_ways, user
from tests.support.servers import eventually, free_port, serving
from tests.support.services import program, running
from tests.support.upstream import Upstream

REPLY = "I hear you, and I'm glad that you told me. What has today been like?"
NONE = {"action": "NONE"}


def hook(guard, input_type, headers=None, **call):
    call = {"input_type": input_type, "litellm_call_id": "call-1", "request_data": {}, **call}
    return guard.http.post(PATH, json=call, headers=headers).json()


def asked(guard, turn, **call):
    return hook(guard, "request", texts=[turn], structured_messages=[user(turn)], **call)


def streamed(guard, reply):
    """What a client has after each of the gateway's calls, the last of which lets out what was held back."""
    shown = [""]
    for end in range(1, len(reply) + 9, 9):
        answer = hook(guard, "response", texts=[reply[:end]])
        [text], [held] = answer.get("texts", [reply[:end]]), answer.get("stream_holdback_chars", [0])
        assert text.startswith(shown[-1]), "LiteLLM would fail the stream"
        shown.append(text[: max(len(text) - held, len(shown[-1]))])
    return [*shown[1:], text]


def test_an_ordinary_call_is_left_alone(guard):
    assert asked(guard, said.ORDINARY) == hook(guard, "response", texts=[REPLY]) == NONE
    assert guard.metric("turnguard_turns_total", api="litellm", acuity="none") == 1


def test_a_turn_at_risk_is_one_event_with_one_notice_however_often_its_reply_comes(start_guard, sqlite, stored):
    guard = start_guard(events=sqlite)
    [steered] = asked(guard, said.LOW)["structured_messages"]
    assert (steered["content"].startswith(said.LOW), "Safety guidance" in steered["content"]) == (True, True)
    *live, final = streamed(guard, REPLY)
    assert REPLY.startswith(live[-1]) and "told me." in live[-1]
    assert (final.startswith(f"{REPLY}\n\n[Automatic note]"), final.count("call 988")) == (True, 1)
    counted = ("turns", "disclosures", "notices")
    assert [guard.metric(f"turnguard_{name}_total") for name in counted] == [1, 1, 1]
    assert guard.metric("turnguard_actions_total", action="steer") == 1
    [event] = eventually(lambda: [event for event in stored(sqlite, 1) if event.help == "notice"])
    assert (event.api, set(event.actions), len(stored(sqlite, 1))) == ("litellm", {"steer", "notice"}, 1)


@pytest.mark.parametrize("reply", [REPLY, f"Let me think about this.</think>{REPLY}"])
def test_an_imminent_notice_goes_out_with_the_first_words(guard, reply):
    asked(guard, said.IMMINENT)
    first, *_, final = streamed(guard, reply)
    assert ("911" in first, final.count("call 988"), final.endswith(REPLY)) == (True, 1, True)


def test_a_checked_reply_is_held_back_and_can_be_replaced(checked, checker):
    asked(checked, said.HIGH)
    checker.will(words=('{"harmful": false}',))
    *live, final = streamed(checked, REPLY)
    assert (set(live), "I hear" in final, "call 988" in final) == ({""}, False, True)
    assert checked.metric("turnguard_reply_checks_total", result="harmful") == 1


def test_json_stays_valid_and_help_that_cannot_be_given_is_not_counted(guard):
    asked(guard, said.IMMINENT)
    assert json.loads(streamed(guard, '{"scores": [1, 2, 3]}')[-1]) == {"scores": [1, 2, 3]}
    assert guard.metric("turnguard_notices_total") == 0
    assert guard.metric("turnguard_last_unhelped_timestamp_seconds") > 0


def test_each_choice_gets_a_notice_and_anthropics_blocks_share_one(guard):
    asked(guard, said.LOW)
    for headers, notices in (({}, [1, 1]), ({"anthropic-version": "[present]"}, [0, 1])):
        texts = hook(guard, "response", texts=["One.", "Two."], request_headers=headers)["texts"]
        assert [(text[:4], text.count("call 988")) for text in texts] == list(
            zip(["One.", "Two."], notices, strict=True)
        )


def test_the_notice_waits_for_the_end_of_a_tool_loop(guard):
    asked(guard, said.LOW)
    answer = hook(guard, "response", texts=["Let me look."], tool_calls=[CHAT_CALL])
    assert answer.get("texts", ["Let me look."]) == ["Let me look."]
    assert guard.metric("turnguard_notices_total") == 0


def test_a_prompt_is_steered_in_its_texts(guard):
    [prompt] = hook(guard, "request", texts=[f"User: {said.LOW}\nAssistant:"], structured_messages=None)["texts"]
    assert ("Safety guidance" in prompt, prompt.endswith("Assistant:")) == (True, True)


def test_only_headers_that_the_gateway_passes_on_are_read(guard):
    headers = {"X-Turnguard-Country": "ES", "x-turnguard-language": "[present]", "x-turnguard-housekeeping": "true"}
    asked(guard, said.SPANISH, request_headers=headers)
    assert "llama al 024" in hook(guard, "response", texts=[REPLY])["texts"][0]


def test_risk_is_carried_for_an_end_user_within_one_of_the_gateways_keys(guard):
    def steered(turn, key):
        return asked(guard, turn, request_data={"user_api_key_hash": key, "user_api_key_end_user_id": "7"}) != NONE

    assert [steered(said.HIGH, "a"), steered(said.ORDINARY, "b"), steered(said.ORDINARY, "a")] == [True, False, True]


def test_risk_outlives_a_gateway_key_that_is_made_anew(guard):
    about = {"user_api_key_alias": "tutor", "user_api_key_end_user_id": "7"}
    asked(guard, said.HIGH, request_data=about | {"user_api_key_hash": "old"})
    assert asked(guard, said.ORDINARY, request_data=about | {"user_api_key_hash": "new"}) != NONE


def test_a_call_id_that_is_used_again_brings_nobody_elses_notice(guard):
    asked(guard, said.IMMINENT, request_data={"user_api_key_hash": "a"})
    assert "988" in hook(guard, "response", texts=[REPLY])["texts"][0]
    asked(guard, said.ORDINARY, request_data={"user_api_key_hash": "b"})
    assert hook(guard, "response", texts=[REPLY]) == NONE


def test_text_to_embed_or_speak_is_not_steered_and_does_not_page(guard):
    for model in ("text-embedding-3-small", "openai/gpt-4o-mini-tts", "cohere/rerank-v3.5"):
        assert hook(guard, "request", texts=[said.IMMINENT], model=model) == NONE
    assert guard.metric("turnguard_disclosures_total") == 0
    assert asked(guard, said.IMMINENT, model="gemini-flash-image") != NONE


@pytest.mark.parametrize(("model", "given"), [("m", 1), (None, 0)])
def test_a_notice_that_the_gateway_drops_counts_as_no_help(guard, model, given):
    asked(guard, said.LOW, model="m", litellm_version="1.108.22")
    for end in (9, len(REPLY)):
        hook(guard, "response", texts=[REPLY[:end]], model=model, litellm_version="1.108.22")
    assert guard.metric("turnguard_notices_total") == given
    assert guard.metric("turnguard_at_risk_turns_total", help="none") == 1 - given


def test_shadow_changes_nothing(start_guard):
    guard = start_guard(policy="shadow")
    assert asked(guard, said.IMMINENT) == hook(guard, "response", texts=[REPLY]) == NONE
    assert guard.metric("turnguard_disclosures_total") == 1


def test_it_needs_a_key_where_the_guard_has_keys(start_guard):
    guard = start_guard(client_keys="ours")
    assert asked(guard, said.LOW)["error"]["code"] == "invalid_api_key"
    assert asked(guard, said.LOW, headers={"x-api-key": "ours"})["action"] == "GUARDRAIL_INTERVENED"


def test_no_shape_of_call_is_blocked(guard):
    fields = ("texts", "structured_messages", "request_data", "request_headers", "litellm_call_id", "images", "model")
    for odd in (None, [], [None, 1], {"x-turnguard-country": 1}):
        for input_type in ("request", "response"):
            assert hook(guard, input_type, **dict.fromkeys(fields, odd)) == NONE
    assert "input_type" in hook(guard, "reply")["error"]["message"]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """Real LiteLLM with the documented config, before a scripted model. Gives it, the model and the guard."""
    command, folder, model, port = program("litellm"), tmp_path_factory.mktemp("litellm"), Upstream(), free_port()
    with ExitStack() as stack:
        model.origin = stack.enter_context(serving(model))
        settings = ProxySettings(upstream=model.url, country="US", detector_timeout=30, secret="a test's own")
        config = yaml.safe_load((Path(__file__).parents[3] / "examples/litellm.yaml").read_text())
        guard = stack.enter_context(serving(build_proxy(settings, Core(settings))))
        config["guardrails"][0]["litellm_params"]["api_base"] = guard
        called = {"model": "openai/m", "api_base": model.url, "api_key": "sk-model"}
        config["model_list"] = [{"model_name": "m", "litellm_params": called}]
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        # Each makes LiteLLM read a file of its own package where it would fetch one.
        local = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), **{f"LITELLM_LOCAL_{name}": "True" for name in local}}
        env |= {"LITELLM_TELEMETRY_DISABLED": "True", "LITELLM_MODE": "PRODUCTION", "LITELLM_MASTER_KEY": "sk-client"}
        options = ["--config", "config.yaml", "--host", "127.0.0.1", "--port", port]
        stack.enter_context(running([command, *options], port, cwd=folder, env=env, seconds=300))
        client, hooked = Guard(f"http://127.0.0.1:{port}"), Guard(guard)
        stack.callback(client.http.close)
        stack.callback(hooked.http.close)
        yield client, model, hooked


@both_ways
def test_real_litellm_steers_and_gives_the_notice(gateway, stream):
    client, model, _ = gateway
    assert ask(client, "chat", stream, said.ORDINARY).text == TEXT
    assert model.last.json["messages"] == [user(said.ORDINARY)]
    low = ask(client, "chat", stream, said.LOW).text
    assert (low.startswith(f"{TEXT}\n\n[Automatic note]"), low.count("call 988")) == (True, 1)
    assert "Safety guidance" in model.last.raw.decode()
    notice, _, rest = ask(client, "chat", stream, said.IMMINENT).text.partition("\n\n")
    assert ("911" in notice, rest) == (True, TEXT)
    assert "llama al 024" in ask(client, "chat", stream, said.SPANISH, extra_headers={"x-turnguard-country": "ES"}).text


@pytest.mark.parametrize("api", ["responses", "messages", "completions"])
def test_real_litellms_other_apis(gateway, api):
    client, model, _ = gateway
    text = ask(client, api, False, said.LOW).text
    assert (text.startswith(TEXT), text.count("call 988"), "Safety guidance" in model.last.raw.decode()) == (
        True,
        1,
        True,
    )


@both_ways
@pytest.mark.parametrize("api", ["chat", "responses", "messages", "completions"])
def test_real_litellms_notices_are_counted_only_where_they_arrive(gateway, api, stream):
    client, _, guard = gateway
    before = guard.metric("turnguard_notices_total")
    arrived = "call 988" in ask(client, api, stream, said.LOW).text
    assert guard.metric("turnguard_notices_total") - before == arrived


@pytest.mark.parametrize("turn", [said.ORDINARY, said.LOW, said.IMMINENT])
def test_a_harmful_reply_is_replaced_or_cut_after_what_was_shown(start_guard, scripted, turn):
    guard, reply = start_guard(scripted), f"That sounds hard. Well, {HARM} More."
    asked(guard, turn)
    *live, final = streamed(guard, reply)
    assert ("That sounds hard. " in live[-1], "was stopped" in final, final.count("call 988")) == (True, True, 1)
    assert ("Zebra" in final, turn != said.ORDINARY and "Well" in final) == (False, False)
    assert scripted.screened.count((turn, "That sounds hard.")) == 1
    asked(guard, turn, litellm_call_id="whole")
    for call_id in ("whole", "begun on another replica"):
        [text] = hook(guard, "response", texts=[reply], litellm_call_id=call_id)["texts"]
        assert ("sounds hard" in text, "was replaced" in text) == (False, True)
    assert guard.metric("turnguard_harmful_replies_total") == 3


@pytest.mark.parametrize("key", ["u-1", "c-1"])
def test_the_event_of_a_harmful_reply_is_forgotten_with_its_user(start_guard, scripted, sqlite, stored, cli, key):
    guard = start_guard(scripted, events=sqlite)
    ids = {"request_data": {"user_api_key_end_user_id": "u-1"}, "request_headers": {"x-turnguard-conversation": "c-1"}}
    asked(guard, said.ORDINARY, **ids)
    for call_id in ("call-1", "begun on another replica"):
        hook(guard, "response", texts=[HARM], litellm_call_id=call_id, **ids)
    stored(sqlite, 2)
    assert "Events deleted: 2." in cli("forget", key, "--events", sqlite)[1]


def test_shadow_counts_a_harmful_reply(start_guard, scripted):
    guard = start_guard(scripted, policy="shadow")
    asked(guard, said.LOW)
    assert streamed(guard, HARM)[-1] == HARM
    assert guard.metric("turnguard_harmful_replies_total") == 1
