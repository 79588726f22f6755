"""Every answered call, saved at once, so that none is paid for twice."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from eval_suite.database import open_database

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
    """Replies by the fingerprint of their request."""

    def __init__(self, path: Path) -> None:
        schema = "CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"
        self._db = open_database(path, FORMAT_VERSION, schema)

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
