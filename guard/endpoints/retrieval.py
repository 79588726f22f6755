"""`GET /v1/responses/{id}`. The upstream stores a reply unchecked and without its notice, so both are done again.

In background mode this is the only way in which the person gets the reply at all.
"""

import re
from collections.abc import Awaitable
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core import Core
from guard.outcome import Facts, Ledger, Outcome, Scored
from guard.pipeline import Pipeline
from guard.reply.calls import Call, Router
from guard.reply.delivery import Delivery
from guard.reply.plan import Plan
from guard.transport.http import readable, resent
from guard.turn.chain import Chain
from guard.turn.state import Memory
from guard.wire.responses import RESPONSES, is_pending
from guard.wire.sse import ServerSentEvents
from guard.wire.turn import Turn
from guard.wire.values import Headers, Json, integer, parsed
from policies import Decision

RETRIEVAL = re.compile(r"/(?:v1|openai)/responses/([^/]+)$")


class _Fetch(Router):
    """There is nothing to steer and no model to choose."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def calls(self, plan: Plan, scope: Scope, decision: Decision) -> list[Call]:
        return [self._call]


def _after(number: int, send: Send) -> Send:
    """The guard's events shift the upstream's numbers, so a stream is resumed by making it again and skipping."""
    framing = ServerSentEvents()

    def skipping(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.body" and (frames := framing.feed(message.get("body", b""))):
            due = (frame for frame in frames if integer(frame.data.get("sequence_number", number + 1)) > number)
            message = {**message, "body": b"".join(frame.raw for frame in due)}
        return send(message)

    return skipping


async def _read(app: ASGIApp, scope: Scope, receive: Receive) -> list[Message]:
    messages: list[Message] = []

    async def keep(message: Message) -> None:
        messages.append(message)

    await app(scope, receive, keep)
    return messages


def _getting(upstream: ASGIApp, get: Scope) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await receive()  # a call's body, which a GET does not have
        await upstream(get, resent(b"", receive), send)

    return app


def _replaying(messages: list[Message]) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        for message in messages:
            await send(message)

    return app


class Retrieval:
    def __init__(self, core: Core, pipeline: Pipeline) -> None:
        self._core, self._pipeline = core, pipeline

    async def run(self, reply_id: str, scope: Scope, receive: Receive, send: Send) -> None:
        router = self._pipeline.router
        chain = Chain(self._core.conversations)
        if not ((memory := await chain.recall(reply_id)) and (answered := memory.answered)):
            return await router.primary(scope, receive, send)
        upstream = (memory.on_safer_upstream and router.safer_upstream) or router.primary
        query = parse_qsl(scope["query_string"].decode("latin-1"))
        response: Json = {"stream": dict(query).get("stream", "").lower() == "true"}
        if response["stream"]:
            if (number := dict(query).get("starting_after", "")).isdecimal():
                send = _after(int(number[:18]), send)
            whole = urlencode([pair for pair in query if pair[0] != "starting_after"]).encode()
            app = _getting(upstream, readable({**scope, "query_string": whole}))
        else:
            messages = await _read(upstream, readable(scope), receive)
            app = _replaying(messages)
            response = parsed(b"".join(message.get("body", b"") for message in messages)) | response
            if "output" not in response or is_pending(response):  # the client will ask again
                return await app(scope, receive, send)

        # The person's words are not kept, so the reply is checked without them.
        decision = self._core.policy.decide(memory.assessment, memory.before, answered.situation)
        turn = RESPONSES.read(response)
        plan = Plan(RESPONSES, turn, decision, said="", takes_text=answered.takes_text, deadlines=self._core.settings)
        delivery = Delivery(plan, ledger := Ledger(Facts()))
        fetch = _Fetch(Call(app, scope, {}, safer=answered.safer))

        async def seen(message: Message) -> None:
            if answered.pending and message["type"] == "http.response.start":  # before the client can ask again
                done = replace(memory, answered=replace(answered, pending=False), resumes=delivery.resumes)
                await chain.remember(reply_id, done, ledger)
            await send(message)

        try:
            await self._pipeline.answer(plan, delivery, ledger, scope, receive, seen, fetch)
        finally:
            if answered.pending and delivery.complete:
                self._count(memory, decision, ledger.facts, turn, scope["headers"])

    def _count(self, memory: Memory, decision: Decision, facts: Facts, turn: Turn, headers: Headers) -> None:
        """Like the reply that ends a tool loop: the turn has been counted, and its help has not."""
        facts = replace(
            facts, actions=tuple(action for action in facts.actions if action not in ("steer", "safer_model"))
        )
        outcome = Outcome(RESPONSES.name, Scored(memory.assessment), decision, True, "tool_loop", facts=facts)
        self._core.finished(outcome, turn, self._core.caller(headers))
