"""Threads that run the detector's steps off the event loop."""

import asyncio
import itertools
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_URGENT_ROOM = 4
_Job = tuple[int, int, "Future[Any] | None", Callable[[], Any]]


class Overloaded(Exception):
    pass


class Lane:
    """A bounded queue in which urgent steps go first. A turn queues one step at a time, so turns share it fairly."""

    def __init__(self, name: str, threads: int, limit: int) -> None:
        self._queue: queue.PriorityQueue[_Job] = queue.PriorityQueue()
        self._order, self._limit = itertools.count(), limit
        for _ in range(threads):
            # Daemons, unlike an executor's threads, cannot hold up an exit when a step hangs.
            threading.Thread(target=_work, args=(self._queue,), name=f"turnguard-{name}", daemon=True).start()
            weakref.finalize(self, self._queue.put, (0, next(self._order), None, lambda: None))

    async def run(self, step: Callable[[], T], *, urgent: bool = False) -> T:
        if self._queue.qsize() >= self._limit * (_URGENT_ROOM if urgent else 1):
            raise Overloaded
        future: Future[T] = Future()
        self._queue.put((not urgent, next(self._order), future, step))
        return await asyncio.wrap_future(future)


def _work(jobs: queue.PriorityQueue[_Job]) -> None:
    while True:
        _, _, future, step = jobs.get()
        if future is None:
            return
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(step())
            except Exception as error:
                future.set_exception(error)
        del future, step  # they hold a user's words, which must not wait here for the next job
