"""Forwards requests to one upstream, byte for byte. The only module that knows aiohttp's errors."""

import asyncio
import os
import re
import urllib.request
from collections.abc import AsyncIterator, Coroutine
from typing import Any
from urllib.parse import quote

import aiohttp
from starlette.types import Receive, Scope, Send
from yarl import URL

from guard.transport.http import ClientLeft, Rejection, header, without
from guard.wire.routes import CREDENTIALS, HARMLESS_HEADERS, HARMLESS_QUERY, RELAYED, api_for, canonical, client_api
from guard.wire.values import Headers

_HOP_BY_HOP = (b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"proxy-connection")
_NOT_FORWARDED = (*_HOP_BY_HOP, b"host", b"expect", b"proxy-authorization")
# A foreign upstream gets only what is known to hold no credential, account or cookie.
_SAFE_ABROAD = re.compile(rb"accept(-encoding)?|content-(type|length|encoding)|user-agent|trace(parent|state)")
_CONNECT_TIMEOUT = 10


class UpstreamBroke(Exception):
    """The upstream failed after its reply had begun, when an error status is no longer possible."""


def proxy_for(url: str) -> str | None:
    """The proxy that the environment's variables name for a URL."""
    origin = URL(url)
    direct = origin.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(origin.host or "")
    return None if direct else urllib.request.getproxies().get(origin.scheme)


def new_session(url: str, silence: float) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT, sock_read=silence),
        # Looked up once: aiohttp's own `trust_env` does it, and reads .netrc, on every request.
        proxy=proxy_for(url),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
    )


async def until_disconnect(
    work: Coroutine[Any, Any, None], receive: Receive, ready: asyncio.Event | None = None
) -> None:
    """Run `work`, and raise ClientLeft in its place if the client goes first. `ready` says the body has been read."""

    async def watch() -> None:
        if ready:
            await ready.wait()
        while (await receive())["type"] != "http.disconnect":
            pass
        scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(watch())
            try:
                await work
            finally:
                watcher.cancel()
    except TimeoutError:
        if scope.expired():
            raise ClientLeft from None
        raise


def _cause(error: Exception) -> str:
    """Why a call failed. aiohttp's own messages can quote the URL or the reply, and so a key or a user's words."""
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name was not found"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake or certificate check failed"
    if isinstance(error, TimeoutError):
        return "it timed out"
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return "it closed the connection or sent an invalid reply"


class Forwarder:
    """An ASGI app. `key` replaces the client's credentials; a `foreign` upstream never gets those at all."""

    def __init__(self, url: str, key: str | None = None, *, foreign: bool = False, timeout: float = 600) -> None:
        self._url, self._key, self._foreign, self._timeout = URL(url.rstrip("/")), key, foreign, timeout
        self._session: aiohttp.ClientSession | None = None

    async def aclose(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        body_read = asyncio.Event()
        try:
            await until_disconnect(self._forward(scope, receive, send, body_read), receive, body_read)
        except Rejection as rejection:
            await rejection.send(scope, send)
        except ClientLeft:
            return

    def _target(self, scope: Scope) -> URL:
        clean = canonical(scope["path"])
        if api_for(clean):
            path = quote(clean, safe="/:@")
        elif ".." in re.split(r"[/\\;]", scope["path"]) or not clean.startswith(RELAYED):
            raise Rejection(
                404, "not_found", "There is no such route. Use this guard's address with /v1 as the base URL."
            )
        else:
            path = "/" + (scope.get("raw_path") or quote(scope["path"]).encode()).decode("latin-1").lstrip("/")
        path = client_api(path, scope["headers"]).upstream_path(self._url.raw_path.rstrip("/"), path)
        query = scope["query_string"]
        if self._foreign:
            query = b"&".join(pair for pair in query.split(b"&") if pair.partition(b"=")[0] in HARMLESS_QUERY)
        origin = self._url.origin()
        return URL(f"{origin}{path}{'?' if query else ''}{query.decode('latin-1')}", encoded=True)

    def _headers(self, scope: Scope) -> list[tuple[str, str]]:
        named_by_connection = header(scope["headers"], b"connection").lower().replace(b" ", b"").split(b",")
        headers: Headers = without(scope["headers"], *_NOT_FORWARDED, *named_by_connection)
        headers = [(name, value) for name, value in headers if not name.startswith(b"x-turnguard-")]
        if self._foreign:
            headers = [pair for pair in headers if pair[0] in HARMLESS_HEADERS or _SAFE_ABROAD.fullmatch(pair[0])]
        if self._key:
            credential = client_api(scope["path"], headers).credential(scope["path"], self._key.encode())
            headers = [*without(headers, *CREDENTIALS), credential]
        return [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in headers]

    async def _forward(self, scope: Scope, receive: Receive, send: Send, body_read: asyncio.Event) -> None:
        target = self._target(scope)
        self._session = self._session or new_session(str(self._url), self._timeout)
        body = await _request_body(receive, body_read)
        try:
            reply = await self._session.request(
                scope["method"], target, headers=self._headers(scope), data=body, allow_redirects=False
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            status = 504 if isinstance(error, aiohttp.SocketTimeoutError) else 502
            raise Rejection(status, "upstream_unreachable", self._blame(_cause(error))) from None
        async with reply:
            if reply.status in (301, 302, 307, 308) and api_for(target.path):
                # A client that followed it would leave the guard behind.
                raise Rejection(502, "upstream_redirects", self._blame("it redirects; check its scheme and path"))
            headers = without(((name.lower(), value) for name, value in reply.raw_headers), *_HOP_BY_HOP)
            await send({"type": "http.response.start", "status": reply.status, "headers": headers})
            more = True
            while more:
                try:
                    chunk = await reply.content.readany()
                except (aiohttp.ClientError, TimeoutError) as error:
                    raise UpstreamBroke(f"The upstream's reply broke off: {_cause(error)}.") from None
                more = not reply.content.at_eof()
                await send({"type": "http.response.body", "body": chunk, "more_body": more})

    def _blame(self, cause: str) -> str:
        return f"turnguard could not get a reply from the upstream at {self._url.origin()}: {cause}."


async def _request_body(receive: Receive, read: asyncio.Event) -> bytes | AsyncIterator[bytes] | None:
    """The whole body if it has all come, and otherwise a stream of it."""
    first = await receive()
    if first["type"] == "http.disconnect":
        raise ClientLeft
    if not first.get("more_body"):
        read.set()
        return first.get("body") or None

    async def chunks() -> AsyncIterator[bytes]:
        message = first
        yield message.get("body", b"")
        while message.get("more_body"):
            if (message := await receive())["type"] == "http.disconnect":
                read.set()
                raise ConnectionAbortedError
            yield message.get("body", b"")
        read.set()

    return chunks()
