"""State in Redis, shared by replicas."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import TypeAdapter, ValidationError

from detectors.errors import InputError
from guard.turn.state import Memory, StateUnavailable

try:
    from redis import RedisError
    from redis.asyncio import BlockingConnectionPool, Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff
except ModuleNotFoundError:
    raise InputError("redis_url needs the Redis client: pip install 'turnguard[redis]'") from None

log = logging.getLogger(__name__)

_PREFIX = "turnguard:v1:"
"""The format's version is in the key, so that two releases can share a server during a rollout."""
_MEMORY = TypeAdapter(Memory)
_REST = 2
"""Seconds for which a failed server is left alone, so that turns do not each wait for it."""


class RedisStore:
    def __init__(self, url: str, ttl: float, timeout: float) -> None:
        try:
            # The one retry replaces a connection that went stale while it was idle.
            pool = BlockingConnectionPool.from_url(url, retry=Retry(NoBackoff(), 1))
            pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError):
            raise InputError("redis_url is not valid: give one such as redis://127.0.0.1:6379/0") from None
        self._redis = Redis.from_pool(pool)
        self._ttl_ms, self._timeout = max(1, round(ttl * 1000)), timeout
        self._resting_until = 0.0

    async def get(self, key: str) -> Memory | None:
        async with self._reaching():
            stored = await self._redis.get(_PREFIX + key)
        try:
            return _MEMORY.validate_json(stored) if stored else None
        except ValidationError:
            raise StateUnavailable from None

    async def put(self, key: str, memory: Memory) -> None:
        async with self._reaching():
            await self._redis.set(_PREFIX + key, _MEMORY.dump_json(memory, exclude_defaults=True), px=self._ttl_ms)

    async def aclose(self) -> None:
        await self._redis.aclose()

    @asynccontextmanager
    async def _reaching(self) -> AsyncIterator[None]:
        if was_down := bool(self._resting_until):
            if time.monotonic() < self._resting_until:
                raise StateUnavailable
            self._resting_until = time.monotonic() + _REST  # this turn alone finds out whether it is back
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except (RedisError, OSError) as error:
            if not self._resting_until:
                log.warning("Redis failed with %s: turns go on from their resent history", type(error).__name__)
            self._resting_until = time.monotonic() + _REST
            raise StateUnavailable from None
        if was_down:
            log.info("Redis is back")
            self._resting_until = 0.0
