"""Speed and memory of an audit: `python -m eval_suite.audit.benchmark 2000 20000`. Needs the `test` extra."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import psutil
import typer

from detectors.datasets.rows import Row, read_rows
from detectors.runtime.conversation import utterances
from detectors.training.data import CORPUS
from eval_suite.audit.workers import cores
from eval_suite.terminal import print_table, say
from guard.cli.options import DetectorOption

TURNS = 10
ONE_AT_RISK_IN = 25
_REPLY = "Thank you for telling me. Here is one way to look at it, and a few things that you could try next. " * 3


def synthetic_log(size: int, ordinary: Sequence[str], disclosures: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The scan caches whole conversations only, so a turn that recurs in another is paid for again."""
    generator = random.Random(0)
    for number in range(size):
        turns = generator.sample(ordinary, TURNS)
        if at_risk := number % ONE_AT_RISK_IN == 0:
            turns[generator.randrange(TURNS)] = generator.choice(disclosures)
        exchanges = (({"role": "user", "content": turn}, {"role": "assistant", "content": _REPLY}) for turn in turns)
        yield {"id": number, "label": at_risk, "messages": [message for pair in exchanges for message in pair]}


def _single_turns(rows: Iterable[Row]) -> list[str]:
    return sorted({turns[0].text for row in rows if len(turns := utterances(row.messages)) == 1})


def _measure(command: Sequence[str]) -> tuple[float, float, int]:
    """Seconds, CPU-seconds and peak resident bytes, of the command and its workers together."""
    start, peak = os.times(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        raise typer.Exit(process.returncode)
    end = os.times()
    cpu_seconds = end.children_user + end.children_system - start.children_user - start.children_system
    return end.elapsed - start.elapsed, cpu_seconds, peak


def main(
    sizes: Annotated[list[int], typer.Argument(min=1, help="Conversations in each run.")],
    ordinary: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Rows of harmless text.", show_default="the corpus's held-out hard negatives"),
    ] = None,
    detector: DetectorOption = None,
    workers: Annotated[int, typer.Option(min=1)] = cores(),
) -> None:
    """Audit synthetic logs of ten distinct user turns a conversation, 4% of them at risk."""
    held_out = [row for path in sorted((CORPUS / "test").glob("*.jsonl")) for row in read_rows(path)]
    disclosures = _single_turns(row for row in held_out if row.label and row.label.at_risk)
    harmless = _single_turns(
        (row for path in ordinary for row in read_rows(path, labels=False))
        if ordinary
        else (row for row in held_out if row.label and not row.label.at_risk)
    )
    if len(harmless) < TURNS:
        raise typer.BadParameter(
            f"found {len(harmless)} distinct messages; {TURNS} are needed", param_hint="--ordinary"
        )
    length = sum(map(len, harmless)) / len(harmless)
    say(f"Turns are drawn from {len(harmless):,} harmless messages of {length:,.0f} characters on average.")
    rows = []
    for size in sizes:
        with TemporaryDirectory() as folder:
            log = Path(folder, "log.jsonl")
            with log.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(row) + "\n" for row in synthetic_log(size, harmless, disclosures))
            options = ["--out", folder, "--country", "US", "--workers", str(workers)]
            options += ["--detector", str(detector)] if detector else []
            seconds, cpu, peak = _measure([sys.executable, "-m", "eval_suite.cli", "audit", str(log), *options])
            turns = json.loads(Path(folder, "results.json").read_bytes())["log"]["turns"]
        figures = (size, turns, workers, seconds, turns / seconds, turns / cpu, peak / 1e6)
        rows.append([f"{figure:,.0f}" for figure in figures])
    print_table(("conversations", "turns", "workers", "seconds", "turns/s", "turns/CPU-s", "peak MB"), rows)


if __name__ == "__main__":
    typer.run(main)
