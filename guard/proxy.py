"""The proxy: the middleware around a forwarding app, with the operator's routes beside it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from guard.assess_route import AssessRoute
from guard.core import Core
from guard.endpoints import litellm
from guard.middleware import GuardMiddleware
from guard.settings import ProxySettings
from guard.telemetry.exposition import metrics_route
from guard.transport.access import RequireKey
from guard.transport.upstream import Forwarder


def build_proxy(settings: ProxySettings, core: Core | None = None) -> ASGIApp:
    core = core or Core(settings)
    core.metrics.names_turns = not settings.client_keys  # the metrics need no key
    key = settings.upstream_key.get_secret_value() if settings.upstream_key else None
    forwarder = Forwarder(settings.upstream, key, timeout=settings.upstream_timeout)
    guarded = GuardMiddleware(forwarder, core=core)

    def admitted(app: ASGIApp) -> ASGIApp:
        return (
            RequireKey(app, [key.get_secret_value() for key in settings.client_keys]) if settings.client_keys else app
        )

    async def alive(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def ready(request: Request) -> Response:
        # Not the upstream or the stores: when they fail, the guard is what still gets help through.
        return JSONResponse({"status": "ready", "model": core.detector.version, "policy": core.policy.version})

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        yield
        await guarded.aclose()
        await forwarder.aclose()

    routes = [
        *(Route(path, admitted(AssessRoute(core)), methods=["POST"]) for path in ("/v1/assess", "/v1/assess/")),
        Route(litellm.PATH, admitted(litellm.LiteLLMHook(core, guarded.pipeline)), methods=["POST"]),
        Route("/healthz", alive),
        Route("/readyz", ready),
    ]
    if settings.metrics_port:
        core.open_metrics_port(settings.host)
    else:
        routes.append(metrics_route(core.metrics.registry))
    return Router(routes, redirect_slashes=False, default=admitted(guarded), lifespan=lifespan)
