"""The guard inside a team's own app."""

from contextlib import suppress

import pytest
import uvicorn
from fastapi import BackgroundTasks, FastAPI, Request
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware

from guard import GuardMiddleware
from guard.transport import server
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


def test_a_mounted_app_is_guarded_and_a_browser_may_read_the_guards_own_reply(serve):
    inner, outer = FastAPI(), FastAPI()
    inner.add_middleware(CORSMiddleware, allow_origins=["*"])
    inner.add_middleware(GuardMiddleware, country="US", paths={"/api/talk": "chat"}, detector_timeout=30)
    inner.post("/api/talk", status_code=503)(lambda: {})
    outer.mount("/bot", inner)
    response = Guard(serve(outer)).http.post("/bot/api/talk", json=body("chat", said.HIGH), headers={"origin": "null"})
    assert ("988" in reply_text(response), response.headers["access-control-allow-origin"]) == (True, "*")


def test_a_bad_setting_stops_the_apps_start_up(caplog):
    app = FastAPI()
    app.add_middleware(GuardMiddleware, policy="defualt")
    running = uvicorn.Server(server.configure(app))
    with server.listen("127.0.0.1", 0) as listener, suppress(SystemExit):
        running.config.limit_max_requests = 0  # so that it ends even if it wrongly starts
        running.run([listener])
    assert not running.started
    assert "did you mean 'default'?" in caplog.text
