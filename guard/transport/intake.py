"""Takes in request bodies, within limits on each and on all of them together, so that no client can stop the guard."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from itertools import islice
from typing import TypeVar

from starlette.types import Receive, Scope

from guard.settings import IntakeSettings
from guard.transport.access import OWN_HEADER
from guard.transport.http import ClientLeft, Inflater, Rejection, header
from guard.transport.turnstile import Turnstile
from guard.wire.routes import CREDENTIALS
from guard.wire.values import Headers, Json

T = TypeVar("T")

MAX_NESTING = 128
MAX_VALUES = 500_000
SLOWEST = 8_000
"""Bytes a second. A body that comes at this rate is never too late."""
_SMALL = 256 * 2**10
"""The bytes that are parsed on the event loop, which takes a millisecond or two."""
_SHARED = 128 * 2**20
"""The least room for bodies that are still arriving, and as much for what parsing adds to them."""
_VALUE_BYTES = 80
_CALLER = frozenset((*CREDENTIALS, OWN_HEADER))
_UP_TO_A_VALUE = re.compile(r'(?:[^"{\[,]++|"(?:[^"\\]++|\\.)*+"?)*+(?:[{\[,]|\Z)', re.DOTALL)


class Intake:
    def __init__(self, settings: IntakeSettings) -> None:
        self._limit, self._patience = settings.max_body_bytes, settings.body_timeout
        self._room = max(_SHARED, 2 * self._limit)
        self._arriving: dict[asyncio.Timeout, int] = {}
        self._arriving_bytes = self._swollen_bytes = 0
        self._turnstile = Turnstile()
        # One, so that a single large body is being inflated at a time.
        self._parser = ThreadPoolExecutor(1, "turnguard-parser")

    @asynccontextmanager
    async def read(
        self, scope: Scope, receive: Receive, convert: Callable[[Json], T]
    ) -> AsyncIterator[tuple[bytes, T]]:
        """The body as it came, and what `convert` makes of its JSON, which may be called on another thread."""
        raw, headers = await self._bytes(scope, receive), scope["headers"]
        await self._turnstile.enter(tuple(value for name, value in headers if name in _CALLER), len(raw))
        if len(raw) <= _SMALL and len(plain := _inflated(raw, headers, _SMALL)) <= _SMALL:
            swelling, value = self._parse(raw, plain, convert)
        else:
            swelling, value = await asyncio.get_running_loop().run_in_executor(
                self._parser, self._parse_large, raw, headers, convert
            )
        # A few bytes sent can be megabytes held until the reply ends.
        swelling = swelling if swelling > 2 * _SMALL else 0
        if swelling and self._swollen_bytes + swelling > self._room:
            del value
            raise _busy()
        self._swollen_bytes += swelling
        try:
            yield raw, value
        finally:
            self._swollen_bytes -= swelling

    def _parse_large(self, raw: bytes, headers: Headers, convert: Callable[[Json], T]) -> tuple[int, T]:
        room = min(self._limit, len(raw) + self._room - self._swollen_bytes)
        if len(plain := _inflated(raw, headers, room)) > room:
            raise _too_large(self._limit) if room == self._limit else _busy()
        return self._parse(raw, plain, convert)

    def _parse(self, raw: bytes, plain: bytes, convert: Callable[[Json], T]) -> tuple[int, T]:
        """Roughly the bytes that the result takes beyond those sent, and the result."""
        if len(plain) > self._limit:
            raise _too_large(self._limit)
        body, values = _json(plain)
        return len(plain) - len(raw) + _VALUE_BYTES * values, convert(body)

    async def _bytes(self, scope: Scope, receive: Receive) -> bytes:
        declared = header(scope["headers"], b"content-length")
        if declared.isdigit() and int(declared) > self._limit:
            raise _too_large(self._limit)
        chunks, size, clock = [], 0, asyncio.get_running_loop().time
        began = clock()
        try:
            async with asyncio.timeout(self._patience) as timeout:
                while (message := await receive())["type"] != "http.disconnect":
                    chunks.append(message.get("body", b""))
                    if (size := size + len(chunks[-1])) > self._limit:
                        raise _too_large(self._limit)
                    if not message.get("more_body"):
                        return b"".join(chunks)
                    if timeout.when():  # else it has lost its place
                        timeout.reschedule(min(clock(), began + size / SLOWEST) + self._patience)
                        self._hold(timeout, len(chunks[-1]))
        except TimeoutError:
            raise _too_slow() if timeout.when() else _busy() from None
        finally:
            self._arriving_bytes -= self._arriving.pop(timeout, 0)
            chunks.clear()
        raise ClientLeft

    def _hold(self, timeout: asyncio.Timeout, size: int) -> None:
        """When there is no more room, the largest unfinished body gives way, so that small ones always get in."""
        self._arriving[timeout] = self._arriving.get(timeout, 0) + size
        self._arriving_bytes += size
        while self._arriving_bytes > self._room:
            largest = max(self._arriving, key=self._arriving.__getitem__)
            self._arriving_bytes -= self._arriving.pop(largest)
            if not largest.expired():
                largest.reschedule(0)


def _too_large(limit: int) -> Rejection:
    return Rejection(413, "request_too_large", f"The request body is larger than the limit of {limit:,} bytes.")


def _too_deep() -> Rejection:
    return Rejection(400, "too_deep", f"The request's JSON is nested more than {MAX_NESTING} levels deep.")


def _too_slow() -> Rejection:
    return Rejection(408, "request_timeout", "The request body stopped, or came too slowly (body_timeout).")


def _busy() -> Rejection:
    return Rejection(503, "too_many_large_requests", "Too many large requests are in progress. Try this one again.")


def _inflated(raw: bytes, headers: Headers, limit: int) -> bytes:
    try:
        return Inflater(headers, limit)(raw)
    except ValueError as error:
        raise Rejection(400, "invalid_encoding", f"The request cannot be read: {error}.") from None


def _json(plain: bytes) -> tuple[Json, int]:
    """An object, and at least the number of its values."""
    containers = plain.count(b"{") + plain.count(b"[")
    values = containers + plain.count(b",")
    try:
        text = plain.decode(json.detect_encoding(plain), "surrogatepass")
        # Only now is it worth telling the commas between values from those within strings.
        if values > _SMALL // _VALUE_BYTES:
            values = sum(1 for _ in islice(_UP_TO_A_VALUE.finditer(text), MAX_VALUES + 1))
        if values > MAX_VALUES:
            raise Rejection(400, "too_complex", f"The request's JSON has more than {MAX_VALUES:,} values.")
        # A hook in Python lets the event loop take the interpreter between objects.
        body = json.loads(text, object_hook=(lambda value: value) if len(plain) > _SMALL else None)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        cause = f"{error.msg} at character {error.pos}" if isinstance(error, json.JSONDecodeError) else "not UTF-8 text"
        raise Rejection(400, "invalid_json", f"The request body is not valid JSON: {cause}.") from None
    if not isinstance(body, dict):
        raise Rejection(400, "invalid_json", "The request body must be a JSON object.")
    if containers > MAX_NESTING and _deeper_than(body, MAX_NESTING):
        raise _too_deep()
    return body, values


def _deeper_than(body: Json, limit: int) -> bool:
    level: list[dict[str, object] | list[object]] = [body]
    for _ in range(limit):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, (dict, list))]):
            return False
    return True
