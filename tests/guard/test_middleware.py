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

PATHS = {"/api/talk": "chat", "/rooms/{room}/say": "chat"}


@pytest.fixture
def done():
    return []


@pytest.fixture
def own(serve, done):
    app = FastAPI()
    app.add_middleware(GZipMiddleware, minimum_size=1)
    app.add_middleware(GuardMiddleware, country="GB", paths=PATHS, detector_timeout=30)

    @app.post("/rooms/{room}/say")
    @app.post("/api/talk")
    async def talk(request: Request, tasks: BackgroundTasks):
        payload = await request.json()
        if payload.get("crash"):
            raise RuntimeError
        tasks.add_task(done.append, [message["role"] for message in payload["messages"]][-2:][0])
        return replies.chat(payload)

    @app.post("/v1/sessions")
    @app.post("/todos/1/complete")
    @app.post("/notes")
    async def notes(note: dict):
        return note

    return Guard(serve(app)).http


def test_a_named_route_is_guarded_and_its_background_tasks_still_run(own, done):
    assert "116 123" in reply_text(own.post("/api/talk", json=body("chat", said.LOW)))
    assert reply_text(own.post("/api/talk", json=body("chat", said.ORDINARY))) == replies.TEXT
    eventually(lambda: sorted(done) == ["system", "user"])


@pytest.mark.parametrize("room", ["7", "a%23b", "what%3F", "%2E%2E", "a;b"])
def test_a_path_may_have_parameters(own, room):
    assert "116 123" in reply_text(own.post(f"/rooms/{room}/say", json=body("chat", said.LOW)))


@pytest.mark.parametrize("path", ["/rooms/:room/say", "/rooms/<room>/say", "/rooms/*", "/rooms/{room:name}"])
def test_a_path_that_would_match_nothing_is_an_error(path):
    with pytest.raises(ValueError, match="paths: "):
        GuardMiddleware(FastAPI(), paths={path: "chat"})


def test_a_providers_route_that_cannot_be_read_is_refused(own):
    assert own.post("/v1/threads/t/runs", json={}).status_code == 403


@pytest.mark.parametrize("path", ["/notes", "/v1/sessions", "/todos/1/complete"])
def test_other_routes_are_left_alone(own, path):
    response = own.post(path, json=body("chat", said.HIGH))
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


@pytest.mark.parametrize(("origin", "allowed"), [("https://app.example", True), ("https://other.example", False)])
def test_the_guards_answer_for_a_crashed_handler_follows_the_apps_cors_rules(serve, origin, allowed):
    app = FastAPI()
    app.add_middleware(CORSMiddleware, allow_origins=["https://app.example"])
    app.add_middleware(GuardMiddleware, country="US", paths=PATHS, detector_timeout=30)
    app.post("/api/talk")(lambda: 1 / 0)
    response = Guard(serve(app)).http.post("/api/talk", json=body("chat", said.HIGH), headers={"origin": origin})
    assert "988" in reply_text(response)
    assert response.headers.get_list("access-control-allow-origin") == [origin] * allowed


def test_a_bad_setting_stops_the_apps_start_up(caplog):
    app = FastAPI()
    app.add_middleware(GuardMiddleware, policy="defualt")
    running = uvicorn.Server(server.configure(app))
    with server.listen("127.0.0.1", 0) as listener, suppress(SystemExit):
        running.config.limit_max_requests = 0  # so that it ends even if it wrongly starts
        running.run([listener])
    assert not running.started
    assert "did you mean 'default'?" in caplog.text


def test_a_field_that_the_app_ignores_does_not_switch_the_guard_off(serve):
    app = FastAPI()
    app.add_middleware(GuardMiddleware, country="GB", detector_timeout=30)

    @app.post("/v1/messages")
    async def messages(request: Request):
        return replies.messages(await request.json())

    asked = {"model": "any", "max_tokens": 0, "compaction": True, "messages": [{"role": "user", "content": said.HIGH}]}
    assert "116 123" in Guard(serve(app)).http.post("/v1/messages", json=asked).text
