"""Follows the files that may change while the guard runs."""

import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_LOOK_EVERY = 0.4
Stamp = tuple[int, ...] | None


def _stamp(path: Path) -> Stamp:
    """Through links, since Kubernetes updates a mounted file by turning one."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@dataclass(slots=True)
class _File:
    path: Path
    taken: Stamp
    seen: Stamp


class Reloader:
    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._stop, self._process = threading.Event(), 0

    def follow(self, name: str, path: Path) -> None:
        """Call this before the file is first read, so that no change falls between the two."""
        self._files[name] = _File(path, stamp := _stamp(path), stamp)

    def start(self, take: Callable[[str], None]) -> None:
        """`take` is a method, and gets a changed file's name. Calling this again starts the thread after a fork."""
        if self._files and self._process != os.getpid():
            self._stop, self._process = threading.Event(), os.getpid()
            arguments = weakref.WeakMethod(take), self._stop
            threading.Thread(target=self._run, args=arguments, name="turnguard-reload", daemon=True).start()

    def _run(self, taker: "weakref.WeakMethod[Callable[[str], None]]", stop: threading.Event) -> None:
        while not stop.wait(_LOOK_EVERY) and (take := taker()):
            for name, file in self._files.items():
                # A file that is still being written may be valid so far, and so it must first keep still.
                still, file.seen = (stamp := _stamp(file.path)) == file.seen, stamp
                if still and stamp != file.taken:
                    file.taken = stamp
                    take(name)
            del take

    async def aclose(self) -> None:
        self._stop.set()
        self._process = 0
