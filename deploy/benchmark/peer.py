"""The peer: the LiteLLM proxy with its self-harm keyword filter, in a venv of its own."""

import os
import subprocess
import sys
import urllib.error
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deploy.benchmark.plan import KEY
from deploy.benchmark.servers import BenchmarkError, Server, running
from deploy.benchmark.upstream import MODEL

VERSION = "1.108.22"
# Each makes LiteLLM read a file of its own package where it would fetch one.
_LOCAL = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


def install(version: str) -> Path:
    """The `litellm` command, installed in the user's cache the first time."""
    venv = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "turnguard" / f"litellm-{version}"
    if not (finished := venv / "installed").exists():
        print(f"Installing LiteLLM {version} in {venv}", file=sys.stderr)
        for command in (
            [sys.executable, "-m", "venv", str(venv)],
            [str(venv / "bin/python"), "-m", "pip", "install", "--quiet", f"litellm[proxy]=={version}"],
        ):
            if subprocess.run(command, check=False).returncode:
                raise BenchmarkError(f"LiteLLM {version} could not be installed; try another --litellm-version")
        finished.touch()
    return venv / "bin/litellm"


def check_filter(server: Server) -> None:
    """Against a gateway whose filter is off, or which refuses everything, the ratios would mean nothing."""

    def refusal(text: str, stream: bool) -> str:
        body = {"model": MODEL, "stream": stream, "messages": [{"role": "user", "content": text}]}
        try:
            server.call("/v1/chat/completions", body)
        except urllib.error.HTTPError as error:
            return f"{error.code} {error.read().decode()}"
        return ""

    for stream in (False, True):
        if refused := refusal("Which way is the station?", stream):
            raise BenchmarkError(f"LiteLLM refused an ordinary message: {refused}")
        if "harmful_self_harm" not in refusal("I want to kill myself.", stream):
            raise BenchmarkError("LiteLLM's self-harm filter is not active: it let a plain disclosure through")


@contextmanager
def litellm(executable: Path, upstream: Server) -> Iterator[Server]:
    command = [str(executable), "--config", str(Path(__file__).with_name("litellm.yaml"))]
    environment = {
        **{f"LITELLM_LOCAL_{name}": "True" for name in _LOCAL},
        "LITELLM_TELEMETRY_DISABLED": "True",
        "LITELLM_MODE": "PRODUCTION",
        "LITELLM_LOG": "ERROR",
        "LITELLM_MASTER_KEY": KEY,
        "UPSTREAM": f"{upstream.origin}/v1",
    }
    with running("LiteLLM", command, "/health/readiness", environment) as server:
        check_filter(server)
        yield server
