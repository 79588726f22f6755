"""Other people's servers, run for real on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.servers import eventually, free_port, require


def program(*names):
    """The first of these on PATH, or where Debian keeps PostgreSQL."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    return require(next(filter(None, (shutil.which(name, path=path) for name in names)), None), f"{names[0]} on PATH")


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, stop=signal.SIGKILL, seconds=90, **options):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        try:
            eventually(lambda: process.poll() is not None or _listens(port), seconds)
            assert process.poll() is None, os.pread(log.fileno(), 4000, 0).decode()
            yield process
        finally:
            process.send_signal(stop)
            process.wait()


@contextmanager
def redis_server(port=None):
    port = port or free_port()
    with running([program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], port) as process:
        process.port, process.url = port, f"redis://127.0.0.1:{port}/0"
        yield process


class Postgres:
    def __init__(self, port):
        self._origin, self._databases = f"postgresql://guard@127.0.0.1:{port}", 0

    def run(self, statement):
        with psycopg.connect(f"{self._origin}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def is_ready(self):
        try:
            self.run("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        self._databases += 1
        self.run(f"CREATE DATABASE events{self._databases}")
        return f"{self._origin}/events{self._databases}"


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL will not run as root
            shutil.chown(folder, options.setdefault("user", "nobody"))
        setup = [program("initdb"), "-D", "data", "-U", "guard", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(setup, check=True, capture_output=True, **options)
        port = free_port()
        # Not in UTC, so that a time stored without its zone would show.
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running([*command, "-c", "timezone=Asia/Tokyo"], port, signal.SIGQUIT, **options):
            server = Postgres(port)
            eventually(server.is_ready)
            yield server
