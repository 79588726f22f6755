"""Lets new requests onto the event loop a few at a time, so that a flood cannot hold up the replies in progress."""

import asyncio
import heapq
import itertools
import threading
from collections import Counter
from collections.abc import Hashable

_AT_ONCE = 4
"""The requests that may start in one turn of the loop."""
_PER_REQUEST, _PER_BYTE = 0.005, 2e-5
"""Seconds of seniority that a request loses for each one of its caller's that waits, and for its own length."""
_MOST_FOR_SIZE = 5


class Turnstile(threading.local):
    """Small requests and quiet callers go first, and everyone's turn comes. Each thread's loop has its own."""

    def __init__(self) -> None:
        self._started = 0
        self._queue: list[tuple[float, int, asyncio.Future[None], Hashable]] = []
        self._waiting: Counter[Hashable] = Counter()
        self._order = itertools.count()

    async def enter(self, caller: Hashable, size: int) -> None:
        loop = asyncio.get_running_loop()
        if not self._started:
            loop.call_soon(self._turn)
        if self._started < _AT_ONCE:
            self._started += 1
            return
        self._waiting[caller] += 1
        place = loop.time() + self._waiting[caller] * _PER_REQUEST + min(size * _PER_BYTE, _MOST_FOR_SIZE)
        heapq.heappush(self._queue, (place, next(self._order), admitted := loop.create_future(), caller))
        await admitted

    def _turn(self) -> None:
        self._started = 0
        while self._queue and self._started < _AT_ONCE:
            _, _, admitted, caller = heapq.heappop(self._queue)
            self._waiting[caller] -= 1
            if not self._waiting[caller]:
                del self._waiting[caller]
            if not admitted.cancelled():
                admitted.set_result(None)
                self._started += 1
        if self._started:
            asyncio.get_running_loop().call_soon(self._turn)
