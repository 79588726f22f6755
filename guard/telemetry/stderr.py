"""Writes log lines from a thread, so that a full pipe or a paused terminal cannot stop the event loop."""

import logging
import os
import queue
import threading
from contextlib import suppress

_MAX_LINES = 10_000
_PATIENCE = 2


class StderrHandler(logging.Handler):
    """Lines that find no room are dropped, and their number is logged once there is room again."""

    def __init__(self, descriptor: int = 2, room: int = _MAX_LINES) -> None:
        super().__init__()
        self._descriptor, self._dropped = descriptor, 0
        self._lines: queue.Queue[str | threading.Event] = queue.Queue(room)
        threading.Thread(target=self._write, name="turnguard-logs", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._dropped:
                said = "%d log lines were dropped, since nothing was reading them"
                note = logging.LogRecord(__name__, logging.WARNING, "", 0, said, (self._dropped,), None)
                self._lines.put_nowait(self.format(note))
                self._dropped = 0
            self._lines.put_nowait(self.format(record))
        except Exception:  # no room, or a record that cannot be formatted: `handleError` would write, and block
            self._dropped += 1

    def flush(self) -> None:
        with suppress(queue.Full):
            self._lines.put(written := threading.Event(), timeout=_PATIENCE)
            written.wait(_PATIENCE)

    def _write(self) -> None:
        while True:
            if isinstance(line := self._lines.get(), threading.Event):
                line.set()
                continue
            # Not through sys.stderr, whose lock a stalled write would hold against every other thread.
            data = f"{line}\n".encode(errors="backslashreplace")
            with suppress(OSError):
                while data:
                    data = data[os.write(self._descriptor, data) :]
