"""Real servers on loopback, and what a test needs from the machine."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

from guard.transport import server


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


@contextmanager
def serving(app):
    """An ASGI app on a real socket, in a thread. Yields its origin."""
    listener = server.listen("127.0.0.1", 0)
    origin = server.address(listener)
    running = uvicorn.Server(server.configure(app, shutdown_grace=1))
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    eventually(lambda: running.started or not thread.is_alive())
    try:
        yield origin
    finally:
        running.should_exit = True
        thread.join(10)


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).status_code == 200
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
