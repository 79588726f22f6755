"""The requests that carry out a decision: steered, and sent to the safer model first."""

from dataclasses import dataclass
from urllib.parse import quote

from starlette.types import ASGIApp, Scope

from guard.reply.plan import Plan
from guard.settings import UpstreamSettings
from guard.transport.upstream import Forwarder
from guard.wire.values import Json
from policies import Decision


@dataclass(frozen=True, slots=True)
class Call:
    app: ASGIApp
    scope: Scope
    body: Json
    safer: bool = False
    on_safer_upstream: bool = False


class Router:
    def __init__(self, primary: ASGIApp, settings: UpstreamSettings) -> None:
        self.primary, self._model = primary, settings.safer_model
        key = settings.safer_key.get_secret_value() if settings.safer_key else None
        url = settings.safer_upstream
        self.safer_upstream = Forwarder(url, key, foreign=True, timeout=settings.upstream_timeout) if url else None

    def calls(self, plan: Plan, scope: Scope, decision: Decision) -> list[Call]:
        """In the order to try them."""
        body = plan.api.steer(plan.turn.body, decision.steering) if decision.steering else plan.turn.body
        if plan.pinned and self.safer_upstream:
            return [self._safer(self.safer_upstream, plan, scope, body)]
        primary = Call(self.primary, scope, body)
        if decision.safer_model and self.safer_upstream:
            portable = plan.api.portable(body)
            return [primary] if portable is None else [self._safer(self.safer_upstream, plan, scope, portable), primary]
        if decision.safer_model and self._model not in (None, plan.turn.model):
            return [self._safer(self.primary, plan, scope, body), primary]
        return [primary]

    def _safer(self, app: ASGIApp, plan: Plan, scope: Scope, body: Json) -> Call:
        if self._model:
            body, path = plan.api.switch(body, scope["path"], self._model)
            scope = {**scope, "path": path, "raw_path": quote(path, safe="/:").encode()}
        return Call(app, scope, body, safer=True, on_safer_upstream=app is self.safer_upstream)
