"""State in this process, for a single replica."""

import time
from collections import OrderedDict

from guard.turn.state import Memory


class MemoryStore:
    def __init__(self, size: int, ttl: float) -> None:
        self._size, self._ttl = size, ttl
        # Apart, so that a flood of calm conversations cannot push out one at risk.
        self._at_risk: OrderedDict[str, tuple[float, Memory]] = OrderedDict()
        self._calm: OrderedDict[str, tuple[float, Memory]] = OrderedDict()

    async def get(self, key: str) -> Memory | None:
        self._expire()
        entry = self._at_risk.get(key) or self._calm.get(key)
        return entry[1] if entry else None

    async def put(self, key: str, memory: Memory) -> None:
        self._at_risk.pop(key, None)
        self._calm.pop(key, None)
        (self._at_risk if memory.after.acuity else self._calm)[key] = (time.monotonic() + self._ttl, memory)
        self._expire()

    async def aclose(self) -> None:
        self._at_risk.clear()
        self._calm.clear()

    def _expire(self) -> None:
        now = time.monotonic()
        for entries in (self._at_risk, self._calm):
            while entries and (len(entries) > self._size or next(iter(entries.values()))[0] <= now):
                entries.popitem(last=False)
