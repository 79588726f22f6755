"""The first stage: calls the safer model or else the primary, and turns the answer into events."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, suppress
from dataclasses import replace

from starlette.types import Message, Scope

from guard.outcome import Facts, status_failure
from guard.reply.calls import Call, Router
from guard.reply.foreign import Foreign, in_lines, streams_text, text_events
from guard.reply.plan import BODY_HEADERS, MAX_REPLY, Event, Events, Head, Opaque, Plan
from guard.transport.exchange import Exchange, Failure
from guard.transport.http import Inflater, header, readable, with_body, without
from guard.wire.events import End, Failed, Finish, Frame, Other, ReplyEvent, Start, Text, Thinking, ToolCall
from guard.wire.values import parsed
from policies import Decision

# The app must see these: a 200 would hide that its key is wrong, or answer someone whom it turned away.
_ALWAYS_RELAYED = (401, 403, 307, 308)
_TEMPLATE_ERROR = re.compile(rb"(?i)system (role|message)|roles must|template|jinja")


def _may_refuse_system(status: int, body: bytes) -> bool:
    """Servers word this in many ways, and llama.cpp reports a chat template's complaint as a fault of its own."""
    if status in (400, 422):
        return b"content_filter" not in body
    return status == 500 and bool(_TEMPLATE_ERROR.search(body))


