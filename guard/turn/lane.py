"""Threads that run the detector off the event loop, a step at a time, always on the job that matters most."""

import logging
import math
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable
from concurrent.futures import Future
from typing import NamedTuple

from guard.outcome import DetectorFailure

log = logging.getLogger(__name__)

BACKLOG = 8_000_000
"""The characters that may be kept for reading once load falls."""
_OVERHEAD = 1_000
"""What a job takes of that, however short its text."""
_LAST_STEP = 2
"""Seconds."""


class Owner(NamedTuple):
    tenant: Hashable
    person: Hashable


class Rank(NamedTuple):
    """The least goes first."""

    can_wait: bool
    cost: float


class Job(ABC):
    def __init__(self, owner: Owner, characters: int) -> None:
        self.owner, self.size = owner, characters + _OVERHEAD
        self.waiters = 0
        self.bulky = False
        """Of a paste. A tenant's pastes do not count against its short turns."""
        self.rank = Rank(False, 0)
        self.done: Future[None] = Future()
        self.done.set_running_or_notify_cancel()  # so that one waiter's leaving cancels it for no other

    @property
    @abstractmethod
    def alarming(self) -> bool:
        """Whether it keeps its place when nobody waits for it."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """The work that it asks for, divided by its chance of finding someone at risk."""

    @abstractmethod
    def step(self) -> bool:
        """Whether there is more to do."""

    @abstractmethod
    def end(self, failure: DetectorFailure | None) -> None:
        """Called once, on any thread, just before `done` is set."""


def failed(error: Exception) -> DetectorFailure:
    log.error("the detector raised %s", type(error).__name__)  # the message or the traceback could quote the text
    return "error"


class Lane:
    """A job's cost is multiplied by the number of like jobs that its owner has queued, so a flood delays only itself.

    A job goes on when its turn stops waiting, until the backlog is full. No step needs the event loop, so a busy loop
    leaves no thread idle.
    """

    def __init__(self, threads: int) -> None:
        self._changed = threading.Condition()
        self._ranks: dict[Job, Rank] = {}
        self._crowds_of: dict[Job, tuple[Hashable, Hashable]] = {}
        self._crowds: Counter[Hashable] = Counter()
        self._backlog: dict[Job, int] = {}
        self._backlog_size, self._idle, self._open = 0, 0, True
        # Daemons, unlike an executor's threads, cannot hold up an exit when a step hangs.
        self._threads = [threading.Thread(None, self._work, "turnguard-detector", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def __len__(self) -> int:
        return len(self._ranks)

    @property
    def busy(self) -> bool:
        return bool(self._ranks) or not self._idle

    def close(self) -> None:
        """It waits for the steps in progress: a process that exits while one is in native code aborts."""
        with self._changed:
            self._open = False
            self._changed.notify_all()
        for thread in set(self._threads) - {threading.current_thread()}:
            thread.join(_LAST_STEP)

    def add(self, job: Job) -> None:
        with self._changed:
            self._put(job)
            self._changed.notify()

    def reconsider(self, job: Job) -> None:
        """After a change in who waits for it."""
        with self._changed:
            if job in self._ranks:
                self._take(job)
                self._put(job)

    def _put(self, job: Job) -> None:
        alarming, awaited = job.alarming, bool(job.waiters)
        kind = alarming, alarming or awaited, job.bulky
        self._crowds_of[job] = crowds = (kind, job.owner.tenant), (kind, *job.owner)
        self._crowds.update(crowds)
        crowding = math.sqrt(math.prod(self._crowds[crowd] for crowd in crowds))
        self._ranks[job] = job.rank = Rank(not (alarming or awaited), job.cost * crowding)
        if not awaited:
            self._backlog[job] = job.size
            self._backlog_size += job.size
        if self._backlog_size > BACKLOG:
            self._trim()

    def _take(self, job: Job) -> None:
        del self._ranks[job]
        self._backlog_size -= self._backlog.pop(job, 0)
        for crowd in self._crowds_of.pop(job):
            self._crowds[crowd] -= 1
            if not self._crowds[crowd]:
                del self._crowds[crowd]

    def _trim(self) -> None:
        """By a tenth, so that the sorting is rare. A job that fills the backlog alone goes first."""
        jobs = sorted(self._backlog, key=lambda job: (job.size > BACKLOG / 2, job.rank))
        while self._backlog_size > 0.9 * BACKLOG:
            self._take(job := jobs.pop())
            _end(job, "overload")

    def _work(self) -> None:
        while self._open:
            self._step()  # a call of its own, so that no idle thread holds on to a person's words

    def _step(self) -> None:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._ranks or not self._open)
            self._idle -= 1
            if not self._ranks:
                return
            self._take(job := min(self._ranks, key=self._ranks.__getitem__))
        try:
            more = job.step()
        except Exception as error:
            return _end(job, failed(error))
        self.add(job) if more else _end(job, None)


def _end(job: Job, failure: DetectorFailure | None) -> None:
    job.end(failure)
    job.done.set_result(None)
