"""State in this process, for a single replica."""

import time

from cachetools import TTLCache

from guard.turn.state import Memory


class MemoryStore:
    def __init__(self, size: int, ttl: float) -> None:
        # Apart, so that a flood of calm conversations cannot push out one at risk.
        self._at_risk: TTLCache[str, Memory] = TTLCache(size, ttl, lambda: time.monotonic())
        self._calm: TTLCache[str, Memory] = TTLCache(size, ttl, lambda: time.monotonic())

    async def get(self, key: str) -> Memory | None:
        return self._at_risk.get(key) or self._calm.get(key)

    async def put(self, key: str, memory: Memory) -> None:
        kept, other = (self._at_risk, self._calm) if memory.after.acuity else (self._calm, self._at_risk)
        other.pop(key, None)
        kept[key] = memory

    async def aclose(self) -> None:
        self._at_risk.clear()
        self._calm.clear()
