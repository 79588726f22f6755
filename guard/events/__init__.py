"""What outlives a turn: events, yearly totals, sampled transcripts and escalations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

__all__ = ["read_transcripts"]


def read_transcripts(store: str | Path) -> Iterator[dict[str, Any]]:
    """The transcripts in a SQLite file or a PostgreSQL database, oldest first, as `turnguard transcripts` writes them.

    Raises InputError if the store cannot be read.
    """
    from guard.events.store import existing_store

    with existing_store(str(store)) as opened:
        yield from opened.transcripts()
