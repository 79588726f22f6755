"""The thread that uses the event store, so that no chat waits for a disk or a database."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from guard.events.location import Location, is_begun
from guard.events.records import CapturedTurn, Delivered, Entry
from guard.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from guard.events.store import Store

log = logging.getLogger(__name__)

MAX_ENTRIES = 20_000
UPKEEP_EVERY = 2.0
_MAX_TURNS = 64
_BATCH = 500
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10


class Writer:
    """Holds what the store cannot take, up to a limit, and writes it when the store is back."""

    def __init__(self, location: Location, secret: bytes, metrics: Metrics, upkeep: Callable[["Store"], None]) -> None:
        self._location, self._secret, self._metrics, self._upkeep = location, secret, metrics, upkeep
        # Apart, so that transcripts can neither crowd out events nor delay them.
        self._entries: deque[Entry | Delivered] = deque()
        self._turns: deque[CapturedTurn] = deque()
        self._work, self._closing = threading.Event(), threading.Event()
        self._store: Store | None = None
        self._upkeep_at = 0.0
        self.on_loss: Callable[[], None] = lambda: None

    def start(self) -> None:
        self._closing.clear()
        self._thread = threading.Thread(target=self._run, name="turnguard-events", daemon=True)
        self._thread.start()

    def add(self, record: Entry | Delivered | CapturedTurn) -> None:
        if isinstance(record, CapturedTurn):
            if len(self._turns) < _MAX_TURNS:
                self._turns.append(record)
            else:
                self._metrics.records.labels("transcript", "dropped").inc()
        # Cases have further room, so that a flood of milder turns cannot cost one.
        elif len(self._entries) < MAX_ENTRIES * (2 if isinstance(record, Delivered) or record.is_urgent else 1):
            self._entries.append(record)
        elif isinstance(record, Entry):
            self._metrics.records.labels("event", "dropped").inc()
        self._show_backlog()
        if not self._thread.is_alive():  # after a fork, or an app's second lifespan
            self.start()
        self._work.set()

    def close(self, patience: float = 5) -> None:
        """Write what is waiting. It blocks."""
        self._closing.set()
        self._work.set()
        self._thread.join(patience)
        if lost := len(self._entries) + len(self._turns):
            log.error("stopping with %d records that the event store did not take", lost)

    def _run(self) -> None:
        pause = 0.0
        while True:
            self._work.clear()
            last_round = self._closing.is_set()
            try:
                self._catch_up(retrying=bool(pause))
                if pause:
                    log.info("the event store is back")
                pause = 0.0
            except Exception as error:
                self._failed(error, first=not pause)
                pause = min(_LONGEST_PAUSE, pause * 2 or _FIRST_PAUSE)
            if last_round:
                break
            if pause:
                self._closing.wait(pause)
            else:
                self._work.wait(self._upkeep_at - time.monotonic())
        if self._store:
            self._store.engine.dispose()

    def _catch_up(self, *, retrying: bool) -> None:
        while True:
            # After a failure the writes go first, so that a deletion which keeps failing cannot hold them up.
            if time.monotonic() >= self._upkeep_at and not (retrying and self._entries):
                if self._store or not isinstance(self._location, Path) or is_begun(self._location):
                    self._upkeep(self._open())
                self._upkeep_at = time.monotonic() + UPKEEP_EVERY
            if self._entries:
                self._write_entries()
            elif self._turns:
                self._write_turn()
            else:
                return
            self._show_backlog()

    def _write_entries(self) -> None:
        batch = [self._entries[i] for i in range(min(_BATCH, len(self._entries)))]
        (store := self._open()).add(batch)
        if store.is_lost:
            return  # they went into a file that is gone, and are written again
        for _ in batch:
            self._entries.popleft()
        self._metrics.records.labels("event", "written").inc(sum(isinstance(record, Entry) for record in batch))

    def _write_turn(self) -> None:
        """Tried once: a sample can do without it, and people's words should not wait in memory."""
        turn, written = self._turns.popleft(), False
        try:
            written = self._open().add_turn(turn)
        finally:
            self._metrics.records.labels("transcript", "written" if written else "dropped").inc()

    def _open(self) -> "Store":
        if (lost := self._store) and lost.is_lost:
            self._store = None
            self._metrics.store_lost()
            log.error("the event store's file was deleted or replaced: new events go to %s", self._location)
            lost.abandon()
            self.on_loss()
        if not self._store:
            # Imported here, off the event loop and only by a guard that has something to store.
            from guard.events.database import migrate
            from guard.events.store import Store

            store = Store(self._location, self._secret)
            try:
                migrate(store.engine)
            except BaseException:
                store.engine.dispose()
                raise
            self._store = store
        return self._store

    def _failed(self, error: Exception, *, first: bool) -> None:
        from guard.events.database import cause

        self._metrics.store_failures.inc()
        self._show_backlog()
        self._upkeep_at = 0.0  # so the next round tries the store, even with nothing left to write
        if first:
            log.error("the event store failed, and events wait in memory: %s", cause(error))

    def _show_backlog(self) -> None:
        self._metrics.backlog.set(len(self._entries) + len(self._turns))
