"""The guard, as plain ASGI middleware."""

import asyncio
from collections.abc import Mapping
from typing import Any

from prometheus_client import CollectorRegistry
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core import Core
from guard.pipeline import Pipeline
from guard.settings import GuardSettings
from guard.transport.http import ClientLeft, Rejection
from guard.wire.api import Api
from guard.wire.routes import APIS, api_for, canonical, unguarded_route
from policies import Policy


def _inside_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


class GuardMiddleware:
    """Guards the chat routes of `app`, and leaves its other traffic alone.

    Keywords are the guard's settings, each with a `TURNGUARD_*` variable as its default. `paths` names further routes
    to guard, with the API that each speaks: `{"/api/chat": "chat"}`. `registry` is a Prometheus registry that the app
    already exposes, to hold the guard's metrics too.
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
            self.core = core or Core(GuardSettings(**settings), loaded, registry=registry)
        except ValueError as error:
            # `add_middleware` builds this inside the lifespan, where a server would ignore an exception.
            if not _inside_event_loop():
                raise
            self._problem = error
            return
        self._paths = {canonical(path): APIS[api] for path, api in (paths or {}).items()}
        self._pipeline = Pipeline(app, self.core)

    async def aclose(self) -> None:
        """Called for you at the end of the ASGI lifespan."""
        if self._problem:
            return
        await self.core.aclose()
        await self._pipeline.aclose()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        if self._problem:
            raise self._problem
        path = canonical(scope["path"])
        within_app = canonical(scope["path"].removeprefix(root)) if (root := scope.get("root_path")) else path
        api = self._paths.get(path) or self._paths.get(within_app) or api_for(path)
        try:
            if api and scope.get("method") == "POST":
                await self._pipeline.run(api, scope, receive, send)
            else:
                await self._other(scope, receive, send, path, api)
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

    async def _other(self, scope: Scope, receive: Receive, send: Send, path: str, api: Api | None) -> None:
        socket = scope["type"] == "websocket"
        route = ("realtime" if api else unguarded_route(path)) if socket or scope["method"] == "POST" else None
        if route:
            self.core.metrics.unguarded(route)
        if not route or self.core.settings.unguarded_routes == "allow":
            await self.app(scope, receive, send)
        elif socket:
            await send({"type": "websocket.close", "code": 1008})
        else:
            message = "This route cannot be guarded, so it is refused. Use Chat Completions, Responses or Messages."
            raise Rejection(403, "unguarded_route", message)
