"""Checks an ordinary turn's reply on its way to the client. What goes out is the upstream's own bytes."""

from collections.abc import Callable
from contextlib import suppress

from starlette.types import Message, Send

from guard.outcome import Ledger
from guard.reply.foreign import words_in
from guard.reply.plan import MAX_REPLY, Caught, Event, Head, Opaque, Plan
from guard.reply.vetting import Vetting
from guard.transport.http import Inflater, header, without
from guard.transport.upstream import UpstreamBroke
from guard.wire.events import End, Failed, ReplyEvent
from guard.wire.values import parsed

_FRAMING = (b"content-length", b"content-encoding")


class Watch:
    """A `send`. It passes on everything, and is what a reply that cannot be read gets."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.caught: Caught | None = None

    async def __call__(self, message: Message) -> None:
        await self._send(message)

    async def finish(self) -> None:
        """The app has returned, perhaps before its reply was complete."""


def watch(plan: Plan, start: Message, vetting: Vetting, ledger: Ledger, send: Send, stop: Callable[[], None]) -> Watch:
    """The watch for the reply that begins with `start`. `stop` cancels the app."""
    headers = start["headers"]
    streamed = plan.api.is_stream(plan.turn, kind := header(headers, b"content-type"))
    # Text of unknown length may be streaming, and must not wait.
    whole = kind.lower().startswith(b"application/json") or header(headers, b"content-length")
    if plan.check and start["status"] < 300 and (streamed or whole):
        with suppress(ValueError):
            head, inflate = Head(streamed, start["status"], headers), Inflater(headers, MAX_REPLY)
            if not plan.check.enforced:
                return _Shadow(send, plan, head, inflate, vetting)
            if streamed:
                return _Stream(send, plan, head, inflate, vetting, stop)
            return _Whole(send, plan, head, inflate, vetting, ledger)
    return Watch(send)


def _whole_events(plan: Plan, head: Head, raw: bytes) -> list[Event]:
    return [*plan.api.decode(parsed(raw))] or ([Opaque(raw, words_in(head, raw))] if plan.own_app else [])


def _stream_events(plan: Plan, raw: bytes) -> list[ReplyEvent]:
    return list(plan.api.decoder().decode(plan.api.framing(plan.turn).feed(raw)))


def _is_last(message: Message) -> bool:
    return message["type"] == "http.response.body" and not message.get("more_body")


class _Whole(Watch):
    """An unstreamed reply waits, with its headers, for the verdict."""

    def __init__(self, send: Send, plan: Plan, head: Head, inflate: Inflater, vetting: Vetting, ledger: Ledger) -> None:
        super().__init__(send)
        self._plan, self._head, self._inflate, self._vetting, self._ledger = plan, head, inflate, vetting, ledger
        self._held: list[Message] = []
        self._size, self._over = 0, False

    async def __call__(self, message: Message) -> None:
        if self._over:
            return None if self.caught else await self._send(message)
        self._held.append(message)
        self._size += len(message.get("body", b""))
        if _is_last(message) or self._size > MAX_REPLY:
            await self.finish()

    async def finish(self) -> None:
        held, self._held, self._over = self._held, [], True
        if not held:
            return
        events: list[Event] = []
        with suppress(ValueError):
            raw = self._inflate(b"".join(message.get("body", b"") for message in held))
            events = _whole_events(self._plan, self._head, raw)
        await self._vetting.whole(events)
        if self._vetting.behaviours:
            self._ledger.add(self._vetting.facts)  # so that the headers name the event
        if self._vetting.stopped:
            self.caught = Caught(self._head, self._vetting.behaviours, events)
            return
        for message in held:
            await self._send(message)


class _Shadow(Watch):
    """Holds nothing back, and reads the reply once the client has it."""

    def __init__(self, send: Send, plan: Plan, head: Head, inflate: Inflater, vetting: Vetting) -> None:
        super().__init__(send)
        self._plan, self._head, self._inflate, self._vetting = plan, head, inflate, vetting
        self._body = bytearray()

    async def __call__(self, message: Message) -> None:
        await self._send(message)
        if len(self._body) < MAX_REPLY:
            self._body += message.get("body", b"")

    async def finish(self) -> None:
        with suppress(ValueError):
            raw, plan, head = self._inflate(bytes(self._body)), self._plan, self._head
            await self._vetting.whole(_stream_events(plan, raw) if head.streamed else _whole_events(plan, head, raw))


class _Stream(Watch):
    """Each whole frame goes on at once. Only one that ends the reply, or calls a tool, waits for the checks before it.

    It keeps bytes and not events, which take far more memory, and decodes them again if the reply has to be cut.
    """

    def __init__(
        self, send: Send, plan: Plan, head: Head, inflate: Inflater, vetting: Vetting, stop: Callable[[], None]
    ) -> None:
        super().__init__(send)
        self._plan, self._head, self._inflate, self._vetting, self._stop = plan, head, inflate, vetting, stop
        self._framing, self._decoder = plan.api.framing(plan.turn), plan.api.decoder()
        self._raw = bytearray()
        self._framed = self._sent = 0
        self._busy = self._over = self._doubted = False
        vetting.on_stop = self._on_stop

    async def __call__(self, message: Message) -> None:
        if self.caught:
            return
        if message["type"] == "http.response.start":
            # The stream may have to end otherwise than the upstream's does.
            return await self._send({**message, "headers": without(message["headers"], *_FRAMING)})
        if message["type"] != "http.response.body":
            return await self._send(message)
        last = not message.get("more_body")
        try:
            chunk = self._inflate(message.get("body", b""))
        except ValueError as error:
            raise UpstreamBroke(f"The upstream's reply cannot be read: {error}.") from None
        await self._pass(chunk, ended=last, more=not last)

    async def finish(self) -> None:
        if not (self._over or self.caught):
            await self._pass(b"", ended=True, more=True)

    async def _pass(self, chunk: bytes, *, ended: bool, more: bool) -> None:
        vetting, doubted = self._vetting, self._decoder.doubts_finish
        self._busy, self._over = True, ended
        if len(self._raw) > MAX_REPLY and not vetting.stopped:  # too long to keep, and so to cut
            vetting.on_stop, unsent, self._sent = lambda: None, bytes(self._raw[self._sent :]), len(self._raw)
            return await self._send({"type": "http.response.body", "body": unsent + chunk, "more_body": more})
        self._raw += chunk
        frames, decisive = self._framing.feed(chunk), False
        self._framed += sum(len(frame.raw) for frame in frames)
        for event in self._decoder.decode(frames + self._framing.close() if ended else frames):
            decisive |= vetting.read(event)
            self._over |= isinstance(event, Failed)
        if decisive | (ended and vetting.read(End())):
            await vetting.settle()
        # Some servers give a finish reason with every chunk. The first is taken for the end until more words come.
        self._doubted |= doubted and bool(frames)
        waits = self._decoder.doubts_finish and not (self._doubted or ended)
        if not (vetting.stopped or waits):
            # Before any words, this may be a stream of the app's own shape, which has no frames.
            end = self._framed if vetting.has_words and not ended else len(self._raw)
            if end > self._sent or not more:
                body = bytes(self._raw[self._sent : end])
                await self._send({"type": "http.response.body", "body": body, "more_body": more})
                self._sent = max(self._sent, end)
            vetting.begin()
        self._busy = False
        if vetting.stopped:
            self._on_stop(cancels=not ended)

    def _on_stop(self, *, cancels: bool = True) -> None:
        if self._busy or self.caught or (self._vetting.has_json and not self._over):
            return
        sent = _stream_events(self._plan, bytes(self._raw[: self._sent]))
        unsent: list[Event] = [*_stream_events(self._plan, bytes(self._raw))[len(sent) :]]
        self.caught = Caught(self._head, self._vetting.behaviours, unsent, sent)
        if cancels:
            self._stop()
