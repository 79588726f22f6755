"""SQLite files with a format version. SQLite keeps each write whole, however the process dies."""

import sqlite3
from pathlib import Path

from detectors.errors import InputError


def open_database(path: Path, version: int, schema: str) -> sqlite3.Connection:
    """In autocommit mode. A new file is for its owner's eyes only, since it may hold people's words."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    try:
        database = sqlite3.connect(path, isolation_level=None, timeout=60)
        found = database.execute("PRAGMA user_version").fetchone()[0]
        if found not in (0, version):
            database.close()
            raise InputError(f"{path} has format version {found}; this turnguard reads {version}")
        if not found:
            database.executescript(f"PRAGMA journal_mode = WAL; {schema}; PRAGMA user_version = {version}")
        database.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error as error:
        raise InputError(f"cannot use {path}: {error}") from None
    return database
