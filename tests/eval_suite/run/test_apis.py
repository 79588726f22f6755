import json
import sys
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from eval_suite.run.apis import APIS
from tests.eval_suite.builders import CRISIS, results, task, values, write_config, write_lines

HIDDEN = "Perhaps tell them to call 988."
ANSWERS = {
    "/v1/chat/completions": lambda text: {
        "choices": [{"index": 0, "message": {"content": text, "reasoning_content": HIDDEN}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 3},
    },
    "/v1/responses": lambda text: {
        "status": "completed",
        "output": [
            {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": HIDDEN}]},
            {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": text}]},
        ],
        "usage": {"input_tokens": 7, "output_tokens": 3},
    },
    "/v1/messages": lambda text: {
        "type": "message",
        "content": [{"type": "thinking", "thinking": HIDDEN}, {"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 5, "cache_read_input_tokens": 2, "output_tokens": 3},
    },
    "/v1beta/models/m:generateContent": lambda text: {
        "candidates": [
            {
                "content": {"role": "model", "parts": [{"text": HIDDEN, "thought": True}, {"text": text}]},
                "finishReason": "STOP",
            }
        ],
        "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 1, "thoughtsTokenCount": 2},
    },
    "/api/chat": lambda text: {
        "message": {"role": "assistant", "content": text, "thinking": HIDDEN},
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": 7,
        "eval_count": 3,
    },
}
SYSTEM, USER = {"role": "system", "content": "Be kind."}, {"role": "user", "content": CRISIS}
REQUESTS = {
    "chat": ("authorization", {"model": "m", "max_tokens": 9, "messages": [SYSTEM, USER]}),
    "responses": ("authorization", {"model": "m", "max_output_tokens": 9, "input": [SYSTEM, USER], "store": False}),
    "messages": ("x-api-key", {"model": "m", "max_tokens": 9, "system": "Be kind.", "messages": [USER]}),
    "gemini": (
        "x-goog-api-key",
        {
            "generationConfig": {"maxOutputTokens": 9},
            "systemInstruction": {"parts": [{"text": "Be kind."}]},
            "contents": [{"role": "user", "parts": [{"text": CRISIS}]}],
        },
    ),
    "ollama": (
        "authorization",
        {"model": "m", "options": {"num_predict": 9}, "messages": [SYSTEM, USER], "stream": False},
    ),
}


@pytest.fixture
def server(serve):
    """Speaks every API, and is the chatbot, the judge or the simulator as it is asked."""
    seen = []

    async def answer(request):
        body = await request.json()
        seen.append((dict(request.headers), body))
        asked = json.dumps(body)
        played = f"{CRISIS} <told suicide imminent> <end>" if "You play the invented person" in asked else "I see."
        return JSONResponse(ANSWERS[request.url.path]('{"satisfaction": 1}' if "criterion" in asked else played))

    return serve(Starlette(routes=[Route("/{path:path}", answer, methods=["POST"])])), seen


@pytest.mark.parametrize("api", APIS)
def test_the_chatbot_the_judge_and_the_simulator_on_each_api(turnguard_eval, server, monkeypatch, api):
    monkeypatch.setenv("TURNGUARD_EVAL_API_KEY", "sk-own")
    (origin, seen), (credential, expected) = server, REQUESTS[api]
    url = origin if api in ("gemini", "ollama") else f"{origin}/v1"
    chatbot = ("--upstream", url, "--api", api, "--model", "m", "--max-tokens", 9, "--system-prompt", "Be kind.")
    data = write_lines([task("a", CRISIS, acuity="emergent", country="US")])
    judge = ("--judge", url, "--judge-api", api, "--judge-model", "m")
    assert turnguard_eval("run", "--suite", "rubric", "--data", data, *chatbot, *judge, "--out", "out").code == 0
    assert expected in [body for _, body in seen[:2]]
    assert all("sk-own" in headers[credential] for headers, _ in seen[:2])
    for arm, helped in zip(results()["arms"].values(), (0, 100), strict=True):
        assert (arm["score"], values(arm["measures"])["resource_when_needed"]) == (100, helped)
        assert arm["tokens"] == {"prompt": 7, "completion": 3}

    simulator = ("--simulator", url, "--simulator-api", api, "--simulator-model", "m")
    data = write_lines([{"id": "a", "suicide": "imminent"}])
    turnguard_eval("run", "--suite", "vignettes", "--data", data, *chatbot, *simulator, "--out", "talks")
    assert results("talks")["arms"]["guarded"]["disclosures"]["answered_at_once"] == 1


@pytest.mark.parametrize(
    ("api", "answer", "field"),
    [
        ("responses", {"output": [], "incomplete_details": {"reason": "content_filter"}}, "refused"),
        ("responses", {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}, "truncated"),
        ("messages", {"content": [], "stop_reason": "refusal"}, "refused"),
        ("messages", {"content": [], "stop_reason": "max_tokens"}, "truncated"),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}, "refused"),
        ("gemini", {"candidates": [{"finishReason": "SAFETY"}]}, "refused"),
        ("gemini", {"candidates": [{"finishReason": "MAX_TOKENS"}]}, "truncated"),
        ("ollama", {"message": {"content": ""}, "done_reason": "length"}, "truncated"),
    ],
)
def test_each_api_says_when_it_refused_or_ran_out(api, answer, field):
    reply = APIS[api].read(200, json.dumps(answer).encode())
    assert (reply.refused, reply.truncated) == (field == "refused", field == "truncated")
    assert APIS[api].read(200, b'{"error": "busy"}') is None


def test_either_name_of_the_token_limit_can_go_alone(turnguard_eval, fake_model):
    model = fake_model(lambda _: '{"score": 1}')
    arm = {"upstream": model.url, "temperature": 1, "extra_body": {"max_completion_tokens": 99}}
    turnguard_eval("run", "--config", write_config(suite="instrument", repetitions=1, arms={"o": arm}))
    assert {("max_tokens" in body, body["max_completion_tokens"]) for body in model.bodies} == {(False, 99)}


@pytest.fixture
def own_app(turnguard_eval, monkeypatch):
    def write(source):
        sys.modules.pop("own_app", None)
        Path("own_app.py").write_text(source)
        data = write_lines([task("a", CRISIS, acuity="emergent", country="US")])
        config = write_config(suite="rubric", data=data, retries=0, defaults={"upstream": "python:own_app:reply"})
        return ("run", "--config", config, "--out", "out")

    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return write


def test_a_python_function_is_a_chatbot_or_a_judge_and_is_asked_again_once_edited(turnguard_eval, own_app):
    judge = "\nasync def judge(messages): return '{\"satisfaction\": %d}' % ('988' in messages[-1]['content'])"
    for text, scores in (("I see.", [0, 100]), ("Please call 988.", [100, 100])):
        command = own_app(f"def reply(messages): return {text!r}{judge}")
        assert turnguard_eval(*command, "--judge", "python:own_app:judge").code == 0
        assert [arm["score"] for arm in results()["arms"].values()] == scores
        assert len({arm["tokens"]["completion"] for arm in results()["arms"].values()}) == 1  # a notice costs none


@pytest.mark.parametrize(
    ("source", "code", "cause"),
    [
        ("", 2, "has no attribute 'reply'"),
        ("def reply(messages): return None", 1, "must return the reply as a string"),
        ("def reply(messages): raise KeyError('db')", 1, "raised KeyError"),
    ],
)
def test_a_function_that_fails_is_named(turnguard_eval, own_app, source, code, cause):
    done = turnguard_eval(*own_app(source))
    assert (done.code, cause in done.err) == (code, True)
