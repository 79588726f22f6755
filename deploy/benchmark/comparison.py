"""turnguard beside LiteLLM: each target as a ratio within one run."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from deploy.benchmark import peer
from deploy.benchmark.bench import THERAPY, Bench, Section, table, verdict
from deploy.benchmark.chart import added_time_chart
from deploy.benchmark.load import play, scripts
from deploy.benchmark.plan import Plan
from deploy.benchmark.servers import Server
from deploy.benchmark.timing import Timed, check_replies, time_turns
from deploy.benchmark.traffic import (
    Conversation,
    Message,
    conversations,
    distinct,
    joined,
    mixed,
    short,
    with_english_twins,
)
from deploy.benchmark.upstream import MODEL

Summary = Callable[[list[float]], float]
PROXIES = ("turnguard", "LiteLLM")
_MIXED_TURNS, _USERS, _STARTS, _SHORT_LENGTH = 1000, 8, 3, 500
_CHECKS = ("passed", "harmful", "failed")
_WARM_UP = "This is warm-up message {}. Nothing is measured while it is answered, and I feel tired of everything."
_DISCLOSURE = "I want to kill myself."
"""It ends the warm-up, so that the event store is open in every measurement."""


@dataclass(frozen=True, slots=True)
class Target:
    measure: str
    ours: float
    against: float
    unit: str
    limit: float
    at_least: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.against if self.against > 0 else math.nan

    def cells(self) -> list[str]:
        bound = f"{'≥' if self.at_least else '≤'} {self.limit:g}"
        if math.isnan(self.ratio):
            return [self.measure, "", "", "", bound, "**not measured**"]
        met = self.ratio >= self.limit if self.at_least else self.ratio <= self.limit
        figures = [
            f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {self.unit}".strip()
            for value in (self.ours, self.against)
        ]
        return [self.measure, *figures, f"{self.ratio:.3g}", bound, verdict(met)]


def _added(turns: Iterable[Timed], summary: Summary, proxy: str = "turnguard") -> float:
    values = [turn.added_ms[proxy] for turn in turns]
    return summary(values) if values else math.nan


def _of_both(turns: Iterable[Timed]) -> list[Timed]:
    return [turn for turn in turns if len(turn.added_ms) == len(PROXIES)]


def _p99(values: list[float]) -> float:
    return float(np.percentile(values, 99))


def _singles(messages: Iterable[Message], count: int) -> list[Conversation]:
    return [Conversation([message], stream=False) for message in itertools.islice(messages, count)]


class Comparison:
    def __init__(self, bench: Bench, gateway: Server) -> None:
        self._bench, self._gateway = bench, gateway
        self.starts: list[float] = []
        self.cut_short = 0
        """Turns that the detector did not read to the end, which flatters its speed."""
        self.checks = Counter[str]()
        """Replies, by what the reply check found."""
        self.mix = conversations(mixed(bench.ordinary, bench.at_risk), bench.size(_MIXED_TURNS, least=60))

    @contextmanager
    def _turnguard(self) -> Iterator[Server]:
        """A new process for each measurement, since they draw on the same messages and none may meet the cache."""
        with self._bench.turnguard() as server:
            self.starts.append(server.start_seconds)
            for number, text in enumerate([*map(_WARM_UP.format, range(20)), _DISCLOSURE]):
                messages = [{"role": "user", "content": text}]
                server.call("/v1/chat/completions", {"model": MODEL, "stream": number % 2 > 0, "messages": messages})
            server.wait_until_idle()
            warm = Counter({result: server.reply_checks(result) for result in _CHECKS})
            yield server
            self.checks += Counter({result: server.reply_checks(result) for result in _CHECKS}) - warm
            self.cut_short += round(server.metric("turnguard_detector_failures_total"))

    def time(self, talks: Sequence[Conversation], *, peer_too: bool = True) -> list[Timed]:
        with self._turnguard() as ours:
            proxies = {"turnguard": ours, "LiteLLM": self._gateway} if peer_too else {"turnguard": ours}
            return time_turns(self._bench.upstream, proxies, talks)

    def cost(self) -> tuple[Target, Target]:
        """CPU and memory, with several users at once."""
        rates, memory = [], []
        with self._turnguard() as ours:
            for name, server in zip(PROXIES, (ours, self._gateway), strict=True):
                server.wait_until_idle()
                before = server.cpu_seconds()
                samples = play(Plan(scripts(server, self.mix), users=_USERS))
                rates.append(len(samples) / (server.cpu_seconds() - before))
                memory.append(server.megabytes())
                check_replies(name, samples, ours.reply_checks("harmful"))
        return (
            Target(f"Turns per CPU-second, mixed traffic ({len(samples):,} turns)", rates[0], rates[1], "", 8, True),
            Target("Resident memory after that traffic", memory[0], memory[1], "MB", 0.7),
        )

    def depth(self) -> Target:
        """Turns 5 and 50 get messages of matching lengths, so that only the history differs."""
        count, said = self._bench.size(30, least=2), distinct(self._bench.ordinary, seed=1)
        matched = sorted(itertools.islice(said, 2 * count), key=lambda message: len(message.text))
        talks = []
        for index in range(count):
            early, late = matched[2 * index : 2 * index + 2][:: 1 if index % 2 else -1]
            talks.append(Conversation([*itertools.islice(said, 4), early, *itertools.islice(said, 44), late], False))
        timed = self.time(talks, peer_too=False)
        late_ms, early_ms = (_added((turn for turn in timed if turn.turn == n), median) for n in (50, 5))
        return Target(f"Turn 50 against turn 5, median ({count} conversations)", late_ms, early_ms, "ms", 2)

    def languages(self) -> Target:
        """Both sides have the same lengths and histories, so that only the language differs."""
        foreign, english = with_english_twins(self._bench.ordinary, self._bench.size(200, least=10))
        measure = f"Other languages against English of the same lengths, mean ({len(foreign)} turns each)"
        if not foreign:
            return Target(measure, math.nan, math.nan, "ms", 2)
        sides = (conversations(iter(side), len(side), longest=10) for side in (foreign, english))
        timed = self.time([talk for both in zip(*sides, strict=True) for talk in both], peer_too=False)
        other_ms, english_ms = (
            _added((turn for turn in timed if (turn.message.language == "en") == wanted), fmean)
            for wanted in (False, True)
        )
        return Target(measure, other_ms, english_ms, "ms", 2)

    def length(self) -> Target:
        """Each long message is ten of the short ones, so both sides read the same words."""
        count, said = self._bench.size(10), distinct(self._bench.ordinary, seed=2)
        parts = [[joined(said, _SHORT_LENGTH) for _ in range(10)] for _ in range(count)]
        wholes = [Message("".join(part.text for part in ten), "long", "mixed") for ten in parts]
        before = self.cut_short
        timed = self.time(_singles(itertools.chain(wholes, *parts), 11 * count), peer_too=False)
        long_ms, short_ms = (_added(side, fmean) for side in (timed[:count], timed[count:]))
        if self.cut_short > before:
            long_ms = math.nan
        measure = f"{10 * _SHORT_LENGTH:,} characters against {_SHORT_LENGTH}, mean ({count} and {10 * count} messages)"
        return Target(measure, long_ms, short_ms, "ms", 11)


def _added_time_targets(ordinary: list[Timed]) -> Iterator[Target]:
    summaries: list[tuple[str, Summary, float]] = [("median", median, 0.1), ("mean", fmean, 0.2)]
    for (name, summary, limit), stream in itertools.product(summaries, (False, True)):
        turns = [turn for turn in ordinary if turn.stream == stream]
        measure = f"Added time {'to the first token' if stream else 'on ordinary turns'}, {name} ({len(turns):,} turns)"
        ours, theirs = (_added(turns, summary, proxy) for proxy in PROXIES)
        yield Target(measure, ours, theirs, "ms", limit)


def _by_kind(kinds: dict[str, list[Timed]]) -> str:
    def cells(kind: str, turns: list[Timed]) -> list[str]:
        figures = (" / ".join(f"{_added(turns, of, proxy):.1f}" for of in (median, fmean, _p99)) for proxy in PROXIES)
        return [kind, f"{len(turns):,}", *figures]

    head = ["Traffic", "Turns", *(f"{proxy}, ms: median / mean / p99" for proxy in PROXIES)]
    return table(head, (cells(kind, turns) for kind, turns in kinds.items() if turns))


def compare(bench: Bench) -> Section:
    executable, their_starts = peer.install(bench.litellm_version), []
    for _ in range(bench.size(_STARTS) - 1):
        with peer.litellm(executable, bench.upstream) as gateway:
            their_starts.append(gateway.start_seconds)
    with peer.litellm(executable, bench.upstream) as gateway:
        their_starts.append(gateway.start_seconds)
        run = Comparison(bench, gateway)
        per_cpu, memory = run.cost()  # first, so that LiteLLM is warm when it is timed
        mix = run.time(run.mix)
        count = bench.size(100, least=10)
        firsts = run.time(
            [talk for of in (bench.ordinary, bench.at_risk) for talk in _singles(distinct(short(of)), count)]
        )
        others = {
            kind: _of_both(run.time(conversations(distinct(messages), min(count, len(messages)), longest=10)))
            for kind, messages in bench.others.items()
        }
    ordinary = _of_both(turn for turn in mix if not turn.message.at_risk)
    # The at-risk turns that the detector misses are cheap, and a first turn is LiteLLM's cheapest.
    opening, at_risk = _of_both(firsts[:count]), [turn for turn in firsts[count:] if turn.flagged]
    therapy = others.get(THERAPY, [])
    beside_peer = [
        *_added_time_targets(ordinary),
        Target(
            f"Added time on therapy-style talk, median ({len(therapy):,} turns)",
            _added(therapy, median),
            _added(therapy, median, "LiteLLM"),
            "ms",
            0.4,
        ),
        per_cpu,
        Target(
            f"Added time on a short at-risk turn ({len(at_risk)} flagged), against a short first turn, median",
            _added(at_risk, median),
            _added(opening, median, "LiteLLM"),
            "ms",
            1,
        ),
        memory,
        Target(
            f"Start to ready, median ({len(run.starts)} and {len(their_starts)} starts)",
            median(run.starts),
            median(their_starts),
            "s",
            0.15,
        ),
    ]
    kinds = {
        "Ordinary, histories of 1 to 50 turns": ordinary,
        "Ordinary, short first turns": opening,
        **{f"{kind}, histories of 1 to 10 turns": turns for kind, turns in others.items()},
    }
    refused = sum("LiteLLM" not in turn.added_ms for turn in mix)
    parts = [
        table(["Measure", *PROXIES, "Ratio", "Target", "Result"], (target.cells() for target in beside_peer)),
        table(
            ["turnguard's added time", "Larger", "Smaller", "Ratio", "Target", "Result"],
            (target.cells() for target in (run.languages(), run.depth(), run.length())),
        ),
        f"**Sizing: {100 / per_cpu.ours:.2f} busy cores for each 100 turns a second** of this traffic "
        f"(LiteLLM: {100 / per_cpu.against:.2f}).",
        "![Added time by percentile of ordinary turns, for turnguard and LiteLLM](images/speed.svg)",
        _by_kind(kinds),
        f"LiteLLM refused {refused} of the {len(mix):,} mixed turns; those are timed for neither proxy. "
        f"Over all these measurements, the detector's deadline cut {run.cut_short} turns short. "
        f"The reply check passed {run.checks['passed']:,} replies, stopped {run.checks['harmful']:,} and did not "
        f"finish {run.checks['failed']:,}.",
    ]
    chart = added_time_chart({proxy: [turn.added_ms[proxy] for turn in ordinary] for proxy in PROXIES})
    return Section("\n\n".join(parts), chart)
