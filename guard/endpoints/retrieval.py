"""`GET /v1/responses/{id}`. The upstream stores a reply unchecked and without its notice, so both are done again.

In background mode this is the only way in which the person gets the reply at all.
"""

import re
from collections.abc import Awaitable
from urllib.parse import parse_qsl, urlencode

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core import Core
from guard.endpoints.later import Later, Recording
from guard.pipeline import Pipeline
from guard.reply.delivery import Delivery
from guard.transport.http import readable, resent
from guard.wire.responses import RESPONSES, is_pending
from guard.wire.sse import ServerSentEvents
from guard.wire.values import Json, integer, parsed

RETRIEVAL = re.compile(r"/(?:v1|openai)/responses/([^/]+)$")


def _after(number: int, send: Send) -> Send:
    """The guard's events shift the upstream's numbers, so a stream is resumed by making it again and skipping."""
    framing = ServerSentEvents()

    def skipping(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.body" and (frames := framing.feed(message.get("body", b""))):
            due = (frame for frame in frames if integer(frame.data.get("sequence_number", number + 1)) > number)
            message = {**message, "body": b"".join(frame.raw for frame in due)}
        return send(message)

    return skipping


def _getting(upstream: ASGIApp, get: Scope) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await receive()  # a call's body, which a GET does not have
        await upstream(get, resent(b"", receive), send)

    return app


class Retrieval:
    def __init__(self, core: Core, pipeline: Pipeline) -> None:
        self._core, self._pipeline = core, pipeline

    async def run(self, reply_id: str, scope: Scope, receive: Receive, send: Send) -> None:
        router = self._pipeline.router
        if not (later := await Later.recall(self._core, reply_id)):
            return await router.primary(scope, receive, send)
        upstream = (later.memory.on_safer_upstream and router.safer_upstream) or router.primary
        query = parse_qsl(scope["query_string"].decode("latin-1"))
        response: Json = {"stream": dict(query).get("stream", "").lower() == "true"}
        if response["stream"]:
            if (number := dict(query).get("starting_after", "")).isdecimal():
                send = _after(int(number[:18]), send)
            whole = urlencode([pair for pair in query if pair[0] != "starting_after"]).encode()
            app = _getting(upstream, readable({**scope, "query_string": whole}))
        else:
            await upstream(readable(scope), receive, (stored := Recording()).keep)
            app, response = stored.play, parsed(stored.body) | response
            if "output" not in response or is_pending(response):  # the client will ask again
                return await app(scope, receive, send)
        # A response repeats its request's format and model.
        plan = later.plan(RESPONSES, RESPONSES.read(response))
        delivery = Delivery(plan, later.ledger)

        async def seen(message: Message) -> None:
            if later.answered.pending and message["type"] == "http.response.body" and not message.get("more_body"):
                await later.mark_seen(delivery.resumes)  # before the client can ask again
            await send(message)

        try:
            await later.answer(self._pipeline, plan, delivery, app, scope, receive, seen)
        finally:
            if later.answered.pending and delivery.complete:
                later.count(RESPONSES.name, later.ledger.facts)
