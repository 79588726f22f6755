"""The requests that carry out a decision: steered, and sent to the safer model first."""

import re
from urllib.parse import quote

from starlette.types import ASGIApp, Scope

from guard.settings import GuardSettings
from guard.transport.exchange import Call
from guard.transport.http import without
from guard.transport.upstream import Forwarder
from guard.wire.api import Api, Request
from guard.wire.sse import Json, dump
from policies import Decision

_DEPLOYMENT = re.compile(r"(?<=/openai/deployments/)[^/]+")


def readable(scope: Scope) -> Scope:
    """Ask for a reply that the guard can read."""
    return {**scope, "headers": [*without(scope["headers"], b"accept-encoding"), (b"accept-encoding", b"identity")]}


def with_body(app: ASGIApp, scope: Scope, body: Json, **marks: bool) -> Call:
    raw = dump(body)
    headers = without(scope["headers"], b"content-length", b"content-encoding", b"transfer-encoding")
    return Call(app, {**scope, "headers": [*headers, (b"content-length", b"%d" % len(raw))]}, raw, **marks)


class Router:
    def __init__(self, primary: ASGIApp, settings: GuardSettings) -> None:
        self._primary, self._model = primary, settings.safer_model
        key = settings.safer_key.get_secret_value() if settings.safer_key else None
        url = settings.safer_upstream
        self.safer_upstream = Forwarder(url, key, foreign=True, timeout=settings.upstream_timeout) if url else None

    def calls(
        self, api: Api, scope: Scope, body: Json, request: Request, decision: Decision, *, pinned: bool
    ) -> list[Call]:
        """In the order to try them. `pinned` says that the chain of responses is stored on the safer upstream."""
        scope = readable(scope)
        if decision.steering:
            body = api.steer(body, decision.steering)
        if pinned and self.safer_upstream:
            return [self._safer(self.safer_upstream, scope, body)]
        primary = with_body(self._primary, scope, body)
        if not decision.safer_model:
            return [primary]
        if self.safer_upstream:
            # Only the primary can resolve the ids of what it has stored.
            chained = body.get("previous_response_id") or request.conversation or body.get("prompt")
            return [primary] if chained else [self._safer(self.safer_upstream, scope, api.portable(body)), primary]
        if self._model and self._model != body.get("model"):
            return [self._safer(self._primary, scope, body), primary]
        return [primary]

    def _safer(self, app: ASGIApp, scope: Scope, body: Json) -> Call:
        if model := self._model:
            # Azure takes the model from the path.
            path = _DEPLOYMENT.sub(lambda _: model, scope["path"])
            scope, body = {**scope, "path": path, "raw_path": quote(path).encode()}, {**body, "model": model}
        return with_body(app, scope, body, safer=True, on_safer_upstream=app is self.safer_upstream)
