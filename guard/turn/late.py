"""Follows a turn that was answered unread, until the detector gets to it. It may then still page."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace

from detectors import Acuity, Assessment
from guard.outcome import Facts, Ledger, Outcome, Scored
from guard.telemetry.metrics import Metrics
from guard.turn.carry import Carrier, Heard
from guard.turn.conversations import Conversations
from guard.turn.jobs import TurnJob
from guard.turn.lane import Owner
from guard.turn.repeats import Telling
from guard.turn.scoring import Hearing, Scorer
from guard.turn.state import Memory
from policies import State

_LOOK_AGAIN = 0.5
"""Seconds. An alarm in a long text is settled long before the text has been read."""
_PATIENCE_AT_EXIT = 5
_RISK = ("acuity", "risks", "score", "someone_else", "sexual", "calm_turns")


@dataclass(slots=True)
class Unfinished:
    """All that judging the turn again needs. It is kept for as long as the overload lasts, so it holds no body."""

    jobs: list[TurnJob]
    """The turn itself, then its ends if it is long."""
    owner: Owner
    instructions: str
    carrier: Carrier
    telling: Telling
    memory: Memory = field(default_factory=Memory)
    keys: list[str] = field(default_factory=list)
    """Where that memory is stored."""


class LateReader:
    def __init__(self, scorer: Scorer, conversations: Conversations, metrics: Metrics) -> None:
        self._scorer, self._conversations, self._metrics = scorer, conversations, metrics
        self._following: set[asyncio.Task[None]] = set()

    def follow(self, turn: Unfinished, first: Outcome, ledger: Ledger, record: Callable[[Outcome], None]) -> None:
        """`record` gets an outcome whenever the reading finds more than was known."""
        self._following.add(task := asyncio.create_task(self._follow(turn, first, ledger, record)))
        task.add_done_callback(self._following.discard)

    async def aclose(self) -> None:
        if self._following:
            _, left = await asyncio.wait(self._following, timeout=min(self._scorer.timeout, _PATIENCE_AT_EXIT))
            for task in left:
                task.cancel()

    async def _follow(
        self, turn: Unfinished, first: Outcome, ledger: Ledger, record: Callable[[Outcome], None]
    ) -> None:
        served = first.scored.assessment
        known, read = served.acuity if served else Acuity.NONE, False
        self._metrics.unread.inc()
        try:
            async for job, heard in _progress(turn.jobs):
                found = await self._judged(turn, heard)
                if job is turn.jobs[0] and not heard.failure:
                    read = True
                if not found or found.provisional:
                    continue
                if found.acuity > known:
                    known = found.acuity
                    record(await self._outcome(turn, found, first, ledger))
                    await self._correct(turn, found, owed=not first.decision.at_risk)
                elif read and served and served.provisional and known == served.acuity:
                    await self._correct(turn, found, owed=False)
                if read:
                    return
        finally:
            self._metrics.unread.dec()
            self._metrics.late.labels("read" if read else "dropped").inc()

    async def _judged(self, turn: Unfinished, heard: Heard) -> Assessment | None:
        found = turn.carrier.assess(heard, turn.memory.before)
        if not (found and found.acuity and heard.depends_on_story(turn.carrier.policy)):
            return found
        with Hearing(self._scorer, turn.owner) as hearing:
            story = await hearing.sets_story(turn.instructions)
        return replace(turn.carrier, story=story).assess(heard, turn.memory.before)

    async def _outcome(self, turn: Unfinished, found: Assessment, first: Outcome, ledger: Ledger) -> Outcome:
        # The first stage's alarm may have brought a notice, or one may be on its way.
        help = "deferred" if first.decision.at_risk and ledger.facts.help == "none" else ledger.facts.help
        return replace(
            first,
            id=secrets.token_hex(16),
            at=time.time(),  # the alert follows the newest time, and would miss one before a disclosure that has paged
            scored=Scored(found),
            decision=turn.carrier.policy.decide(found, turn.memory.before, turn.carrier.situation),
            repeat=await turn.telling.repeat(found.acuity, unread_since=turn.memory.at),
            facts=Facts(help=help),
            aside="late",
        )

    async def _correct(self, turn: Unfinished, found: Assessment, *, owed: bool) -> None:
        """Make the conversation carry what was really said. If no helpline went out, its next turn is `owed` one."""

        def corrected(memory: Memory, before: State) -> Memory:
            state = turn.carrier.policy.decide(found, before, turn.carrier.situation).state
            after = replace(memory.after, **{name: getattr(state, name) for name in _RISK})
            return replace(memory, after=after, owed=found if owed else None)

        turn.memory = replace(corrected(turn.memory, turn.memory.before), assessment=found)
        for key in turn.keys:
            now = await self._conversations.get(key)
            if now is None or now.at < turn.memory.at:
                await self._conversations.remember(key, turn.memory)
            elif now.at == turn.memory.at:
                await self._conversations.remember(key, replace(corrected(now, now.before), assessment=found))
            elif found.acuity > now.after.acuity:  # the conversation has gone on
                await self._conversations.remember(key, corrected(now, now.after))


async def _progress(jobs: list[TurnJob]) -> AsyncIterator[tuple[TurnJob, Heard]]:
    waiting = {asyncio.wrap_future(job.done): job for job in jobs}
    try:
        while waiting:
            alarming = any(job.alarming for job in waiting.values())
            await asyncio.wait(waiting, timeout=_LOOK_AGAIN if alarming else None, return_when=asyncio.FIRST_COMPLETED)
            for future, job in list(waiting.items()):
                if future.done():
                    del waiting[future]
                yield job, job.heard()
    finally:
        for future in waiting:
            future.cancel()
