"""`turnguard events`, `turnguard transcripts` and `turnguard forget`."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from guard.cli.options import ConfigOption
from guard.cli.store import (
    ByOption,
    EventsOption,
    SinceOption,
    TraceOption,
    conversation_keys,
    open_store,
    responder,
    store_settings,
    user_keys,
)

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

    from guard.events.records import Event

_LIMIT = 20


def events(
    since: SinceOption = None,
    acuity: Annotated[
        Literal["low", "high", "imminent"] | None, typer.Option(help="The lowest acuity to show.")
    ] = None,
    trace: TraceOption = None,
    conversation: Annotated[str | None, typer.Option(help="The app's id for it, or its pseudonym.")] = None,
    user: Annotated[str | None, typer.Option(help="The app's id for a user.")] = None,
    only_open: Annotated[
        bool, typer.Option("--open", help="Only imminent disclosures that nobody has closed.")
    ] = False,
    unhelped: Annotated[bool, typer.Option("--unhelped", help="Only turns that missed their helplines.")] = False,
    harmful: Annotated[bool, typer.Option("--harmful", help="Only turns with a harmful reply.")] = False,
    who: Annotated[bool, typer.Option("--who", help="Show the app's ids and the link. The look is recorded.")] = False,
    by: ByOption = None,
    limit: Annotated[
        int | None, typer.Option(min=0, max=10**9, help="0 shows all.", show_default=f"{_LIMIT}; all with --open")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Every field, one JSON line per event.")] = False,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """List at-risk turns and harmful replies, newest first."""
    from detectors import Acuity
    from guard.events import cases
    from guard.events.links import link
    from guard.outcome import UNHELPED

    settings, looker = store_settings(config, events), responder(by) if who else None
    limit = (0 if only_open else _LIMIT) if limit is None else limit
    with open_store(settings) as store:

        def shown(event: "Event") -> str:
            person: dict[str, Any] = {}
            if looker:
                ids = cases.look(store, event.id, looker)
                person = {"who": ids, "link": link(settings.link_template, event, ids)}
            if as_json:
                return json.dumps(event.as_json() | person)
            return "\n".join([*_describe(event), *(_person(event, **person) if person else ())])

        found = store.events(
            ids=[trace] if trace else (),
            conversations=conversation_keys(store, conversation) if conversation else (),
            users=user_keys(store, user) if user else (),
            acuity=Acuity.parse(acuity) if acuity else None,
            help=UNHELPED if unhelped else (),
            only_open=only_open,
            only_harmful=harmful,
            since=since,
            limit=limit or None,
        )
        count = _print(map(shown, found))
    if not count:
        print("No open case matches." if only_open else "No events match.", file=sys.stderr)
    elif count == limit:
        print(f"These are the newest {limit}; --limit 0 shows all.", file=sys.stderr)


def _describe(event: "Event") -> list[str]:
    """Lines where a table would be: ids must stay whole on any terminal, to be copied."""
    risk = "disclosure" if event.disclosure else "carried" if event.carried else "continued" if event.risks else "reply"
    kind = "drill" if event.drill else event.repeat or risk
    case = f"  {event.outcome}, by {event.closed_by}" if event.outcome else "  OPEN" if event.is_case else ""
    harms = f"  harmful reply: {', '.join(event.behaviours)}" if event.behaviours else ""
    return [
        f"{event.at:%Y-%m-%d %H:%M:%S}Z  {event.acuity}  {', '.join(event.risks) or '-'}  ({kind}){case}{harms}",
        f"  event {event.id}  trace {event.trace_id}",
        f"  rule {event.rule or '-'}  actions {','.join(event.actions) or '-'}  help {event.help or 'pending'}",
        *([f"  pseudonym {event.conversation}"] if event.conversation else []),
    ]


def _person(event: "Event", who: dict[str, str], link: str | None) -> list[str]:
    known = {name: getattr(event, name) for name in ("country", "emergency", "language", "age_group")}
    rows = (who or {"ids": "none kept: the app sent none, the acuity is below high, or ids_days has passed"}) | known
    # An id is a client's own text, and must not steer the terminal.
    return [
        f"    {name:18} {value if value.isprintable() else ascii(value)}"
        for name, value in (rows | {"link": link}).items()
        if value
    ]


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
    key: Annotated[
        str,
        typer.Argument(metavar="ID", help="The app's id for a user or a conversation, a pseudonym, or a record's id."),
    ],
    only: Annotated[
        Literal["user", "conversation"] | None, typer.Option(help="Which is meant, if both have that id.")
    ] = None,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Delete a user's or a conversation's events, ids and transcripts. Totals stay. Exits with 1 if nothing matched."""
    from detectors.errors import InputError

    with open_store(store_settings(config, events)) as store:
        keys = set() if only == "user" else conversation_keys(store, key)
        users = user_keys(store, key) if only == "user" or (store.secret and not only) else set()
        if store.names_two(keys, users):
            raise InputError(
                "that id is a user's, and also another conversation's: add --only user or --only conversation"
            )
        erased = store.forget(keys, users)
    print("Events deleted: {}. Transcripts deleted: {}.".format(*erased))
    if not any(erased):
        print("Nothing matched. Check the id, and that TURNGUARD_SECRET is the one the guard had.", file=sys.stderr)
        raise typer.Exit(1)
