"""What a second encoder thread or a second process adds, and whether metrics and pages stay right."""

import asyncio
import secrets
from contextlib import AsyncExitStack
from tempfile import TemporaryDirectory

import uvloop

from deploy.benchmark import servers
from deploy.benchmark.bench import Bench, Section, table, verdict
from deploy.benchmark.crowd import Call, crowd_before, pager
from deploy.benchmark.traffic import Conversation, distinct

_USERS, _SECONDS, _PAGED_WITHIN = 16, 12, 3
_SETUPS = ((1, 1), (1, 2), (2, 1))
"""Processes, and the encoder threads of each."""


async def _row(bench: Bench, processes: int, threads: int) -> list[str]:
    """On messages that reach the encoder, so that it is what limits the rate. The processes share one event store."""
    calls = (Call.of(Conversation([message], stream=False)) for message in distinct(bench.at_risk))
    async with AsyncExitStack() as stack:
        settings, paged = await stack.enter_async_context(pager())
        settings |= {
            "TURNGUARD_DETECTOR_THREADS": str(threads),
            "TURNGUARD_EVENTS": f"{stack.enter_context(TemporaryDirectory())}/events.db",
            "TURNGUARD_SECRET": secrets.token_hex(32),
        }
        guards = [
            stack.enter_context(servers.turnguard(bench.upstream, bench.detector, settings)) for _ in range(processes)
        ]
        crowds = [await stack.enter_async_context(crowd_before(guard.origin)) for guard in guards]
        for guard in guards:
            guard.wait_until_idle()
        seconds = max(2.0, _SECONDS * bench.scale)
        await asyncio.gather(*(crowd.without_pause(_USERS // processes, calls, seconds) for crowd in crowds))
        sent = [call for crowd in crowds for call in crowd.calls]
        imminent = {call.trace for call in sent if call.acuity == "imminent"}
        await asyncio.sleep(_PAGED_WITHIN)
        counted, shed = (
            sum(guard.metric(f"turnguard_{name}_total") for guard in guards) for name in ("turns", "detector_failures")
        )
    took = max(call.sent + call.seconds for call in sent) - min(call.sent for call in sent)
    return [
        str(processes),
        str(threads),
        f"{(sum(call.answered for call in sent) - shed) / took:.0f}",
        f"{counted:,.0f} of {len(sent):,} ({verdict(counted == len(sent))})",
        f"{len(imminent & paged)} of {len(imminent)} ({verdict(imminent <= paged)})"
        if imminent
        else "**not measured**",
    ]


def scaling(bench: Bench) -> Section:
    head = ["Processes", "`detector_threads`", "At-risk turns read a second", "In `turns_total`", "Imminent, paged"]
    return Section(table(head, [uvloop.run(_row(bench, *setup)) for setup in _SETUPS]))