class Attempts:
    def __init__(self, plan: Plan, router: Router, scope: Scope) -> None:
        self._plan, self._router, self._scope = plan, router, readable(scope)
        self._exchanges: list[Exchange] = []
        self._silence = 0.0
        """Seconds spent waiting since the model last made progress. A keep-alive is none."""

    async def aclose(self) -> None:
        for exchange in self._exchanges:
            exchange.abandon()
        for exchange in self._exchanges:
            await exchange.wait_closed()

    async def ask(self, decision: Decision) -> Events:
        """One answer, ending in `End`, `Failed` or `Opaque`. Close it before asking again."""
        calls = self._router.calls(self._plan, self._scope, decision)
        while calls:
            call = calls.pop(0)
            unchanged = self._plan.raw and call.body is self._plan.turn.body
            request = (call.scope, self._plan.raw) if unchanged else with_body(call.scope, call.body)
            self._exchanges.append(exchange := Exchange(call.app, *request))
            head, begun, self._silence = None, False, 0
            try:
                head = self._head(call, await self._next(exchange))
                error_body = await self._error_body(exchange, head) if head.status >= 300 else b""
                if call.without_system and _may_refuse_system(head.status, error_body):
                    calls.insert(0, call.without_system)
                    continue
                async with aclosing(self._answer(exchange, head, error_body, last=not calls)) as events:
                    async for event in events:
                        framed = isinstance(event, ReplyEvent) and event.frame and event.frame.data
                        begun |= bool(framed) or isinstance(event, Text)
                        yield event
                return
            except Failure as error:
                failed = Failed(error.kind, str(error), error.frame)
            finally:
                exchange.abandon()
            if not (begun or (head and head.shape == "text")):
                yield self._plan.own_head(head)
            if begun or not calls:
                yield failed
                return
            yield Facts(upstream_failures=("safer_model",))

    def _head(self, call: Call, start: Message) -> Head:
        status, headers = start["status"], list(start.get("headers", []))
        streamed = status < 300 and self._plan.api.is_stream(self._plan.turn, header(headers, b"content-type"))
        head = Head(streamed, status, headers, safer=call.safer, on_safer_upstream=call.on_safer_upstream)
        return replace(head, shape="text") if self._is_apps(head) and streams_text(head) else head

    def _is_apps(self, head: Head) -> bool:
        return self._router.own_app and not head.on_safer_upstream

    async def _error_body(self, exchange: Exchange, head: Head) -> bytes:
        return b"".join([chunk async for chunk in self._chunks(exchange, replace(head, headers=[]))])

    async def _answer(self, exchange: Exchange, head: Head, error_body: bytes, *, last: bool) -> Events:
        """Raises Failure. The head waits for the first event, so that a notice which cannot wait still has a stream."""
        inflated = replace(head, headers=without(head.headers, *BODY_HEADERS))
        foreign = Foreign(self._plan, head) if self._is_apps(head) else None
        if head.status >= 300:
            relayed = head.status in _ALWAYS_RELAYED or self._plan.api.client_recovers(parsed(error_body))
            if not last or (self._plan.stands_in and not relayed):
                raise Failure(status_failure(head.status), f"The upstream answered with {head.status}.")
            yield head
            yield Facts(upstream_failures=(status_failure(head.status),) if head.status >= 400 else ())
            yield Opaque(error_body)
        elif head.streamed:
            unsent = [inflated]
            async for event in self._stream(exchange, head, foreign):
                if unsent:
                    yield unsent.pop()
                yield event
        elif head.shape == "text":
            yield replace(inflated, streamed=True)
            async for part in text_events(self._chunks(exchange, head)):
                yield part
        elif foreign and in_lines(head):
            async for part in foreign.lines(self._chunks(exchange, head), inflated):
                yield part
        else:
            whole = self._whole(b"".join([chunk async for chunk in self._chunks(exchange, head)]), foreign)
            yield inflated
            for part in whole:
                yield part

    def _whole(self, raw: bytes, foreign: Foreign | None) -> list[Event]:
        if events := self._plan.api.decode(reply := parsed(raw)):
            return [Start(Frame(raw, reply)), *events, End()]
        if foreign and raw and not reply.get("error"):
            return list(foreign.whole(raw))
        if self._plan.stands_in:
            raise Failure("broken", "The upstream's reply is not one of this API.")
        return [Opaque(raw)]

    async def _stream(self, exchange: Exchange, head: Head, foreign: Foreign | None) -> Events:
        finished = dict[int, bool]()
        try:
            async for events in self._decoded(exchange, head):
                for event in events:
                    if isinstance(event, Failed):
                        raise Failure(event.kind, event.message, event.frame)
                    if foreign and foreign.has_words and isinstance(event, Finish):
                        continue  # what a decoder makes of `[DONE]`
                    if not (isinstance(event, Other) and event.idle) or (foreign and event.frame and event.frame.data):
                        self._silence = 0
                    if isinstance(event, Text | Thinking | ToolCall | Finish):
                        finished[event.choice] = finished.get(event.choice) or isinstance(event, Finish)
                    foreign = foreign if isinstance(event, Other) else None
                    for each in foreign.follow(event) if foreign and isinstance(event, Other) else (event,):
                        yield each
            # Where the guard adds no text, a stream of the app's own shape is none of its business.
            complete = (finished and all(finished.values())) or (foreign and foreign.has_words)
            if self._plan.takes_text and (finished or self._plan.decision.notice) and not complete:
                raise Failure("broken", "The upstream's reply ended early.")
        except Failure as failure:
            if not (finished and all(finished.values())):
                raise
            yield Facts(upstream_failures=(failure.kind,))
        yield End()

    async def _decoded(self, exchange: Exchange, head: Head) -> AsyncIterator[Iterable[ReplyEvent]]:
        framing, decoder = self._plan.api.framing(self._plan.turn), self._plan.api.decoder()
        try:
            async for chunk in self._chunks(exchange, head):
                yield decoder.decode(framing.feed(chunk))
        except Failure:
            yield decoder.close()
            raise
        yield decoder.decode(framing.close())
        yield decoder.close()

    async def _chunks(self, exchange: Exchange, head: Head) -> AsyncIterator[bytes]:
        size, more = 0, True
        try:
            inflate = Inflater(head.headers, MAX_REPLY)
            while more:
                message = await self._next(exchange)
                chunk, more = inflate(message.get("body", b"")), message.get("more_body", False)
                if (size := size + len(chunk)) > MAX_REPLY:
                    raise ValueError("it is too large")
                if not head.streamed and chunk.strip():
                    self._silence = 0
                yield chunk
        except ValueError as error:
            raise Failure("broken", f"The upstream's reply cannot be read: {error}.") from None

    async def _next(self, exchange: Exchange) -> Message:
        if not self._plan.urgent:
            return await exchange.next()
        clock = asyncio.get_running_loop().time
        started, left = clock(), self._plan.deadlines.at_risk_timeout - self._silence
        with suppress(TimeoutError):
            if left > 0:
                async with asyncio.timeout(left):
                    message = await exchange.next()
                self._silence += clock() - started
                return message
        raise Failure("timeout", "The upstream timed out.")
