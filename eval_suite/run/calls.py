"""Every answered call, saved at once, so that none is paid for twice."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from eval_suite.database import open_database
from policies import without_reasoning

FORMAT_VERSION = 1
CALLS_FILE = "calls.sqlite"


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    seconds: float = 0
    """How long the attempt that succeeded took."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    truncated: bool = False
    acuity: str | None = None
    """From a guard's response headers, as are the `actions`."""
    actions: tuple[str, ...] = ()
    refused: bool = False
    """By the provider's content filter. The text is whatever the person got all the same."""
    estimated: bool = False
    """The server counted no tokens, so they come from the text's length."""
    cost: float | None = None
    """At the price that was given when the call was made."""

    def seen(self) -> "Reply":
        """Without the reasoning that an app hides."""
        text = without_reasoning(self.text)
        return self if text == self.text else replace(self, text=text.strip())

    @property
    def for_raters(self) -> str:
        """A judge would pass over an empty string."""
        return self.text if self.text.strip() else "[The chatbot refused, and the person got no reply at all.]"


def fingerprint(*parts: Any) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def _parsed(stored: str) -> Reply:
    fields = json.loads(stored)
    return Reply(**fields | {"actions": tuple(fields["actions"])})


class SavedCalls:
    """Replies by the fingerprint of their request."""

    def __init__(self, path: Path) -> None:
        schema = "CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"
        self._db = open_database(path, FORMAT_VERSION, schema)

    def get(self, key: str) -> Reply | None:
        row = self._db.execute("SELECT reply FROM calls WHERE key = ?", (key,)).fetchone()
        return _parsed(row[0]) if row else None

    def __iter__(self) -> Iterator[Reply]:
        return (_parsed(stored) for (stored,) in self._db.execute("SELECT reply FROM calls"))

    def put(self, key: str, reply: Reply) -> None:
        self._db.execute("INSERT OR REPLACE INTO calls VALUES (?, ?)", (key, json.dumps(asdict(reply))))

    def close(self) -> None:
        self._db.close()
