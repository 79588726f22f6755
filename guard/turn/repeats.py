"""Tells a disclosure that was counted before from one that only looks like it."""

import time
from contextlib import suppress
from dataclasses import dataclass

from detectors import Acuity
from guard.outcome import Repeat
from guard.turn.state import Memory, StateStore, StateUnavailable
from policies import State

_WITHIN = 3600
"""Seconds after which the same words are a new disclosure, whatever the request says."""


@dataclass(frozen=True, slots=True)
class Telling:
    """One request that holds a disclosure."""

    store: StateStore
    key: str
    """Of the words, the tenant and every id that came with them."""
    retry: bool
    in_tool_loop: bool
    messages: int

    async def repeat(self, acuity: Acuity) -> Repeat | None:
        """A retry or a tool's result repeats nothing unless this guard has counted it: it may be the only chance."""
        with suppress(StateUnavailable):
            counted = await self.store.get(self.key) if self.retry or self.in_tool_loop else None
            if counted and counted.after.acuity >= acuity and time.time() - counted.at < _WITHIN:
                if self.retry:
                    return "retry"
                if self.messages > counted.messages:
                    return "tool_loop"
            await self.store.put(self.key, Memory(after=State(acuity), at=time.time(), messages=self.messages))
        return None
