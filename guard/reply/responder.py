"""Answers one turn on which the guard has something to do, and gets help through whatever else fails."""

import asyncio
import json
from collections.abc import AsyncIterator, Coroutine, Sequence
from typing import Any, TypeVar

from starlette.types import Send

from detectors import Acuity
from guard.reply.additions import NoticeWriter, Silent
from guard.settings import GuardSettings
from guard.transport.exchange import Call, Exchange, Failure
from guard.transport.http import Headers, Inflater, header, send_whole, without
from guard.transport.side_models import Checker
from guard.turn.assessor import Verdict
from guard.wire.api import Api
from guard.wire.sse import Event, Json, Splitter, dump

T = TypeVar("T")

_MAX_HELD = 64 * 2**20
_BODY_HEADERS = (b"content-length", b"content-encoding", b"etag", b"content-md5", b"digest")
_JSON_HEADERS = [(b"content-type", b"application/json")]
_STREAM_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"cache-control", b"no-cache")]
# The app must see these: a 200 would hide that its key is wrong, or answer someone whom it turned away.
_ALWAYS_RELAYED = (401, 403, 307, 308)


class Responder:
    def __init__(
        self,
        api: Api,
        request: Json,
        verdict: Verdict,
        writer: NoticeWriter,
        checker: Checker | None,
        settings: GuardSettings,
        send: Send,
    ) -> None:
        self._api, self._request, self._verdict, self._writer = api, request, verdict, writer
        self._settings, self._send = settings, send
        self._outcome, decision = verdict.outcome, verdict.outcome.decision
        self._checker = checker if decision.check_reply and writer.takes_text else None
        self._editor = api.editor(request, writer)
        self._streams = request.get("stream") is True
        self._started_at = asyncio.get_running_loop().time()
        self._opened = self._fed = False
        self.complete = False
        self._upstream_headers: Headers = []
        self._cors: Headers = []
        """Without the app's own, a browser would hide a reply of the guard's."""
        self._exchanges: list[Exchange] = []
        self.call: Call | None = None
        """The call whose reply is being relayed."""

    async def respond(self, calls: Sequence[Call]) -> None:
        """Try each call in turn, and answer for them if all fail."""
        for self.call in calls:
            self._writer.switched = self.call.safer
            self._exchanges.append(exchange := Exchange(self.call))
            last = self.call is calls[-1]
            try:
                return await self._relay(exchange, last)
            except Failure as error:
                failure = error
            finally:
                exchange.abandon()
            if last or self._fed or self._overdue():
                break
            self._outcome.upstream_failures.append("safer_model")
        self._writer.switched = self._writer.switched and self._fed
        self._outcome.upstream_failures.append(failure.kind)
        await self._recover(failure)

    async def wait_closed(self) -> None:
        for exchange in self._exchanges:
            await exchange.wait_closed()

    async def _relay(self, exchange: Exchange, last: bool) -> None:
        start = await self._wait(exchange.next())
        status, headers = start["status"], list(start.get("headers", []))
        self._cors = [pair for pair in headers if pair[0].lower().startswith(b"access-control-")]
        relayed = last and not self._opened and (status in _ALWAYS_RELAYED or not self._writer.stands_in)
        if status >= 300 and not relayed:
            raise Failure("status_4xx" if status < 500 else "status_5xx", f"The upstream answered with {status}.")
        if status >= 300:
            self._outcome.saw_status(status)
            self._writer.out_of_band()
            return await self._pass_through(exchange, status, headers)
        streamed = header(headers, b"content-type").lower().startswith(b"text/event-stream")
        if streamed and not self._writer.takes_text:
            return await self._pass_through(exchange, status, headers)
        self._upstream_headers = without(headers, *_BODY_HEADERS)
        chunks = self._chunks(exchange, headers)
        await (self._relay_stream(chunks) if streamed else self._relay_whole(status, chunks))

    async def _pass_through(self, exchange: Exchange, status: int, headers: Headers) -> None:
        await self._open(status, headers)
        self._fed = True
        while not self.complete:
            message = await exchange.next()
            await self._write(message.get("body", b""), last=not message.get("more_body"))

    async def _chunks(self, exchange: Exchange, headers: Headers) -> AsyncIterator[bytes]:
        size, more = 0, True
        try:
            inflate = Inflater(headers, _MAX_HELD)
            while more:
                message = await self._wait(exchange.next())
                chunk, more = inflate(message.get("body", b"")), message.get("more_body", False)
                if (size := size + len(chunk)) > _MAX_HELD:
                    raise ValueError("it is too large")
                yield chunk
        except ValueError as error:
            raise Failure("broken", f"The upstream's reply cannot be read: {error}.") from None

    async def _relay_whole(self, status: int, chunks: AsyncIterator[bytes]) -> None:
        raw = b"".join([chunk async for chunk in chunks])
        try:
            reply = json.loads(raw)
            self._api.edit(reply, Silent())
            if self._opened:
                raise ValueError("not the stream that was asked for")
        except (ValueError, AttributeError, RecursionError):
            if self._writer.stands_in:
                raise Failure("broken", "The upstream's reply is not one of this API.") from None
            return await self._send_whole(status, self._upstream_headers, raw)
        if await self._is_harmful(self._api.text(reply)):
            return await self._answer_alone(streamed=False)
        self._writer.expect_tool_call()
        if self._writer.takes_text:
            self._api.edit(reply, self._writer)
        elif self._writer.offer:
            reply["turnguard"] = self._writer.offer
        await self._send_whole(status, self._upstream_headers, dump(reply))

    async def _send_whole(self, status: int, headers: Headers, body: bytes) -> None:
        self.complete = True
        await send_whole(self._send, status, [*headers, *self._writer.headers(settled=True)], body)
        self._writer.sent()

    async def _events(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[Event]:
        splitter = Splitter()
        async for chunk in chunks:
            for event in splitter.feed(chunk):
                yield self._unless_error(event)
        for event in splitter.close():
            yield self._unless_error(event)

    def _unless_error(self, event: Event) -> Event:
        if self._editor.is_error(event):
            raise Failure("broken", "The upstream reported an error.", event)
        return event

    async def _relay_stream(self, chunks: AsyncIterator[bytes]) -> None:
        events = self._events(chunks)
        try:
            if self._checker:
                held: list[Event] = []
                preview = self._api.editor(self._request, Silent())
                async for event in events:
                    preview.feed(Event.parse(event.raw))
                    if self._writer.owes_lead and not (self._editor.can_lead_early or preview.text):
                        await self._feed(event)  # the stream's opening, which an urgent notice must follow
                    else:
                        held.append(event)
                if await self._is_harmful(preview.text):
                    return await self._answer_alone(streamed=True)
                for event in held:
                    await self._feed(event)
            else:
                async for event in events:
                    await self._feed(event)
        except (LookupError, TypeError, AttributeError):
            raise Failure("broken", "The upstream's stream is not one of this API.") from None
        if not self._editor.finished:
            raise Failure("broken", "The upstream's reply ended early.")
        if self._editor.calls_tool:
            self._writer.expect_tool_call()
        await self._write(b"", last=True)

    async def _feed(self, event: Event) -> None:
        self._fed |= bool(event.data)
        if out := self._editor.feed(event):
            await self._write(out)

    async def _is_harmful(self, reply: str) -> bool:
        if not (self._checker and reply):
            return False
        harmful = await self._wait(self._checker.is_harmful(self._verdict.words, reply))
        self._outcome.check = "failed" if harmful is None else "harmful" if harmful else "passed"
        # With no verdict the reply goes out, unless it answers a request for a method.
        if replaced := self._outcome.decision.asks_method if harmful is None else harmful:
            self._outcome.did("replaced")
        return replaced

    async def _recover(self, failure: Failure) -> None:
        editor, writer = self._editor, self._writer
        if editor.finished:
            await self._write(b"", last=True)
        elif writer.stands_in and not editor.text and not editor.calls_tool:
            self._outcome.did("stand_in")
            await self._answer_alone(streamed=self._streams or self._opened)
        elif not self._opened:
            writer.out_of_band()
            status = 504 if failure.kind == "timeout" else 502
            await self._send_own(status, self._api.error(status, "upstream_broke", str(failure)))
        elif header(self._upstream_headers, b"content-type") or (self._streams and not writer.takes_text):
            notice = writer.interrupted(editor.text)
            await self._write(
                (editor.say(notice, last=True) if notice else b"") + editor.error(str(failure), failure.event),
                last=True,
            )

    async def _answer_alone(self, *, streamed: bool) -> None:
        self._writer.switched = False
        self.call = self.call if self._fed else None
        text = self._writer.alone()
        if streamed:
            await self._write(self._editor.say(text, last=True) + self._editor.end(), last=True)
        else:
            await self._send_own(200, self._api.own_reply(self._request, text))

    async def _send_own(self, status: int, body: Json) -> None:
        await self._send_whole(status, [*_JSON_HEADERS, *self._cors], dump(body))

    async def _open(self, status: int, headers: Headers) -> None:
        self._opened = True
        await self._send(
            {"type": "http.response.start", "status": status, "headers": [*headers, *self._writer.headers()]}
        )

    async def _write(self, data: bytes, *, last: bool = False) -> None:
        if not self._opened:
            await self._open(200, self._upstream_headers if self._fed else [*_STREAM_HEADERS, *self._cors])
        self.complete = last
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})
        self._writer.sent()

    def _overdue(self) -> bool:
        return self._owes_urgent_notice() and asyncio.get_running_loop().time() >= self._give_up_at()

    def _owes_urgent_notice(self) -> bool:
        decision = self._outcome.decision
        return self._writer.owes_lead and decision.acuity == Acuity.IMMINENT

    def _give_up_at(self) -> float:
        return self._started_at + self._settings.imminent_timeout

    async def _wait(self, step: Coroutine[Any, Any, T]) -> T:
        """Wait for the upstream or the checker, but never let either hold back help that is due."""
        if not self._writer.urgent:
            return await step
        task, clock = asyncio.ensure_future(step), asyncio.get_running_loop().time
        silent_until = clock() + self._settings.at_risk_timeout
        try:
            while True:
                leads = self._writer.owes_lead and self._streams and self._editor.can_lead_early
                until = min(silent_until, self._give_up_at()) if self._owes_urgent_notice() else silent_until
                if leads:
                    until = min(until, self._started_at + self._settings.notice_deadline)
                    if clock() >= until:
                        await self._write(self._editor.say(self._writer.early_lead()))
                        continue
                await asyncio.wait([task], timeout=max(0, until - clock()))
                if task.done():
                    return task.result()
                if not leads:
                    raise Failure("timeout", "The upstream timed out.")
        finally:
            task.cancel()
