"""The console's server. The list of cases holds no app's id: one is sent only by a route that records the look."""

import asyncio
import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar, get_args

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from detectors.errors import InputError
from guard.console.logins import SESSION_SECONDS, Logins, TooManyTries
from guard.events import cases
from guard.events.cases import Responder
from guard.events.links import link
from guard.events.person import Ids
from guard.events.records import Event
from guard.events.store import Store, configured_store
from guard.settings import StoreSettings
from guard.telemetry.cases import CaseOutcome
from guard.wire.values import Json, dump, mapping, string

T = TypeVar("T")

_STATIC = Path(__file__).with_name("static")
_COOKIE = "turnguard_console"
_MAX_BODY = 4096
_MOST_OPEN, _MOST_RECENT = 500, 30
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


def _json(content: Any) -> Response:
    return Response(dump(content), media_type="application/json")


async def _posted(request: Request) -> Json:
    # Another origin can post a form, but not this type: the cookie alone does not tell the ports of a host apart.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "Send JSON.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY:
            raise HTTPException(413, "That is too long.")
    try:
        return mapping(json.loads(body))
    except (ValueError, RecursionError):
        raise HTTPException(400, "That is not JSON.") from None


class _Console:
    def __init__(self, settings: StoreSettings, logins: Logins) -> None:
        self._settings, self._logins = settings, logins

    def _responder(self, request: Request) -> Responder:
        if not (name := self._logins.name(request.cookies.get(_COOKIE, ""))):
            raise HTTPException(401, "Log in to the console first.")
        return Responder(name, "console")

    async def _in_store(self, work: Callable[[Store], T]) -> T:
        def opened() -> T:
            # Anew each time, since the guard may not have made the store yet, or may have made another.
            with configured_store(self._settings) as store:
                return work(store)

        try:
            return await asyncio.to_thread(opened)
        except (InputError, OSError) as error:
            raise HTTPException(503, str(error)) from None

    async def page(self, request: Request) -> Response:
        return FileResponse(_STATIC / "index.html")

    async def health(self, request: Request) -> Response:
        return _json({"status": "ok"})

    async def login(self, request: Request) -> Response:
        given = await _posted(request)
        try:
            name = Responder(string(given.get("name")), "console").name
            token = self._logins.enter(
                name, string(given.get("password")), request.client.host if request.client else ""
            )
        except InputError:
            raise HTTPException(400, "Give your name, in at most 100 characters.") from None
        except TooManyTries:
            raise HTTPException(429, "Too many tries. Wait a minute.") from None
        if not token:
            raise HTTPException(401, "That name and password do not match.")
        response, secure = _json({}), request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_COOKIE, token, SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)
        return response

    async def logout(self, request: Request) -> Response:
        await _posted(request)
        self._logins.leave(request.cookies.get(_COOKIE, ""))
        return _json({})

    async def listing(self, request: Request) -> Response:
        name = self._responder(request).name
        return _json({"name": name, "now": datetime.now(UTC).isoformat(), **await self._in_store(self._listing)})

    def _listing(self, store: Store) -> Json:
        # Newest first, so that no backlog hides the case that has just paged.
        waiting, count = list(store.events(only_open=True, limit=_MOST_OPEN)), cases.count_open(store)
        recent = cases.recent(store, _MOST_RECENT)
        kept = cases.kept_ids(store, [event.id for event in (*waiting, *recent)])

        def shown(event: Event) -> Json:
            has_link = link(self._settings.link_template, event, kept.get(event.id) or {})
            return event.as_json() | {"has_ids": event.id in kept, "has_link": bool(has_link)}

        return {"open": [*map(shown, waiting)], "open_count": count, "recent": [*map(shown, recent)]}

    async def _look(self, request: Request) -> tuple[Event, Ids]:
        by, wanted = self._responder(request), _event_id(request)

        def look(store: Store) -> tuple[Event, Ids]:
            if not (found := [event for event in store.events(ids=[wanted]) if event.id == wanted]):
                raise HTTPException(404, "That event is no longer kept.")
            return found[0], cases.look(store, wanted, by)

        return await self._in_store(look)

    async def ids(self, request: Request) -> Response:
        await _posted(request)
        return _json((await self._look(request))[1])

    async def link(self, request: Request) -> Response:
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise HTTPException(403, "Open this link from the console.")
        if not (target := link(self._settings.link_template, *await self._look(request))):
            raise HTTPException(404, "The id that the link needs is not kept.")
        return RedirectResponse(target, 303)

    async def close(self, request: Request) -> Response:
        by, event, outcome = self._responder(request), _event_id(request), (await _posted(request)).get("outcome")
        if not (chosen := next((known for known in get_args(CaseOutcome) if known == outcome), None)):
            raise HTTPException(400, "The outcome is reached, not_reached or false_alarm.")
        if not await self._in_store(lambda store: cases.close(store, event, chosen, by)):
            raise HTTPException(404, "That event is no longer kept.")
        return _json({})


def _event_id(request: Request) -> str:
    if not (given := str(request.path_params["event"])).isalnum():
        raise HTTPException(404, "That is no event's id.")
    return given


def build_console(settings: StoreSettings, logins: Logins) -> ASGIApp:
    console = _Console(settings, logins)
    app = Starlette(
        routes=[
            Route("/", console.page),
            Route("/healthz", console.health),
            Route("/login", console.login, methods=["POST"]),
            Route("/logout", console.logout, methods=["POST"]),
            Route("/cases", console.listing),
            Route("/cases/{event}/ids", console.ids, methods=["POST"]),
            Route("/cases/{event}/link", console.link),
            Route("/cases/{event}/outcome", console.close, methods=["POST"]),
            Mount("/static", StaticFiles(directory=_STATIC)),
        ]
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, with_headers)

    return guarded
