"""What the commands that use the event store share."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guard.cli.options import load_settings

if TYPE_CHECKING:
    from guard.events.cases import Responder
    from guard.events.store import Store
    from guard.settings import StoreSettings

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+)([smhd])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[span[2]]: int(span[1])})
        if re.fullmatch(r"\d{10}(\.\d+)?", text):  # an alert's `at`, which is rounded to the millisecond
            return datetime.fromtimestamp(float(text) - 0.001, UTC)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a span such as 15m, 2h or 7d, or a time such as 2026-12-01T09:00") from None


def event_id(text: str) -> str:
    if match := re.fullmatch(r"(?:00-)?([0-9a-f]{32})(?:-[0-9a-f]{16}-[0-9a-f]{2})?", text.strip().lower()):
        return match[1]
    raise typer.BadParameter("give an id of 32 hexadecimal digits, or a whole traceparent")


EventsOption = Annotated[
    str | None,
    typer.Option(
        envvar="TURNGUARD_EVENTS",
        help="The event store: a SQLite file or a postgresql:// URL.",
        show_default="events.db in your state folder",
    ),
]
SinceOption = Annotated[
    datetime | None,
    typer.Option(parser=_moment, metavar="WHEN", help="15m, 2h, 7d, a time in UTC, or an alert's `at`."),
]
TraceOption = Annotated[
    str | None, typer.Option(parser=event_id, metavar="ID", help="An event's id, a trace id or a traceparent.")
]
ByOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Your name, for the record.", show_default="your login name")
]


def store_settings(config: Path | None, events: str | None) -> "StoreSettings":
    from guard.settings import StoreSettings

    return load_settings(StoreSettings, config, events=events)


def open_store(settings: "StoreSettings") -> AbstractContextManager["Store"]:
    from guard.events.store import configured_store

    return configured_store(settings)


def responder(name: str | None) -> "Responder":
    import getpass

    from guard.events.cases import Responder

    try:
        return Responder(getpass.getuser() if name is None else name, "command")
    except (KeyError, OSError):
        raise typer.BadParameter("this account has no name: give yours", param_hint="--by") from None


def _pseudonyms(store: "Store", hashed: Callable[[bytes, str], str], spellings: set[str], known: set[str]) -> set[str]:
    from detectors.errors import InputError

    if not (store.secret or known):
        raise InputError("to search by the app's own id, set TURNGUARD_SECRET as the guard had it")
    return known | {hashed(store.secret, spelling) for spelling in spellings if store.secret}


def conversation_keys(store: "Store", conversation: str) -> set[str]:
    """What the store may know a conversation as, given the app's id for it or the guard's pseudonym."""
    from guard.digest import pseudonym

    # Release 0.1.0 read a header's UTF-8 as Latin-1, and what it stored must stay findable.
    spellings = {conversation, conversation.encode(errors="surrogateescape").decode("latin-1")}
    return _pseudonyms(store, pseudonym, spellings, set(re.findall(r"\A[0-9a-f]{32}\Z", conversation)))


def user_keys(store: "Store", user: str) -> set[str]:
    from guard.digest import user_pseudonym

    return _pseudonyms(store, user_pseudonym, {user}, set())
