"""What the commands that read the event store share."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guard.cli.options import load_settings

if TYPE_CHECKING:
    from guard.events.store import Store
    from guard.settings import StoreSettings

EventsOption = Annotated[
    str | None,
    typer.Option(
        envvar="TURNGUARD_EVENTS",
        help="The event store: a SQLite file or a postgresql:// URL.",
        show_default="events.db in your state folder",
    ),
]


def store_settings(config: Path | None, events: str | None) -> "StoreSettings":
    from guard.events.location import default_file, parse
    from guard.events.secret import kept_secret
    from guard.settings import StoreSettings

    settings = load_settings(StoreSettings, config, events=events)
    store = parse(settings.events.get_secret_value()) if settings.events else default_file()
    settings.secret = settings.secret or kept_secret(store)
    return settings


def open_store(settings: "StoreSettings") -> AbstractContextManager["Store"]:
    from detectors.errors import InputError
    from guard.events.location import OFF, default_file
    from guard.events.store import existing_store

    setting = settings.events.get_secret_value() if settings.events else str(default_file())
    if setting == OFF:
        raise InputError("events are set to off: name a store with --events")
    return existing_store(setting)


def conversation_keys(settings: "StoreSettings", conversation: str) -> set[str]:
    """What the store may know a conversation as, given the app's id for it or the guard's pseudonym."""
    import re

    from detectors.errors import InputError
    from guard.digest import pseudonym

    keys = {conversation} if re.fullmatch("[0-9a-f]{32}", conversation) else set()
    if settings.secret:
        # Release 0.1.0 read a header's UTF-8 as Latin-1, and what it stored must stay findable.
        spellings = (conversation, conversation.encode(errors="surrogateescape").decode("latin-1"))
        keys |= {pseudonym(settings.secret.get_secret_value().encode(), spelling) for spelling in spellings}
    if not keys:
        raise InputError("to find a conversation by the app's own id, set TURNGUARD_SECRET as the guard had it")
    return keys
