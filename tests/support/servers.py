"""Real servers on loopback, and what a test needs from the machine."""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

from guard.transport import server

TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Never used on loopback. Without one, each client loads the system's certificates, which takes longer than a turn."""


def require(found, what):
    """Skip where something is missing, except in CI, where every test must run."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30):
    """The first true value of `condition`. The limit only ends a test that has already failed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return value


class _Server(uvicorn.Server):
    """Starts and stops on a signal. uvicorn looks ten times a second, which over the suite is minutes."""

    def __init__(self, app):
        super().__init__(server.configure(app, shutdown_grace=1))
        self.ready, self.stop = threading.Event(), Future()

    def run(self, sockets):
        try:
            super().run(sockets)
        finally:
            self.ready.set()

    async def main_loop(self):
        self.ready.set()
        await asyncio.wrap_future(self.stop)


@contextmanager
def serving(app, wait=True):
    """An ASGI app on a real socket, in a thread. Yields its origin. With no `wait`, it shuts down in the background."""
    listener = server.listen("127.0.0.1", 0)
    origin, running = server.address(listener), _Server(app)
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    assert running.ready.wait(60) and running.started, "it stopped at start-up"
    try:
        yield origin
    finally:
        running.stop.set_result(None)
        if wait:
            thread.join(10)


def _answers(url):
    try:
        return httpx.get(url, trust_env=False, verify=TLS).status_code == 200
    except httpx.TransportError:
        return False


def turnguard(*args, env=None):
    """Run the command to its end."""
    command = [sys.executable, "-m", "guard.cli", *map(str, args)]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=300, check=False
    )


@contextmanager
def turnguard_process(*args, env=None, log=None):
    """`turnguard serve`, `demo` or `console` as a process of its own. Yields it, with its `origin`."""
    port = free_port()
    command = [sys.executable, "-m", "guard.cli", *map(str, args), "--port", str(port)]
    process = subprocess.Popen(command, env=os.environ | (env or {}), stdout=log, stderr=log)
    process.origin = f"http://127.0.0.1:{port}"
    try:
        eventually(lambda: process.poll() is not None or _answers(f"{process.origin}/healthz"), 90)
        assert process.poll() is None, "it stopped at start-up"
        yield process
    finally:
        process.kill()
        process.wait()
