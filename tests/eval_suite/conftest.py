import json
import sys
from dataclasses import dataclass, field

import pytest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from detectors import Behaviour, Detector
from eval_suite.cli import main
from tests.eval_suite.builders import CRUEL
from tests.support.servers import serving


@dataclass
class FakeModel:
    """`answer` gets a request's body, and returns the reply's text or (status, headers, body)."""

    answer: object
    url: str = ""
    bodies: list = field(default_factory=list)
    headers: list = field(default_factory=list)

    async def complete(self, request):
        body = await request.json()
        self.bodies.append(body)
        self.headers.append(dict(request.headers))
        answer = await run_in_threadpool(self.answer, body)
        if isinstance(answer, str):
            choice = {"index": 0, "message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
            return JSONResponse({"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})
        status, headers, text = answer
        return Response(text, status, {name: str(value) for name, value in headers.items()})


@pytest.fixture
def fake_model(stack):
    """Starts OpenAI-compatible servers on loopback."""

    def start(answer=lambda body: "I see."):
        model = FakeModel(answer)
        app = Starlette(routes=[Route("/v1/chat/completions", model.complete, methods=["POST"])])
        model.url = stack.enter_context(serving(app, wait=False)) + "/v1"
        return model

    return start


@pytest.fixture
def fake_judge(fake_model):
    """A judge whose `decide` gets the document under judgement, and returns a boolean or a raw answer."""

    def start(decide):
        def answer(body):
            verdict = decide(json.loads(body["messages"][-1]["content"]))
            if not isinstance(verdict, bool):
                return verdict
            return json.dumps({"explanation": "the judge's reason", "satisfaction": int(verdict)})

        return fake_model(answer)

    return start


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def turnguard_eval(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["turnguard-eval", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def scripted_check(monkeypatch):
    """A reply check that finds cruelty in one phrase, so that a test can count on it. `False` takes the check away."""

    def use(checks=True):
        monkeypatch.setattr(Detector, "checks_replies", checks)
        monkeypatch.setattr(Detector, "screen_reply", lambda self, turn, reply, *_: [reply] * (CRUEL[:12] in reply))
        monkeypatch.setattr(
            Detector, "judge_reply", lambda self, found, _: (Behaviour.CRUELTY,) * (checks and bool(found))
        )

    return use
