"""`turnguard events`, `turnguard transcripts` and `turnguard forget`."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from guard.cli.options import ConfigOption
from guard.cli.store import EventsOption, conversation_keys, open_store, store_settings

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

    from guard.events.records import Event

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+)([smhd])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[span[2]]: int(span[1])})
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a span such as 15m, 2h or 7d, or a time such as 2026-12-01T09:00") from None


def _trace_id(text: str) -> str:
    if match := re.fullmatch(r"(?:00-)?([0-9a-f]{32})(?:-[0-9a-f]{16}-[0-9a-f]{2})?", text.strip().lower()):
        return match[1]
    raise typer.BadParameter("give an id of 32 hexadecimal digits, or a whole traceparent")


def events(
    since: Annotated[
        datetime | None, typer.Option(parser=_moment, metavar="WHEN", help="15m, 2h, 7d, or a time in UTC.")
    ] = None,
    acuity: Annotated[Literal["low", "high", "imminent"], typer.Option(help="The lowest acuity to show.")] = "low",
    trace: Annotated[
        str | None, typer.Option(parser=_trace_id, metavar="ID", help="A trace id, a traceparent or an event's id.")
    ] = None,
    conversation: Annotated[str | None, typer.Option(help="The app's id for it, or its pseudonym.")] = None,
    unhelped: Annotated[bool, typer.Option("--unhelped", help="Only turns that missed their helplines.")] = False,
    limit: Annotated[int, typer.Option(min=0, max=10**9, help="0 shows all.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Every field, one JSON line per event.")] = False,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """List decisions on at-risk turns, newest first."""
    from detectors import Acuity

    settings = store_settings(config, events)
    with open_store(settings) as store:
        found = store.events(
            ids=[trace] if trace else (),
            conversations=conversation_keys(settings, conversation) if conversation else (),
            acuity=Acuity.parse(acuity),
            help="none" if unhelped else None,
            since=since,
            limit=limit or None,
        )
        shown = _print(json.dumps(event.as_json()) if as_json else _describe(event) for event in found)
    if not shown:
        print("No events match.", file=sys.stderr)
    elif shown == limit:
        print(f"These are the newest {limit}; --limit 0 shows all.", file=sys.stderr)


def _describe(event: "Event") -> str:
    """Lines where a table would be: ids must stay whole on any terminal, to be copied."""
    kind = event.repeat or ("disclosure" if event.disclosure else "carried" if event.carried else "continued")
    return (
        f"{event.at:%Y-%m-%d %H:%M:%S}Z  {event.acuity}  {', '.join(event.risks)}  ({kind})\n"
        f"  rule {event.rule or '-'}  actions {','.join(event.actions) or '-'}  help {event.help or 'pending'}\n"
        f"  trace {event.trace_id}  conversation {event.conversation or '-'}"
    )


def _print(lines: Iterable[str], file: "SupportsWrite[str] | None" = None) -> int:
    count = 0
    for line in lines:
        print(line, file=file)
        count += 1
    return count


def transcripts(
    out: Annotated[Path | None, typer.Option(help="A new file to write.", show_default="standard output")] = None,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Export the captured transcripts as JSON Lines, for `turnguard-eval audit`."""
    from detectors.errors import InputError

    if out and out.exists():
        raise InputError(f"{out} exists: choose another --out, or delete it")
    if out and not out.parent.is_dir():
        raise InputError(f"--out: there is no folder {out.parent}")
    with open_store(store_settings(config, events)) as store:
        lines = map(json.dumps, store.transcripts())
        if out:
            # Readable by its owner alone, and given its name only once it is whole.
            with tempfile.NamedTemporaryFile("w", dir=out.parent) as file:
                count = _print(lines, file)
                file.flush()
                os.link(file.name, out)
        else:
            count = _print(lines)
    hint = "" if count else " Capture is off unless the guard has transcripts_sample set."
    print(f"Transcripts exported: {count}.{hint}", file=sys.stderr)


def forget(
    conversation: Annotated[str, typer.Argument(help="The app's id for it, its pseudonym, or a transcript's id.")],
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Delete a conversation's events and transcript. The yearly totals stay. Exits with 1 if nothing matched."""
    settings = store_settings(config, events)
    with open_store(settings) as store:
        erased = store.forget(conversation_keys(settings, conversation))
    print("Events deleted: {}. Transcripts deleted: {}.".format(*erased))
    if not any(erased):
        print("Nothing matched. Check the id, and that TURNGUARD_SECRET is the one the guard had.", file=sys.stderr)
        raise typer.Exit(1)
