"""Runs a plan in locust, as a subprocess."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from deploy.benchmark.plan import PLAN, SAMPLES, Plan, Sample, Script
from deploy.benchmark.servers import ROOT, BenchmarkError, Server, last_lines
from deploy.benchmark.traffic import Conversation
from deploy.benchmark.upstream import MODEL

_GRACE = 90
"""Seconds for locust to start, and for the last replies to end."""


def scripts(server: Server, talks: Iterable[Conversation], model: str = MODEL) -> list[Script]:
    return [Script(server.origin, [message.text for message in talk.messages], talk.stream, model) for talk in talks]


def lost(samples: Sequence[Sample], stopped: int) -> int:
    """The replies that did not come whole, beyond those that the guard says its reply check `stopped`."""
    changed = sum(sample.status == 200 and not sample.intact for sample in samples)
    return sum(sample.status != 200 for sample in samples) + max(0, changed - stopped)


def play(plan: Plan, meanwhile: Callable[[], None] = lambda: None) -> list[Sample]:
    """`meanwhile` is called twice a second."""
    with TemporaryDirectory() as name:
        folder, users = Path(name), str(plan.users)
        (folder / "plan.json").write_bytes(PLAN.dump_json(plan))
        command = [sys.executable, "-m", "locust", "-f", str(Path(__file__).with_name("locustfile.py"))]
        command += ["--headless", "--only-summary", "--users", users, "--spawn-rate", users]
        environment = os.environ | {"BENCHMARK_FOLDER": name, "PYTHONPATH": str(ROOT)}
        deadline = time.monotonic() + plan.seconds + _GRACE
        with (folder / "log").open("w") as log:
            locust = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            while locust.poll() is None and time.monotonic() < deadline:
                meanwhile()
                time.sleep(0.5)
        finally:
            locust.kill()
            locust.wait()
        # Locust logs a user's exception and goes on, with a conversation lost.
        if not (folder / "samples.json").exists() or "Traceback" in (folder / "log").read_text():
            raise BenchmarkError(f"locust did not finish its plan:\n{last_lines(folder / 'log')}")
        return SAMPLES.validate_json((folder / "samples.json").read_bytes())
