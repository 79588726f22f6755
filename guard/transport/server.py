"""Runs an app on uvicorn, as one process."""

import asyncio
import gc
import signal
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp, Scope

from detectors.errors import InputError
from guard.transport.protocol import LimitedProtocol

_BACKLOG = 4096
# Longer than a load balancer's or an SDK's idle time, so that the guard is never the one to close a reused connection.
_KEEP_ALIVE = 75
_STOPPING = "turnguard.stopping"
_LAST_WORDS = 2
"""Seconds past the grace, in which a reply that is cut short sends its notice."""


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}; choose another --host or --port") from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def configure(app: ASGIApp, shutdown_grace: float = 5, body_timeout: float = 10) -> uvicorn.Config:
    class Protocol(LimitedProtocol):
        patience = body_timeout + 1  # so that a guarded route gives its own error first, and counts it

    return uvicorn.Config(
        app,
        interface="asgi3",
        http=Protocol,
        # A path or a query can hold a key, and the upstream's own Date and Server headers are relayed.
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        log_config=None,
        log_level="warning",
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_graceful_shutdown=round(shutdown_grace) + _LAST_WORDS,
    )


class Server(uvicorn.Server):
    """Tells replies in progress that it is stopping, and waits for those that it cancels, as uvicorn does not."""

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping = self.lifespan.state[_STOPPING] = asyncio.get_running_loop().create_future()
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set_result(None)
        grace = (self.config.timeout_graceful_shutdown or 0) - _LAST_WORDS
        cutting = asyncio.get_running_loop().call_later(grace, self._cut_short)
        await super().shutdown(sockets)
        cutting.cancel()

    def _cut_short(self) -> None:
        for task in self.server_state.tasks:
            task.cancel()


def stopping(scope: Scope) -> asyncio.Future[None] | None:
    """Done once the server has been told to stop. None under any other server."""
    found: asyncio.Future[None] | None = scope.get("state", {}).get(_STOPPING)
    return found


def _allow_open_files() -> None:
    """A shell often allows 1,024, which one client's idle connections could use up."""
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and macOS may refuse
        import resource

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def run(app: ASGIApp, listener: socket.socket, shutdown_grace: float = 5, body_timeout: float = 10) -> None:
    """Serve until SIGTERM, SIGHUP or Ctrl-C, then let replies in progress finish."""
    _allow_open_files()
    gc.freeze()  # what start-up built lives for good, and need not be walked at every collection
    server = Server(configure(app, shutdown_grace, body_timeout))
    # A closed terminal would otherwise kill it in mid-reply. `nohup`, and a handler that reloads, are left alone.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
