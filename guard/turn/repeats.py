"""Tells a disclosure that was counted before from one that only looks like it."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace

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
    lock: asyncio.Lock
    """Of that key. Requests that share one reading all come to count it at the same moment."""
    retry: bool
    in_tool_loop: bool
    messages: int

    async def repeat(self, acuity: Acuity, *, unread_since: float = math.inf) -> Repeat | None:
        """A retry or a tool's result repeats nothing unless this guard has counted it: it may be the only chance.

        So either may overtake a request that was shed, which is then the repeat.
        """
        follows: Repeat | None = "retry" if self.retry else "tool_loop" if self.in_tool_loop else None
        async with self.lock:
            with suppress(StateUnavailable):
                counted = await self.store.get(self.key) if follows or unread_since < math.inf else None
                if counted and counted.after.acuity >= acuity and time.time() - counted.at < _WITHIN:
                    if self.retry or (self.in_tool_loop and self.messages > counted.messages):
                        return follows
                    went_on = counted.follows == "retry" or (counted.follows and self.messages < counted.messages)
                    if went_on and counted.at >= unread_since:
                        # Once only: the next such request may be another person's.
                        await self.store.put(self.key, replace(counted, follows=follows, messages=self.messages))
                        return counted.follows
                memory = Memory(after=State(acuity), at=time.time(), messages=self.messages, follows=follows)
                await self.store.put(self.key, memory)
        return None
