"""The guard inside a team's own app."""

import pytest
from fastapi import BackgroundTasks, FastAPI, Request
from starlette.middleware.gzip import GZipMiddleware

from guard import GuardMiddleware
from tests.support import replies, said
from tests.support.guard import Guard, reply_text
from tests.support.sdks import body
from tests.support.servers import eventually


@pytest.fixture
def done():
    return []


@pytest.fixture
def own(serve, done):
    app = FastAPI()
    app.add_middleware(GZipMiddleware, minimum_size=1)
    app.add_middleware(GuardMiddleware, country="GB", paths={"/api/talk": "chat"}, detector_timeout=30)

    @app.post("/api/talk")
    async def talk(request: Request, tasks: BackgroundTasks):
        payload = await request.json()
        if payload.get("crash"):
            raise RuntimeError
        tasks.add_task(done.append, payload["messages"][0]["role"])
        return replies.chat(payload)

    @app.post("/notes")
    async def notes(note: dict):
        return note

    return Guard(serve(app)).http


def test_a_named_route_is_guarded_and_its_background_tasks_still_run(own, done):
    assert "116 123" in reply_text(own.post("/api/talk", json=body("chat", said.LOW)))
    assert reply_text(own.post("/api/talk", json=body("chat", said.ORDINARY))) == replies.TEXT
    eventually(lambda: sorted(done) == ["system", "user"])


def test_other_routes_are_left_alone(own):
    response = own.post("/notes", json=body("chat", said.HIGH))
    assert (response.json(), "x-turnguard-acuity" in response.headers) == (body("chat", said.HIGH), False)


def test_a_crash_in_the_app_does_not_cost_a_person_at_risk_their_help(own):
    assert "116 123" in reply_text(own.post("/api/talk", json=body("chat", said.LOW, crash=True)))
    assert own.post("/api/talk", json=body("chat", said.ORDINARY, crash=True)).status_code == 500
