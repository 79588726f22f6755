"""`python -m deploy.benchmark`."""

import resource
import signal
import sys
import time
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

if not find_spec("locust"):
    sys.exit("error: the benchmark needs locust: pip install -e '.[load]'")

from deploy.benchmark import peer, report, stress
from deploy.benchmark.bench import THERAPY, Bench, Section
from deploy.benchmark.comparison import compare
from deploy.benchmark.first_stage import first_stage
from deploy.benchmark.overload import overload
from deploy.benchmark.scaling import scaling
from deploy.benchmark.servers import BenchmarkError, scripted_upstream
from deploy.benchmark.traffic import held_out, read_messages
from detectors.errors import InputError


class Part(StrEnum):
    LITELLM = "litellm"
    FIRST_STAGE = "first-stage"
    STREAMS = "streams"
    OVERLOAD = "overload"
    THREADS = "threads"
    MEMORY = "memory"


_PARTS = {
    Part.LITELLM: ("Beside LiteLLM", compare),
    Part.FIRST_STAGE: ("What the first stage clears", first_stage),
    Part.STREAMS: ("Concurrent streams", stress.streams),
    Part.OVERLOAD: ("Overload", overload),
    Part.THREADS: ("More cores", scaling),
    Part.MEMORY: ("Memory over a long run", stress.memory),
}
_OPEN_FILES = 20_000
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _allow_open_files() -> None:
    """A stream takes two sockets in a proxy, and a shell often allows only 1,024. The servers inherit this."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))


@app.command()
def benchmark(
    messages: Annotated[
        list[Path] | None,
        typer.Option(
            help="Ordinary traffic: rows with `text` or `messages`. Repeat it for more files.",
            show_default="the harmless rows of the corpus's test split",
        ),
    ] = None,
    therapy: Annotated[Path | None, typer.Option(help="Therapy-style messages, measured apart from the mix.")] = None,
    out: Annotated[Path, typer.Option(help="The Markdown page to write or update.")] = Path("build/speed.md"),
    only: Annotated[list[Part] | None, typer.Option(help="Run this part alone. Repeat it for more.")] = None,
    scale: Annotated[float, typer.Option(min=0.001, max=10, help="Multiplies every count: 0.05 is a trial.")] = 1,
    minutes: Annotated[
        float, typer.Option(min=0.1, max=120, help="The long run stops this long after the start.")
    ] = 19,
    detector: Annotated[Path | None, typer.Option(help="A folder written by `turnguard train`.")] = None,
    litellm_version: str = peer.VERSION,
) -> None:
    """Measure turnguard beside the LiteLLM proxy, on loopback. Run it on a quiet machine."""
    deadline = time.monotonic() + 60 * minutes
    harmless = held_out(at_risk=False)
    ordinary = read_messages(messages) if messages else harmless
    others = {THERAPY: read_messages([therapy])} if therapy else {}
    if messages:
        others["Harmless, but near to a disclosure"] = harmless
    failed = False
    _allow_open_files()
    with scripted_upstream() as upstream:
        bench = Bench(upstream, ordinary, held_out(at_risk=True), others, detector, litellm_version, scale, deadline)
        sections = {"The run": report.conditions(bench, sys.argv[1:])}
        report.write(sections, out)
        for title, measure in (_PARTS[part] for part in only or Part):
            began = time.monotonic()
            try:
                sections[title] = measure(bench)
            except BenchmarkError as error:
                typer.echo(f"error: {title}: {error}", err=True)
                sections[title], failed = Section("Not measured: this part of the run failed."), True
            report.write(sections, out)
            typer.echo(f"{report.markdown({title: sections[title]})}\n({time.monotonic() - began:.0f} s)\n")
    typer.echo(f"Wrote {out}")
    raise typer.Exit(failed)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped, as on Ctrl-C
    try:
        app()
    except (InputError, BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
