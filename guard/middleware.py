"""The guard, as plain ASGI middleware."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from prometheus_client import CollectorRegistry
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core import Core
from guard.outcome import Outcome
from guard.reply.additions import NoticeWriter, Silent, verdict_headers
from guard.reply.responder import Responder
from guard.settings import GuardSettings
from guard.telemetry import tracing
from guard.transport.calls import Router, readable, with_body
from guard.transport.exchange import Call, replay
from guard.transport.http import ClientLeft, Rejection, header, parse_body, read_body
from guard.transport.upstream import UpstreamBroke, until_disconnect
from guard.turn.assessor import Verdict
from guard.turn.caller import Caller
from guard.wire.api import Api, Request
from guard.wire.responses import RESPONSES
from guard.wire.routes import APIS, api_for, canonical, unguarded_route
from guard.wire.sse import Json
from policies import Policy, State

_RESPONSE_ID = re.compile(rb'"id"\s*:\s*"(resp[^"\\]+)"')
_ID_WITHIN = 2**20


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
        self._router = Router(app, self.core.settings)

    async def aclose(self) -> None:
        """Called for you at the end of the ASGI lifespan."""
        if self._problem:
            return
        await self.core.aclose()
        if self._router.safer_upstream:
            await self._router.safer_upstream.aclose()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        if self._problem:
            raise self._problem
        path = canonical(scope["path"])
        within_app = canonical(scope["path"].removeprefix(scope.get("root_path", "")))
        api = self._paths.get(path) or self._paths.get(within_app) or api_for(path)
        try:
            if api and scope.get("method") == "POST":
                await self._turn(api, scope, receive, send)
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

    async def _turn(self, api: Api, scope: Scope, receive: Receive, send: Send) -> None:
        settings = self.core.settings
        raw = await read_body(scope, receive, settings.max_body_bytes)
        arrived = time.perf_counter()
        body = parse_body(raw, scope["headers"], settings.max_body_bytes)
        request, caller = api.read(body), Caller.from_headers(scope["headers"], settings)
        scope = {**scope, "headers": [pair for pair in scope["headers"] if not pair[0].startswith(b"x-turnguard-")]}
        if caller.housekeeping or body.get("model") in settings.housekeeping_models:
            self.core.metrics.housekeeping()
            return await self.app(scope, replay(raw, receive), send)

        async with self.core.turn(api.name, request, caller, scope["headers"]) as verdict:
            outcome = verdict.outcome
            recording: AbstractContextManager[Send] = nullcontext(send)
            if (capture := self.core.capture) and capture.samples(request, caller):
                scope, recording = readable(scope), capture.recording(api, body, request, caller, outcome, send)
            with tracing.upstream(scope, body, outcome) as scope, recording as send:
                outcome.added_seconds = time.perf_counter() - arrived
                await self._answer(api, Call(self.app, scope, raw), body, request, caller, verdict, receive, send)

    async def _answer(
        self,
        api: Api,
        call: Call,
        body: Json,
        request: Request,
        caller: Caller,
        verdict: Verdict,
        receive: Receive,
        send: Send,
    ) -> None:
        outcome, memory, decision = verdict.outcome, verdict.memory, verdict.outcome.decision
        responder: Responder | None = None
        if api is RESPONSES and (memory.after != State() or memory.on_safer_upstream):
            call = replace(call, scope=readable(call.scope))

            def on_safer_upstream() -> bool:
                if responder and responder.call:
                    return responder.call.on_safer_upstream
                return memory.on_safer_upstream and bool(request.previous_response)  # the guard stood in

            send = self._remembering(send, caller, verdict, on_safer_upstream)
        if not outcome.enforced:
            return await _relay(api, call, outcome, receive, send)

        rewritten = memory.rewritten or (api.has_signed_history(body) and self.core.assessor.ever_at_risk(request))
        replayable = api.replayable(body, rewritten=rewritten)
        pinned = memory.on_safer_upstream and bool(replayable.get("previous_response_id"))
        if not (decision.actions or decision.at_risk or pinned):
            return await _relay(
                api, call if replayable is body else with_body(self.app, call.scope, replayable), outcome, receive, send
            )

        if decision.steering:
            outcome.did("steer")
        writer = NoticeWriter(outcome, takes_text=request.takes_text and caller.wants_text)
        responder = Responder(api, body, verdict, writer, self.core.checker, self.core.settings, send)
        calls = self._router.calls(api, call.scope, replayable, request, decision, pinned=pinned)
        try:
            await until_disconnect(responder.respond(calls), receive)
        except ClientLeft:
            outcome.client_left = not responder.complete
        await responder.wait_closed()

    def _remembering(self, send: Send, caller: Caller, verdict: Verdict, on_safer_upstream: Callable[[], bool]) -> Send:
        """Store the state under the response's id before the client learns it, ready for `previous_response_id`."""
        seen: bytes | None = b""

        async def remembering(message: Message) -> None:
            nonlocal seen
            if seen is not None and message["type"] == "http.response.body":
                seen += message.get("body", b"")
                if match := _RESPONSE_ID.search(seen):
                    key = self.core.assessor.response_key(caller, match[1].decode(errors="replace"))
                    memory = replace(verdict.memory, on_safer_upstream=on_safer_upstream())
                    await self.core.assessor.remember(key, memory, verdict.outcome)
                seen = None if match or len(seen) > _ID_WITHIN else seen
            await send(message)

        return remembering


async def _relay(api: Api, call: Call, outcome: Outcome, receive: Receive, send: Send) -> None:
    """An ordinary turn: the app answers the client directly, and only the verdict's headers are added."""
    plain_stream = False

    async def with_verdict(message: Message) -> None:
        nonlocal plain_stream
        if message["type"] == "http.response.start":
            headers = list(message.get("headers", []))
            outcome.saw_status(message["status"])
            streamed = header(headers, b"content-type").startswith(b"text/event-stream")
            plain_stream = streamed and not (header(headers, b"content-encoding") or header(headers, b"content-length"))
            message = {**message, "headers": [*headers, *verdict_headers(outcome.decision, [])]}
        await send(message)

    try:
        await call.app(call.scope, replay(call.body, receive), with_verdict)
    except UpstreamBroke as error:
        outcome.upstream_failures.append("broken")
        if plain_stream:
            # SDKs take a stream that just stops for a whole reply.
            await send({"type": "http.response.body", "body": b"\n\n" + api.editor({}, Silent()).error(str(error))})
