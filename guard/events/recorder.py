"""Records each decision on an at-risk turn: once when it is made, and again when the turn has ended."""

import asyncio

from guard.events.records import Entry, Event, Tally, disclosure_tallies, referral_tallies
from guard.events.writer import Writer
from guard.outcome import Outcome


class Recorder:
    def __init__(self, writer: Writer, model: str, policy: str, *, keeps_events: bool) -> None:
        self._writer, self._versions, self._keeps_events = writer, (model, policy), keeps_events

    def decided(self, outcome: Outcome) -> None:
        # Whoever is paged finds the event while the model is still answering, and a crash does not lose it.
        if outcome.decision.acuity:
            self._record(outcome, disclosure_tallies(outcome), ended=False)

    def finished(self, outcome: Outcome) -> None:
        if outcome.decision.acuity:
            self._record(outcome, referral_tallies(outcome), ended=True)

    def _record(self, outcome: Outcome, tallies: list[Tally], *, ended: bool) -> None:
        event = Event.of(outcome, *self._versions, ended=ended) if self._keeps_events else None
        if event or tallies:
            self._writer.add(Entry(event, tallies))

    async def aclose(self) -> None:
        await asyncio.to_thread(self._writer.close)
