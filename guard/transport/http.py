"""Headers, encodings and whole responses."""

import zlib
from collections.abc import Iterable

from starlette.types import Message, Receive, Scope, Send

from guard.wire.routes import client_api
from guard.wire.values import Headers, Json, dump

_INFLATED = (b"gzip", b"x-gzip", b"deflate")


class Rejection(Exception):
    """A request that gets an error. The message never quotes the request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    async def send(self, scope: Scope, send: Send) -> None:
        error = client_api(scope["path"], scope["headers"]).error(self.status, self.code, str(self))
        # The rest of a body that was given up on would otherwise hold the connection.
        await send_json(send, self.status, error, [(b"connection", b"close")] if self.status == 408 else [])


class ClientLeft(Exception):
    pass


def header(headers: Headers, name: bytes) -> bytes:
    return next((value for key, value in headers if key.lower() == name), b"")


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def readable(scope: Scope) -> Scope:
    """Ask for a reply that the guard can read."""
    return {**scope, "headers": [*without(scope["headers"], b"accept-encoding"), (b"accept-encoding", b"identity")]}


def inflatable(scope: Scope) -> Scope:
    """The same, while the client keeps its compression, and mostly its own header."""
    offered = [part.strip() for part in header(scope["headers"], b"accept-encoding").lower().split(b",")]
    known = [part for part in offered if part.partition(b";")[0].strip() in (b"", b"identity", *_INFLATED)]
    if known == offered:
        return scope
    accepted = (b"accept-encoding", b", ".join(known) or b"identity")
    return {**scope, "headers": [*without(scope["headers"], b"accept-encoding"), accepted]}


def with_body(scope: Scope, body: Json) -> tuple[Scope, bytes]:
    raw = dump(body)
    headers = without(scope["headers"], b"content-length", b"content-encoding", b"transfer-encoding")
    return {**scope, "headers": [*headers, (b"content-length", b"%d" % len(raw))]}, raw


def resent(body: bytes, then: Receive) -> Receive:
    """A `receive` that gives a body which has already been read."""
    pending = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive() -> Message:
        return pending.pop() if pending else await then()

    return receive


async def send_whole(send: Send, status: int, headers: Headers, body: bytes) -> None:
    headers = [*without(headers, b"content-length", b"transfer-encoding"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def send_json(send: Send, status: int, value: Json, headers: Iterable[tuple[bytes, bytes]] = ()) -> None:
    await send_whole(send, status, [(b"content-type", b"application/json"), *headers], dump(value))


class Inflater:
    """Undoes a Content-Encoding, up to a limit. Raises ValueError for an unknown encoding or corrupt data."""

    def __init__(self, headers: Headers, limit: int) -> None:
        encoding = header(headers, b"content-encoding").strip().lower()
        if encoding not in (b"", b"identity", *_INFLATED):
            raise ValueError("the content encoding is not supported: use gzip, deflate or none")
        self._zlib = zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in _INFLATED else None
        self._limit = limit

    def __call__(self, chunk: bytes) -> bytes:
        """At most one byte more than the limit, so that the caller can tell."""
        try:
            return self._zlib.decompress(chunk, self._limit + 1) if self._zlib else chunk
        except zlib.error:
            raise ValueError("the body does not match its content encoding") from None
