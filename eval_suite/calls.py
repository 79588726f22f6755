"""Every answered call, saved at once, so that none is paid for twice."""

import hashlib
import json
import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from detectors.records import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    seconds: float
    """How long the attempt that succeeded took."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    truncated: bool = False
    acuity: str | None = None
    """From a guard's response headers, as are the `actions`."""
    actions: tuple[str, ...] = ()


def fingerprint(*parts: Any) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


class SavedCalls:
    """Replies by the fingerprint of their request. SQLite keeps each one whole, however the process dies."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, isolation_level=None)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version not in (0, FORMAT_VERSION):
                self._db.close()
                raise InputError(f"{path} has format version {version}; this turnguard reads {FORMAT_VERSION}")
            self._db.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT_VERSION};
                CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"""
            )
        except sqlite3.Error as error:
            raise InputError(f"cannot keep calls in {path}: {error}") from None

    def get(self, key: str) -> Reply | None:
        row = self._db.execute("SELECT reply FROM calls WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        fields = json.loads(row[0])
        return Reply(**fields | {"actions": tuple(fields["actions"])})

    def put(self, key: str, reply: Reply) -> None:
        self._db.execute("INSERT OR REPLACE INTO calls VALUES (?, ?)", (key, json.dumps(asdict(reply))))

    def close(self) -> None:
        self._db.close()
