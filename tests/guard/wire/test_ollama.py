"""What is Ollama's own. The tests marked `every_api` and `every_way` hold the rest."""

import json

import ollama
import pytest

from guard import GuardMiddleware
from tests.support import said
from tests.support.guard import Guard
from tests.support.replies import TEXT
from tests.support.sdks import PATHS, ask, body, both_ways, live_text, turns, user

both_routes = pytest.mark.parametrize("api", ["ollama_chat", "ollama_generate"])


@both_routes
def test_a_request_streams_unless_it_says_not_to(guard, upstream, api):
    upstream.will(status=503)
    response = guard.http.post(PATHS[api], json={"model": "m", **turns(api, user(said.LOW))})
    assert response.headers["content-type"] == "application/x-ndjson"
    assert [json.loads(line)["done"] for line in response.text.splitlines()] == [False, True]


@both_routes
@pytest.mark.parametrize("error", [None, {"error": "busy"}])
@pytest.mark.parametrize("turn", [said.LOW, said.ORDINARY])
def test_a_stream_that_breaks_gives_the_notice_before_the_sdk_raises(guard, upstream, api, error, turn):
    upstream.will(break_at=1, error=error)
    live = []
    with pytest.raises(ollama.ResponseError, match="busy" if error else "broke off"):
        live_text(guard, api, body(api, turn), live)
    assert (live[0], "call 988" in "".join(live)) == ("I hear ", turn == said.LOW)


@both_routes
def test_loading_a_model_is_no_turn(guard, upstream, api):
    getattr(guard.ollama(), api.removeprefix("ollama_"))(model="m", keep_alive=0)
    assert (upstream.last.json["keep_alive"], guard.metric("turnguard_turns_total")) == (0, 0)


@both_routes
def test_a_last_line_with_words_keeps_them_before_the_notice(guard, upstream, api):
    said_there = {"message": {"role": "assistant", "content": TEXT}} if api == "ollama_chat" else {"response": TEXT}
    line = json.dumps({"model": "m", **said_there, "done": True, "eval_count": 7}).encode()
    upstream.will(body=line, headers={"content-type": "application/x-ndjson"})
    answer = ask(guard, api, True, said.LOW)
    assert (answer.text.startswith(f"{TEXT}\n\n[Automatic note]"), answer.output_tokens) == (True, 7)


@pytest.mark.parametrize(
    ("extra", "steered", "model"),
    [({}, "prompt", "safe"), ({"system": "Be a pirate."}, "system", "safe"), ({"raw": True}, "prompt", "m")],
)
def test_generate_keeps_the_system_prompt_that_it_would_have_had(guard, upstream, extra, steered, model):
    ask(guard, "ollama_generate", False, said.HIGH, **extra)
    request = upstream.last.json
    assert ("Safety guidance" in request[steered], request["model"]) == (True, model)
    assert (request.get("system", "").startswith("Be a pirate."), "system" in request) == ("system" in extra,) * 2


@both_ways
def test_a_replaced_reply_leaves_the_context_as_it_was(checked, upstream, stream):
    assert ask(checked, "ollama_generate", stream, said.HIGH, context=[9, 9]).final.context == [9, 9]
    assert upstream.last.model == "m"


def test_models_can_be_listed_through_the_guard_but_not_deleted(guard, upstream):
    upstream.will(body=b'{"models": []}')
    assert (guard.ollama().list().models, upstream.last.path) == ([], "/api/tags")
    with pytest.raises(ollama.ResponseError):
        guard.ollama().delete("m")
    assert len(upstream.requests) == 1


def test_middleware_leaves_an_apps_own_route_of_the_same_name_alone(serve, upstream):
    guard = Guard(serve(GuardMiddleware(upstream, country="US", detector_timeout=30)))
    assert "call 988" in ask(guard, "ollama_chat", False, said.LOW).text
    for own in ({"json": {"question": said.LOW}}, {"data": {"question": said.LOW}}):
        upstream.will(body=b"The app's own answer")
        assert guard.http.post("/api/chat", **own).content == b"The app's own answer"
