"""Where the event store is. Nothing here loads a database library."""

import logging
import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_state_path

from detectors.errors import InputError

log = logging.getLogger(__name__)

OFF = "off"
Location = Path | str
"""A SQLite file, or the URL of a PostgreSQL database."""


def state_folder() -> Path:
    return user_state_path("turnguard", appauthor=False)


def default_file() -> Path:
    return state_folder() / "events.db"


def parse(setting: str) -> Location:
    scheme, is_url, rest = setting.partition("://")
    if not is_url:
        return Path(setting).expanduser().absolute()
    if scheme == "sqlite" and rest.startswith("/"):
        return parse(rest[1:])
    if scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise InputError("events: give the path of a SQLite file, a postgresql:// URL, or off")
    if not find_spec("psycopg"):
        raise InputError("events in PostgreSQL need its driver: pip install 'turnguard[postgres]'")
    return f"postgresql+psycopg://{rest}"


def file_identity(location: Location) -> tuple[int, int] | None:
    if isinstance(location, Path):
        with suppress(FileNotFoundError, NotADirectoryError):
            return (found := location.stat()).st_dev, found.st_ino
    return None


def is_writable(file: Path) -> bool:
    # SQLite keeps its journal beside the file, so the folder must be writable too.
    folder = next(parent for parent in file.parents if os.access(parent, os.F_OK))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return False
    return not file.exists() or (file.is_file() and os.access(file, os.W_OK))


def for_writing(setting: str) -> Location:
    location = parse(setting)
    if isinstance(location, Path) and not is_writable(location):
        raise InputError(f"events: cannot write the file {location}: choose another path, or off")
    return location


def reserve(file: Path) -> None:
    """An empty file is a store with no events yet. Making it needs no database library."""
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)


def is_begun(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def default_setting() -> str:
    """For `turnguard serve`, which must also start on a read-only filesystem."""
    if is_writable(file := default_file()):
        return str(file)
    log.warning("no events or referral counts are kept, since %s cannot be written: set TURNGUARD_EVENTS", file)
    return OFF
