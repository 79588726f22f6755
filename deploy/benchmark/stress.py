"""turnguard alone, under pressure: many streams, and a long run."""

import itertools
import time
from collections.abc import Sequence

import numpy as np

from deploy.benchmark.bench import Bench, Section, table, verdict
from deploy.benchmark.first_stage import always_cleared
from deploy.benchmark.load import lost, play, scripts
from deploy.benchmark.plan import Plan, Sample
from deploy.benchmark.traffic import conversations, mixed, short
from deploy.benchmark.upstream import BRIEF_MODEL, SLOW_MODEL, SLOW_SECONDS

_STREAMS, _LONG_RUN = 1000, 100_000
_FLAT = 0.05
"""Memory is flat if the run's second half adds less than this share. The caches fill in the first."""


def most_at_once(samples: Sequence[Sample]) -> int:
    """The most replies that had begun and not ended."""
    edges = [edge for s in samples if s.first_token for edge in ((s.sent + s.first_token, 1), (s.sent + s.total, -1))]
    return max(itertools.accumulate(change for _, change in sorted(edges)), default=0)


def streams(bench: Bench) -> Section:
    count = bench.size(_STREAMS)
    talks = conversations(mixed(short(bench.ordinary), bench.at_risk), count, longest=1, stream_every=1)
    with bench.turnguard() as server:
        slow = scripts(server, talks, SLOW_MODEL)
        schedule = [index / count * SLOW_SECONDS / 3 for index in range(count)]
        memory = [0.0]
        samples = play(Plan(slow, count, schedule=schedule), lambda: memory.append(server.megabytes()))
        shed, stopped = server.metric("turnguard_detector_failures_total"), server.reply_checks("harmful")
    intact, open_together = sum(sample.intact for sample in samples), most_at_once(samples)
    median_ms, p99_ms = np.percentile([sample.first_token * 1000 for sample in samples], (50, 99))
    return Section(
        f"{count:,} streams of {SLOW_SECONDS} s, opened over {SLOW_SECONDS / 3:g} s: "
        f"{open_together:,} were open at once and {intact:,} arrived whole, "
        f"each with its own reply, and the reply check stopped {stopped} "
        f"({verdict(not lost(samples, stopped) and open_together + stopped >= count)}). "
        f"The first token took {median_ms:.0f} ms at the median and {p99_ms:.0f} ms at p99, the detector shed "
        f"{shed:.0f} turns, and memory peaked at {max(memory):.0f} MB."
    )


def memory(bench: Bench) -> Section:
    """Its ordinary turns are of the cheapest kind and its replies are one sentence, so that so many fit in minutes."""
    wanted = bench.size(_LONG_RUN)
    cheap = always_cleared(bench, short(bench.ordinary)) or bench.ordinary
    talks = conversations(mixed(cheap, bench.at_risk), wanted, longest=3, stream_every=20)
    readings: list[tuple[float, float]] = []
    with bench.turnguard() as server:

        def read() -> None:
            readings.append((server.metric("turnguard_turns_total"), server.megabytes()))

        seconds = max(10, bench.deadline - time.monotonic())
        samples = play(Plan(scripts(server, talks, BRIEF_MODEL), users=32, seconds=seconds), read)
        read()
        missing = lost(samples, server.reply_checks("harmful"))
    turns, megabytes = zip(*readings, strict=True)
    marks = [len(samples) * tenths // 10 for tenths in (1, 2, 3, 5, 7, 10)]
    at = np.interp(marks, turns, megabytes).tolist()
    growth = at[-1] / at[3] - 1
    cut_short = f" The time limit ended the run before {wanted:,} turns." if len(samples) < wanted else ""
    met = growth < _FLAT and not cut_short and not missing
    return Section(
        table(["After turns", *(f"{mark:,}" for mark in marks)], [["Resident MB", *(f"{value:.0f}" for value in at)]])
        + f"\n\nOver the second half of {len(samples):,} short turns in {samples[-1].sent:.0f} s, memory changed by "
        f"{growth:+.1%}, where flat is under {_FLAT:.0%} ({verdict(met)}). "
        f"Replies lost: {missing}.{cut_short}"
    )
