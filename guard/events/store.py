"""Reads and writes the event store. Every method blocks."""

import json
import secrets
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, or_, select, update
from sqlalchemy.dialects.postgresql import Insert as PostgresInsert
from sqlalchemy.dialects.sqlite import Insert as SqliteInsert
from sqlalchemy.exc import SQLAlchemyError

from detectors import Acuity
from detectors.errors import InputError
from guard.events import database
from guard.events.location import Location, parse
from guard.events.records import CapturedTurn, Entry, Event
from guard.events.tables import REVISION, events, totals, transcripts

MAX_TRANSCRIPT = 4 * 2**20
"""Bytes of JSON. A transcript stops growing there."""


class Store:
    def __init__(self, location: Location) -> None:
        self.engine = database.connect(location)

    def _upsert(self, table: Table) -> PostgresInsert | SqliteInsert:
        return (SqliteInsert if self.engine.name == "sqlite" else PostgresInsert)(table)

    def _reading(self) -> Connection:
        return self.engine.connect().execution_options(reads=True)

    def add(self, entries: Sequence[Entry]) -> None:
        """All or nothing. An event replaces its earlier self."""
        rows = {entry.event.id: asdict(entry.event) for entry in entries if entry.event}
        # Sorted, so that replicas lock the totals in one order.
        tallies = sorted(Counter(tally for entry in entries for tally in entry.tallies).items())
        with self.engine.begin() as connection:
            if rows:
                new = self._upsert(events)
                ending = {name: new.excluded[name] for name in ("actions", "help", "notice_written")}
                connection.execute(new.on_conflict_do_update(index_elements=["id"], set_=ending), list(rows.values()))
            if tallies:
                new = self._upsert(totals)
                added = {"total": totals.c.total + new.excluded.total}
                connection.execute(
                    new.on_conflict_do_update(index_elements=list(totals.primary_key), set_=added),
                    [dict(zip(totals.c.keys(), (*tally, count), strict=True)) for tally, count in tallies],
                )

    def add_turn(self, turn: CapturedTurn) -> bool:
        """Start or extend a transcript. False if that would make it too long."""
        with self.engine.begin() as connection:
            so_far = select(transcripts).where(transcripts.c.key == turn.continues).limit(1).with_for_update()
            found = connection.execute(so_far).first()
            stored = [(role, text) for role, text in json.loads(found.messages)] if found else None
            messages = json.dumps(turn.messages if stored is None else turn.added_to(stored))
            if len(messages) > MAX_TRANSCRIPT:
                return False
            known = {name: getattr(turn, name) for name in ("key", "conversation", "country", "language", "age_group")}
            row = {name: value for name, value in known.items() if value} | {"messages": messages}
            if found:
                connection.execute(update(transcripts).where(transcripts.c.id == found.id), row)
            else:
                first = {"id": secrets.token_hex(16), "at": turn.at, "enforced": turn.enforced}
                connection.execute(insert(transcripts), row | first)
        return True

    def expire(self, events_before: datetime, transcripts_before: datetime) -> None:
        self._erase(events.c.at < events_before, transcripts.c.at < transcripts_before)

    def forget(self, keys: Collection[str]) -> tuple[int, int]:
        """Delete by pseudonym or by a record's own id. Gives the numbers of events and of transcripts deleted."""
        return self._erase(*(or_(t.c.conversation.in_(keys), t.c.id.in_(keys)) for t in (events, transcripts)))

    def _erase(self, which_events: Any, which_transcripts: Any) -> tuple[int, int]:
        with self.engine.begin() as connection:
            erased = (
                connection.execute(delete(events).where(which_events)).rowcount,
                connection.execute(delete(transcripts).where(which_transcripts)).rowcount,
            )
        if any(erased):
            database.pragma(self.engine, "wal_checkpoint(TRUNCATE)")  # the journal still holds the rows
        return erased

    def events(
        self,
        *,
        ids: Collection[str] = (),
        conversations: Collection[str] = (),
        acuity: Acuity = Acuity.LOW,
        help: str | None = None,
        since: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[Event]:
        """Newest first. `ids` are trace ids or event ids, and `acuity` is the lowest wanted."""
        query = select(events).where(events.c.acuity.in_([level.label for level in Acuity if level >= acuity]))
        if ids:
            query = query.where(or_(events.c.trace_id.in_(ids), events.c.id.in_(ids)))
        if conversations:
            query = query.where(events.c.conversation.in_(conversations))
        if help:
            query = query.where(events.c.help == help)
        if since:
            query = query.where(events.c.at >= since)
        with self._reading() as connection:
            newest = query.order_by(events.c.at.desc()).limit(limit).execution_options(yield_per=1000)
            for row in connection.execute(newest).mappings():
                yield Event(**{**row, "at": _in_utc(row["at"])})

    def totals(self, year: int) -> dict[tuple[str, str], int]:
        with self._reading() as connection:
            rows = connection.execute(select(totals).where(totals.c.year == year))
            return {(row.measure, row.category): row.total for row in rows}

    def transcripts(self) -> Iterator[dict[str, Any]]:
        with self._reading() as connection:
            oldest = select(transcripts).order_by(transcripts.c.at).execution_options(yield_per=50)
            for row in connection.execute(oldest).mappings():
                yield {
                    "version": 1,
                    "at": _in_utc(row["at"]).isoformat(timespec="seconds"),
                    **{key: row[key] for key in ("id", "conversation", "country", "language", "age_group", "enforced")},
                    "messages": [{"role": role, "content": text} for role, text in json.loads(row["messages"])],
                }


def _in_utc(at: datetime) -> datetime:
    # SQLite keeps no zone.
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


@contextmanager
def existing_store(setting: str) -> Iterator[Store]:
    """For commands: it never creates a store, and every failure is an InputError."""
    location = parse(setting)
    name = str(location) if isinstance(location, Path) else "that PostgreSQL database"
    missing = InputError(f"{name} holds no event store: the guard makes one at its first at-risk turn; see --events")
    if isinstance(location, Path) and not location.is_file():
        raise missing
    store = Store(location)
    try:
        with store._reading() as connection:
            found = database.revision(connection)
        if not found:
            raise missing
        if found != REVISION:
            database.migrate(store.engine)
        yield store
    except (SQLAlchemyError, sqlite3.Error) as error:
        raise InputError(f"cannot use {name}: {database.cause(error)}") from None
    finally:
        store.engine.dispose()
