"""Admits only clients that present one of the guard's own keys."""

import hmac
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from starlette.types import ASGIApp, Receive, Scope, Send

from guard.transport.http import Rejection
from guard.wire.routes import CREDENTIALS
from guard.wire.values import Headers

OWN_HEADER = b"x-turnguard-key"


def query_key(query: bytes) -> Headers:
    """Gemini's clients may send their key as `?key=`. This gives it as the header that it stands for."""
    keys = (pair.removeprefix(b"key=") for pair in query.split(b"&") if pair.startswith(b"key="))
    return [(b"x-goog-api-key", unquote_to_bytes(key)) for key in keys]


class RequireKey:
    def __init__(self, app: ASGIApp, keys: Iterable[str]) -> None:
        self._app, self._keys = app, [key.encode() for key in keys]

    def _is_ours(self, name: bytes, value: bytes) -> bool:
        if name not in (*CREDENTIALS, OWN_HEADER):
            return False
        presented = value[7:].strip() if value[:7].lower() == b"bearer " else value
        return any(hmac.compare_digest(presented, key) for key in self._keys)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ours = [pair for pair in (*scope["headers"], *query_key(scope["query_string"])) if self._is_ours(*pair)]
        if not ours:
            message = "This guard needs one of its own keys, as the API key or in the X-Turnguard-Key header."
            return await Rejection(401, "invalid_api_key", message).send(scope, send)
        # Under the guard's own header the key still tells tenants apart, and never goes upstream.
        headers = [pair for pair in scope["headers"] if pair not in ours and pair[0] != OWN_HEADER]
        headers.append((OWN_HEADER, ours[0][1].split()[-1]))
        query = (pair for pair in scope["query_string"].split(b"&") if not any(key in ours for key in query_key(pair)))
        await self._app({**scope, "headers": headers, "query_string": b"&".join(query)}, receive, send)
