"""uvicorn's HTTP protocol, with the limits that it lacks: on a request's head, and on a request that stalls."""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from guard.wire.routes import client_api
from guard.wire.values import dump

MAX_HEAD = 64 * 2**10
_LINGER = 2
"""Seconds for which a refused client's bytes are discarded. Closing on them would reset the answer away."""


class LimitedProtocol(HttpToolsProtocol):
    patience: float
    """The seconds that a head may take, and that a body may pause."""

    _timer: asyncio.TimerHandle | None = None
    _unparsed = 0
    """The bytes since the last that were of a body."""
    _in_head = _in_body = _refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not (self._refused or self.transport.is_closing()):
            if not (room := MAX_HEAD - self._unparsed):
                return self._refuse(431, "headers_too_large", f"The request's headers pass {MAX_HEAD:,} bytes.")
            piece, data = data[:room], data[room:]
            self._unparsed += len(piece)
            super().data_received(piece)
        if (self._in_head or self._in_body or self._unparsed) and not (self._timer or self._refused):
            self._timer = self.loop.call_later(self.patience, self._stalled)

    def on_message_begin(self) -> None:
        self._in_head = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_head, self._in_body = False, True
        self._progressed()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progressed()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_body = False
        self._progressed()
        super().on_message_complete()

    def _progressed(self) -> None:
        self._unparsed = 0
        self._stop_timer()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    @property
    def _answering(self) -> bool:
        return bool(self.cycle and not self.cycle.response_complete)

    def _stalled(self) -> None:
        if self.flow.read_paused or (self._answering and not self._in_body):  # the wait is not the client's doing
            self._timer = self.loop.call_later(self.patience, self._stalled)
        else:
            self._refuse(408, "request_timeout", "The request stopped arriving (body_timeout).")

    def _refuse(self, status: int, code: str, message: str) -> None:
        self._refused = True
        self._stop_timer()
        if self._answering or self._in_body:
            if self.cycle.response_started or not self._in_body:
                return self.transport.close()
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        body = dump(client_api("", self.headers or []).error(status, code, message))
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\nconnection: close"
        self.transport.write(b"%b\r\ncontent-length: %d\r\n\r\n%b" % (head.encode(), len(body), body))
        self.transport.write_eof()
        self._timer = self.loop.call_later(_LINGER, self.transport.close)
