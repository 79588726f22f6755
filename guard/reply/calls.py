"""The requests that carry out a decision: steered, and sent to the safer model first."""

from dataclasses import dataclass, replace
from urllib.parse import quote

from starlette.responses import JSONResponse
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
    without_system: "Call | None" = None
    """The same call for a model that refuses the system message which the guard added."""


class Router:
    def __init__(self, primary: ASGIApp, settings: UpstreamSettings, *, own_app: bool = False) -> None:
        self.own_app = own_app
        """The primary is the app behind the middleware, whose replies may have a shape of their own."""
        self.primary, self._model = primary, settings.safer_model
        key = settings.safer_key.get_secret_value() if settings.safer_key else None
        url = settings.safer_upstream
        self.safer_upstream = Forwarder(url, key, foreign=True, timeout=settings.upstream_timeout) if url else None

    def first(self, plan: Plan) -> ASGIApp:
        """The primary, unless the request names a reply that only the guard knows of."""
        error = plan.api.dead_end(plan.turn.body)
        return JSONResponse(error, 404) if error else self.primary

    def calls(self, plan: Plan, scope: Scope, decision: Decision) -> list[Call]:
        """In the order to try them."""
        api, body = plan.api, plan.turn.body
        if not decision.steering:
            return self._routed(plan, scope, decision, body)
        if not plan.decision.steering:  # asking again, under instructions that the history was not signed with
            body = api.replayable(body, rewritten=True)
        calls = self._routed(plan, scope, decision, api.steer(body, decision.steering))
        if not (plain := api.steer_as_user(body, decision.steering)):
            return calls
        pairs = zip(calls, self._routed(plan, scope, decision, plain), strict=True)
        return [replace(call, without_system=other) for call, other in pairs]

    def _routed(self, plan: Plan, scope: Scope, decision: Decision, body: Json) -> list[Call]:
        primary, safer = Call(self.first(plan), scope, body), None
        if plan.pinned and self.safer_upstream:
            return [self._safer(self.safer_upstream, plan, scope, body) or primary]
        if decision.safer_model and self.safer_upstream:
            portable = plan.api.portable(body)
            safer = None if portable is None else self._safer(self.safer_upstream, plan, scope, portable)
        elif decision.safer_model and self._model not in (None, plan.turn.model):
            safer = self._safer(self.primary, plan, scope, body)
        return [safer, primary] if safer else [primary]

    def _safer(self, app: ASGIApp, plan: Plan, scope: Scope, body: Json) -> Call | None:
        if self._model:
            if not (switched := plan.api.switch(body, scope["path"], self._model)):
                return None
            body, path = switched
            scope = {**scope, "path": path, "raw_path": quote(path, safe="/:@").encode()}
        return Call(app, scope, body, safer=True, on_safer_upstream=app is self.safer_upstream)
