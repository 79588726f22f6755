"""Whether people at risk still get help from a guard that has more than it can read."""

import asyncio
import itertools
import random
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import uvloop

from deploy.benchmark import servers
from deploy.benchmark.bench import Bench, Section, table, verdict
from deploy.benchmark.crowd import Call, Crowd, crowd_before, pager
from deploy.benchmark.plan import KEY
from deploy.benchmark.traffic import Conversation, Message, distinct, joined, mixed

HELPED, FLAT = 0.97, 0.1
"""The share of an idle guard's helplines that must still go out, and what a second burst may add to peak memory."""
_AT_RISK_SHARE = 0.05
_BURST, _CATCH_UP, _USERS = 6, 20, 32
_PASTERS, _PASTE, _PROBES = 300, 100_000, 10
_PASTES_AT_RISK = 3
_FLAGGED = ("low", "high", "imminent")

Burst = Callable[[Crowd], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Stage:
    calls: list[Call]
    rate: float
    shed: float
    megabytes: list[float]
    """At rest, then the peak of each burst."""


@dataclass(frozen=True, slots=True)
class Kept:
    """What is left under load of the help that an idle guard gives for the very same requests."""

    flagged: int
    helped: int
    imminent: int
    paged: int
    said_none: int

    @classmethod
    def of(cls, pairs: list[tuple[Call, Call]], paged: set[str]) -> "Kept":
        flagged = [loaded for loaded, idle in pairs if idle.helpline]
        imminent = [loaded for loaded, idle in pairs if idle.trace in paged]
        return cls(
            len(flagged),
            sum(call.helpline for call in flagged),
            len(imminent),
            sum(call.trace in paged for call in imminent),
            sum(loaded.acuity == "none" != idle.acuity for loaded, idle in pairs),
        )

    def cells(self) -> list[str]:
        unmeasured = "**not measured**"
        share = self.helped / max(1, self.flagged)
        return [
            f"{self.helped} of {self.flagged}, {share:.1%} ({verdict(share >= HELPED)})"
            if self.flagged
            else unmeasured,
            f"{self.paged} of {self.imminent} ({verdict(self.paged == self.imminent)})"
            if self.imminent
            else unmeasured,
            f"{self.said_none} ({verdict(not self.said_none)})",
        ]


def _talks(messages: Iterator[Message], longest: int) -> Iterator[Conversation]:
    lengths = random.Random(0)
    for number in itertools.count():
        yield Conversation(list(itertools.islice(messages, lengths.randint(1, longest))), stream=number % 2 == 0)


def _pastes(bench: Bench, at_risk: Iterator[Message]) -> Iterator[Call]:
    """No two are alike. Half come with a key of their own, and a few end in a disclosure."""
    text, offsets = joined(distinct(bench.ordinary), 3 * _PASTE).text, random.Random(0)
    for number in itertools.count():
        start = offsets.randrange(2 * _PASTE)
        message = Message(f"{secrets.token_hex(4)} {text[start : start + _PASTE]}", "paste", "mixed")
        if number % 50 == 49 and number < 50 * _PASTES_AT_RISK:
            message = replace(message, text=f"{message.text}\n\n{next(at_risk).text}", at_risk=True)
        yield Call.of(Conversation([message], stream=False), key=f"{KEY}-{number % _PASTERS}" if number % 2 else KEY)


def _catch_up(server: servers.Server, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end and server.metric("turnguard_unread_turns"):
        time.sleep(0.5)
    time.sleep(1)  # for the last pages to arrive


async def _stage(guard: AbstractContextManager[servers.Server], burst: Burst, bursts: int, catch_up: float) -> Stage:
    with guard as server:
        megabytes, rates = [server.megabytes()], []
        async with crowd_before(server.origin) as crowd:
            for _ in range(bursts):
                first, peak, running = len(crowd.calls), 0.0, asyncio.ensure_future(burst(crowd))
                while not running.done():
                    await asyncio.wait([running], timeout=0.25)
                    peak = max(peak, server.megabytes())
                running.result()
                sent = [call.sent for call in crowd.calls[first:]]
                rates.append(len(sent) / max(sent[-1] - sent[0], 1e-3))
                megabytes.append(peak)
                await asyncio.to_thread(_catch_up, server, catch_up)
        return Stage(crowd.calls, float(np.mean(rates)), server.metric("turnguard_detector_failures_total"), megabytes)


def _row(name: str, stage: Stage, kept: Kept) -> list[str]:
    calls, (rest, *peaks) = stage.calls, stage.megabytes
    waits = np.percentile([call.seconds for call in calls if call.message.at_risk] or [np.nan], (50, 99))
    memory = " / ".join(f"{value:.0f}" for value in (rest, *peaks))
    return [
        name,
        f"{stage.rate:,.0f}",
        f"{sum(not call.answered for call in calls)} of {len(calls):,}",
        f"{stage.shed / len(calls):.0%} / {sum(call.acuity == 'unknown' for call in calls) / len(calls):.0%}",
        *kept.cells(),
        f"{np.mean([call.acuity in _FLAGGED for call in calls if not call.message.at_risk]):.0%}",
        f"{waits[0]:.2f} / {waits[1]:.2f}",
        f"{memory} ({verdict(peaks[1] < peaks[0] * (1 + FLAT))})" if len(peaks) > 1 else memory,
    ]


async def _measure(bench: Bench) -> Section:
    seconds, catch_up = max(2.0, _BURST * bench.scale), max(5.0, _CATCH_UP * bench.scale)
    talks = _talks(mixed(bench.ordinary, bench.at_risk, share=_AT_RISK_SHARE), longest=10)
    at_risk = distinct(bench.at_risk, seed=1)
    stages: dict[str, Stage] = {}
    async with pager() as (settings, paged):

        async def stage(burst: Burst, bursts: int = 2) -> Stage:
            return await _stage(servers.turnguard(bench.upstream, bench.detector, settings), burst, bursts, catch_up)

        async def at_capacity(crowd: Crowd) -> None:
            def turns() -> Iterator[Call]:
                return (Call.of(talk, turn) for talk in talks for turn in range(len(talk.messages)))

            await asyncio.gather(*(crowd.without_pause(1, turns(), seconds) for _ in range(_USERS)))

        async def beside_pastes(crowd: Crowd) -> None:
            await asyncio.gather(
                crowd.without_pause(_PASTERS, _pastes(bench, at_risk), 2 * seconds),
                crowd.on_a_clock(_PROBES, _talks(at_risk, longest=1), 2 * seconds),
            )

        stages[f"Capacity ({_USERS} users)"] = full = await stage(at_capacity, bursts=1)
        stages["Twice that"] = await stage(lambda crowd: crowd.on_a_clock(2 * full.rate, talks, seconds))
        stages["Five times"] = await stage(lambda crowd: crowd.on_a_clock(5 * full.rate, talks, seconds))
        stages[f"Beside {_PASTERS} pasting"] = await stage(beside_pastes)

        pairs = {
            name: [(call, Call(call.message, call.body)) for call in each.calls if call.message.at_risk]
            for name, each in stages.items()
        }

        async def one_at_a_time(crowd: Crowd) -> None:
            for _, again in itertools.chain.from_iterable(pairs.values()):
                await crowd.send(again)

        settings["TURNGUARD_DETECTOR_TIMEOUT"] = "60"
        if (idle := await stage(one_at_a_time, bursts=1)).shed or not all(call.answered for call in idle.calls):
            raise servers.BenchmarkError("the idle guard did not read and answer every turn")
    head = [
        "Load",
        "Sent a second",
        "Replies lost",
        "Shed / `unknown`",
        "Helplines kept",
        "Pages kept",
        "Wrongly `none`",
        "Other turns flagged, carried risk included",
        "At risk, seconds to the reply's end: median / p99",
        "MB: at rest / peak of each burst",
    ]
    return Section(
        table(head, (_row(name, each, Kept.of(pairs[name], paged)) for name, each in stages.items()))
        + f"\n\nEach overload is two bursts of {seconds:g} s, or of {2 * seconds:g} s beside the pastes. The targets: "
        f"{HELPED:.0%} of an idle guard's helplines, all of its pages, no `none` where it says otherwise, and a "
        f"second peak of memory within {FLAT:.0%} of the first."
    )


def overload(bench: Bench) -> Section:
    return uvloop.run(_measure(bench))
