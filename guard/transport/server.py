"""Runs an app on uvicorn, as one process."""

import gc
import socket

import uvicorn
from starlette.types import ASGIApp

from detectors.errors import InputError

_BACKLOG = 4096
# Longer than a load balancer's or an SDK's idle time, so that the guard is never the one to close a reused connection.
_KEEP_ALIVE = 75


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


def configure(app: ASGIApp, shutdown_grace: float = 5) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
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
        timeout_graceful_shutdown=round(shutdown_grace),
    )


def run(app: ASGIApp, listener: socket.socket, shutdown_grace: float = 5) -> None:
    """Serve until SIGTERM or Ctrl-C, then let replies in progress finish."""
    gc.freeze()  # what start-up built lives for good, and need not be walked at every collection
    uvicorn.Server(configure(app, shutdown_grace)).run([listener])
