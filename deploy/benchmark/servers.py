"""The servers under test, each a process of its own on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from prometheus_client.parser import text_string_to_metric_families

from deploy.benchmark.plan import KEY

ROOT = Path(__file__).parents[2]
_START_LIMIT = 240
_LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class BenchmarkError(Exception):
    """The run cannot go on, or its figures would mislead."""


def last_lines(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-20:])


@dataclass(slots=True)
class Server:
    origin: str
    process: psutil.Process
    start_seconds: float = 0

    def call(self, path: str, body: Any = None) -> str:
        """Raises HTTPError for an error status."""
        headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.origin + path, json.dumps(body).encode() if body else None, headers)
        with _LOOPBACK.open(request, timeout=60) as response:
            return str(response.read().decode())

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's series that have these labels."""
        samples = (each for family in text_string_to_metric_families(self.call("/metrics")) for each in family.samples)
        if not (values := [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]):
            raise BenchmarkError(f"{self.origin} has no metric {name}")
        return sum(values)

    def reply_checks(self, result: str) -> int:
        return round(self.metric("turnguard_reply_checks_total", result=result))

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return float(sum(sum(process.cpu_times()[:2]) for process in self._family()))

    def wait_until_idle(self) -> None:
        """For up to five seconds, so that work left over from start-up is not charged to a turn."""
        for _ in range(25):
            before = self.cpu_seconds()
            time.sleep(0.2)
            if self.cpu_seconds() - before < 0.015:
                return

    def megabytes(self) -> float:
        return float(sum(process.memory_info().rss for process in self._family()) / 1e6)


@contextmanager
def running(name: str, command: Sequence[str], ready: str, environment: Mapping[str, str]) -> Iterator[Server]:
    """Start a server in an empty home, with none of the user's settings or keys, and wait until `ready` answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with TemporaryDirectory() as home, (Path(home) / "log").open("w") as log:
        environment = {"PATH": os.environ.get("PATH", ""), "HOME": home, **environment}
        command = [*command, "--host", "127.0.0.1", "--port", str(port)]
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=home, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            server = Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid))
            while not server.start_seconds:
                if process.poll() is not None or time.perf_counter() - began > _START_LIMIT:
                    raise BenchmarkError(f"{name} did not start:\n{last_lines(Path(log.name))}")
                time.sleep(0.02)
                with suppress(OSError):
                    server.call(ready)
                    server.start_seconds = time.perf_counter() - began
            yield server
        finally:
            process.kill()
            process.wait()


def scripted_upstream() -> AbstractContextManager[Server]:
    command = [sys.executable, "-m", "uvicorn", "deploy.benchmark.upstream:app", "--no-access-log"]
    command += ["--backlog", "4096", "--timeout-keep-alive", "900"]
    return running("the scripted upstream", command, "/", {"PYTHONPATH": str(ROOT)})


def turnguard(
    upstream: Server, detector: Path | None, settings: Mapping[str, str] | None = None
) -> AbstractContextManager[Server]:
    """`turnguard serve` with its defaults. Each start has an empty score cache."""
    command = [sys.executable, "-m", "guard.cli", "serve", "--upstream", f"{upstream.origin}/v1", "--country", "US"]
    command += ["--detector", str(detector.resolve())] if detector else []
    return running("turnguard", command, "/readyz", {"PYTHONPATH": str(ROOT), **(settings or {})})
