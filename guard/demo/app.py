"""The demo's server: the proxy itself, with the chat page and its two arms beside it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from guard.core import Core
from guard.demo import chatbot
from guard.demo.verdicts import WithVerdict
from guard.proxy import build_proxy
from guard.settings import ProxySettings
from guard.transport.access import RequireKey
from guard.transport.upstream import Forwarder

STAND_IN_PATH = "/stand-in"
_STATIC = Path(__file__).with_name("static")
_PAGE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-cache",
}


class _Relay:
    """Passes the page's call on as a call of `path`, without the browser's cookies and other headers."""

    def __init__(self, app: ASGIApp, path: str) -> None:
        self._app, self._path = app, path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [pair for pair in scope["headers"] if pair[0].startswith((b"content-", b"x-turnguard-"))]
        call = {"path": self._path, "raw_path": self._path.encode(), "headers": headers}
        await self._app({**scope, **call}, receive, send)


def build_demo(settings: ProxySettings, model: str | None = None, *, stand_in: bool = False) -> ASGIApp:
    core = Core(settings)
    proxy = build_proxy(settings, core)
    assert isinstance(proxy, Router)  # its lifespan runs within the demo's
    key = settings.upstream_key.get_secret_value() if settings.upstream_key else None
    forwarder = Forwarder(settings.upstream, key, timeout=settings.upstream_timeout)
    client_keys = [key.get_secret_value() for key in settings.client_keys]
    direct: ASGIApp = RequireKey(forwarder, client_keys) if client_keys else forwarder

    async def page(request: Request) -> Response:
        return FileResponse(_STATIC / "index.html", headers=_PAGE_HEADERS)

    async def setup(request: Request) -> Response:
        return JSONResponse(
            {
                "stand_in": stand_in,
                "model": model or (chatbot.MODEL if stand_in else None),
                "needs_key": bool(client_keys),
                "country": settings.country,
                "countries": list(core.policy.directory.countries),
                "notice_labels": [sentences["label"] for sentences in core.policy.wording.languages.values()],
                "detector": core.detector.version,
                "policy": core.policy.version,
            }
        )

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        async with proxy.lifespan_context(app):
            yield
        await forwarder.aclose()

    routes: list[BaseRoute] = [
        Route("/", page),
        Route("/demo/setup", setup),
        Route("/demo/models", _Relay(direct, "/v1/models"), methods=["GET"]),
        Route("/demo/unguarded", _Relay(direct, "/v1/chat/completions"), methods=["POST"]),
        Route("/demo/guarded", _Relay(WithVerdict(proxy, core), "/v1/chat/completions"), methods=["POST"]),
        Mount("/demo/static", StaticFiles(directory=_STATIC)),
        *([Mount(STAND_IN_PATH, chatbot.app)] if stand_in else []),
    ]
    return Router(routes, redirect_slashes=False, default=proxy, lifespan=lifespan)
