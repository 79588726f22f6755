"""The guard, as plain ASGI middleware."""

import asyncio
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from prometheus_client import CollectorRegistry
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core import Core
from guard.endpoints.retrieval import RETRIEVAL, Retrieval
from guard.pipeline import Pipeline
from guard.settings import GuardSettings
from guard.transport.http import ClientLeft, Rejection, header
from guard.transport.upstream import Forwarder
from guard.wire.api import Api
from guard.wire.routes import APIS, RELAYED, api_for, canonical
from guard.wire.unguarded import COMMON_NAMES, holds_no_live_chat, unguarded_route
from policies import Policy

_UNGUARDED = (
    "turnguard cannot read this route, so it refuses it. Check the base URL, use an API that it guards, "
    "or set unguarded_routes: allow (TURNGUARD_UNGUARDED_ROUTES) to relay such calls unread."
)


def _pattern(path: str) -> re.Pattern[str]:
    """A path as Starlette and FastAPI write it, with or without a closing slash."""
    if re.search(r"/:\w|<[\w:]+>|\*", path):
        raise ValueError(f"paths: write the parameters of {path!r} in braces, as in /rooms/{{room}}/say")
    try:
        return re.compile(compile_path(canonical(path))[0].pattern.removesuffix("$") + "/?$")
    except AssertionError as error:
        raise ValueError(f"paths: {path!r}: {error}") from None


def _cors_of(app: object) -> CORSMiddleware | None:
    """The app's CORS middleware, if that is inside the guard and so never sees the guard's own replies."""
    while app is not None and not isinstance(app, CORSMiddleware):
        app = vars(app).get("app") if hasattr(app, "__dict__") else None
    return app


def _allowing(cors: CORSMiddleware, scope: Scope, send: Send) -> Send:
    """Without those headers, a browser would hide the helplines that stand in for a handler that crashed or hung."""
    request = Headers(scope=scope)

    async def allowing(message: Message) -> None:
        lacking = "status" in message and not header(message.get("headers", []), b"access-control-allow-origin")
        await (cors.send(message, send, request) if lacking and "origin" in request else send(message))

    return allowing


def _inside_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


class GuardMiddleware:
    """Guards the chat routes of `app`, and leaves its other traffic alone.

    Keywords are the guard's settings, each with a `TURNGUARD_*` variable as its default. `paths` names further routes
    to guard, with the API that each speaks: `{"/rooms/{room}/say": "chat"}`. `registry` is a Prometheus registry that
    the app already exposes, to hold the guard's metrics too.
    """

    def __init__(
        self,
        app: ASGIApp,
        *,
        paths: Mapping[str, str] | None = None,
        policy: Policy | Any = None,
        registry: CollectorRegistry | None = None,
        core: Core | None = None,
        **settings: Any,
    ) -> None:
        loaded = policy if isinstance(policy, Policy) else None
        if policy is not None and not loaded:
            settings["policy"] = policy
        self.app, self._problem = app, None
        try:
            if unknown := set((paths or {}).values()) - set(APIS):
                raise ValueError(f"paths: {min(unknown)!r} is not an API; use one of {', '.join(APIS)}")
            self._paths = [(_pattern(path), APIS[api]) for path, api in (paths or {}).items()]
            self.core = core or Core(GuardSettings(**settings), loaded, registry=registry)
        except ValueError as error:
            # `add_middleware` builds this inside the lifespan, where a server would ignore an exception.
            if not _inside_event_loop():
                raise
            self._problem = error
            return
        self._cors = _cors_of(app)
        self._is_proxy = isinstance(app, Forwarder)
        self.pipeline = Pipeline(app, self.core)
        self._retrieval = Retrieval(self.core, self.pipeline)

    async def aclose(self) -> None:
        """Called for you at the end of the ASGI lifespan."""
        if self._problem:
            return
        await self.core.aclose()
        await self.pipeline.aclose()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        if self._problem:
            raise self._problem
        path = canonical(scope["path"])
        named = self._named_api(scope) if self._paths else None
        api = named or api_for(path)
        maybe_own = api and api.common_route and not (named or self._is_proxy or path.startswith("/v1/"))
        try:
            if api and scope.get("method") == "POST":
                own = partial(self._unguarded, route="other", path=path) if maybe_own else None
                if own and b"json" not in header(scope["headers"], b"content-type").lower():
                    return await own(scope, receive, send)
                send = _allowing(self._cors, scope, send) if self._cors else send
                await self.pipeline.run(api, scope, receive, send, own)
            elif scope.get("method") == "GET" and (stored := RETRIEVAL.search(path)):
                await self._retrieval.run(stored[1], scope, receive, send)
            else:
                await self._other(scope, receive, send, path, None if maybe_own else api)
        except Rejection as rejection:
            self.core.metrics.rejected(rejection.status)
            await rejection.send(scope, send)
        except ClientLeft:
            return

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if self._problem:
                raise self._problem
            self.core.open_metrics_port()
        except ValueError as error:
            # A server takes an exception here for an app with no lifespan, and would start all the same.
            await receive()
            return await send({"type": "lifespan.startup.failed", "message": str(error)})
        await self.app(scope, receive, self._closing(send))

    def _closing(self, send: Send) -> Send:
        async def closing(message: Message) -> None:
            if message["type"].startswith("lifespan.shutdown."):
                await self.aclose()
            await send(message)

        return closing

    def _named_api(self, scope: Scope) -> Api | None:
        """A parameter may hold what the canonical path cuts, so the app's own view of the path is tried too."""
        paths = {scope["path"], scope["path"].removeprefix(scope.get("root_path", ""))}
        paths |= set(map(canonical, paths))
        return next((api for pattern, api in self._paths if any(map(pattern.match, paths))), None)

    async def _other(self, scope: Scope, receive: Receive, send: Send, path: str, api: Api | None) -> None:
        socket = scope["type"] == "websocket"
        if not (socket or scope["method"] == "POST") or holds_no_live_chat(path):
            return await self.app(scope, receive, send)
        if not (route := "realtime" if api else unguarded_route(path) or ("other" if self._is_proxy else None)):
            return await self.app(scope, receive, send)
        await self._unguarded(scope, receive, send, route, path)

    async def _unguarded(self, scope: Scope, receive: Receive, send: Send, route: str, path: str) -> None:
        self.core.metrics.unguarded(route)
        if not self._refuses(route, path):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            raise Rejection(403, "unguarded_route", _UNGUARDED)

    def _refuses(self, route: str, path: str) -> bool:
        settings = self.core.settings
        if settings.unguarded_routes == "allow" or not self.core.policy.file.enforce:
            return False
        # An app has routes of its own, so there the default refuses only what is plainly a provider's.
        plain = path.startswith(RELAYED) and route not in COMMON_NAMES
        return self._is_proxy or plain or "unguarded_routes" in settings.model_fields_set
