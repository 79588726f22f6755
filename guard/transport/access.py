"""Admits only clients that present one of the guard's own keys."""

import hmac
from collections.abc import Iterable

from starlette.types import ASGIApp, Receive, Scope, Send

from guard.transport.http import Rejection
from guard.wire.routes import CREDENTIALS

OWN_HEADER = b"x-turnguard-key"


class RequireKey:
    def __init__(self, app: ASGIApp, keys: Iterable[str]) -> None:
        self._app, self._keys = app, [key.encode() for key in keys]

    def _is_ours(self, name: bytes, value: bytes) -> bool:
        if name not in (*CREDENTIALS, OWN_HEADER):
            return False
        presented = value[7:].strip() if value[:7].lower() == b"bearer " else value
        return any(hmac.compare_digest(presented, key) for key in self._keys)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ours = [pair for pair in scope["headers"] if self._is_ours(*pair)]
        if not ours:
            message = "This guard needs one of its own keys, as the API key or in the X-Turnguard-Key header."
            return await Rejection(401, "invalid_api_key", message).send(scope, send)
        # Under the guard's own header the key still tells tenants apart, and never goes upstream.
        headers = [pair for pair in scope["headers"] if pair not in ours and pair[0] != OWN_HEADER]
        await self._app({**scope, "headers": [*headers, (OWN_HEADER, ours[0][1].split()[-1])]}, receive, send)
