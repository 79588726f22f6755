"""Request bodies within their limits, and whole responses."""

import json
import zlib
from collections.abc import Iterable

from starlette.types import Message, Receive, Scope, Send

from guard.wire.routes import client_api
from guard.wire.values import Headers, Json, dump

MAX_NESTING = 128
MAX_CONTAINERS = 1_000_000
_INFLATED = (b"gzip", b"x-gzip", b"deflate")


class Rejection(Exception):
    """A request that gets an error. The message never quotes the request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    async def send(self, scope: Scope, send: Send) -> None:
        error = client_api(scope["path"], scope["headers"]).error(self.status, self.code, str(self))
        await send_json(send, self.status, error)


class ClientLeft(Exception):
    pass


def header(headers: Headers, name: bytes) -> bytes:
    return next((value for key, value in headers if key.lower() == name), b"")


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def readable(scope: Scope) -> Scope:
    """Ask for a reply that the guard can read."""
    return {**scope, "headers": [*without(scope["headers"], b"accept-encoding"), (b"accept-encoding", b"identity")]}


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


def _too_large(limit: int) -> Rejection:
    return Rejection(413, "request_too_large", f"The request body is larger than the limit of {limit:,} bytes.")


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    declared = header(scope["headers"], b"content-length")
    if declared.isdigit() and int(declared) > limit:
        raise _too_large(limit)
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientLeft
        chunks.append(message.get("body", b""))
        if (size := size + len(chunks[-1])) > limit:
            raise _too_large(limit)
        if not message.get("more_body"):
            return b"".join(chunks)


def parse_body(raw: bytes, headers: Headers, limit: int) -> Json:
    try:
        raw = Inflater(headers, limit)(raw)
    except ValueError as error:
        raise Rejection(400, "invalid_encoding", f"The request cannot be read: {error}.") from None
    if len(raw) > limit:
        raise _too_large(limit)
    containers = raw.count(b"{") + raw.count(b"[")
    if containers > MAX_CONTAINERS:
        raise Rejection(400, "too_complex", f"The request has more than {MAX_CONTAINERS:,} opening brackets.")
    too_deep = Rejection(400, "too_deep", f"The request's JSON is nested more than {MAX_NESTING} levels deep.")
    try:
        body = json.loads(raw)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        cause = f"{error.msg} at character {error.pos}" if isinstance(error, json.JSONDecodeError) else "not UTF-8 text"
        raise Rejection(400, "invalid_json", f"The request body is not valid JSON: {cause}.") from None
    if not isinstance(body, dict):
        raise Rejection(400, "invalid_json", "The request body must be a JSON object.")
    if containers > MAX_NESTING and _deeper_than(body, MAX_NESTING):
        raise too_deep
    return body


def _deeper_than(body: Json, limit: int) -> bool:
    level: list[dict[str, object] | list[object]] = [body]
    for _ in range(limit):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, (dict, list))]):
            return False
    return True
