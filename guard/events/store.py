"""Reads and writes the event store. Every method blocks."""

import json
import secrets
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, fields
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Table,
    Text,
    and_,
    cast,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import Insert as PostgresInsert
from sqlalchemy.dialects.sqlite import Insert as SqliteInsert
from sqlalchemy.exc import SQLAlchemyError

from detectors import Acuity
from detectors.errors import InputError
from guard.events import database, tables
from guard.events.location import OFF, Location, default_file, file_identity, is_begun, parse
from guard.events.records import CapturedTurn, Delivered, Entry, Event
from guard.events.sealing import Seal
from guard.events.secret import kept_secret
from guard.events.tables import REVISION, escalations, events, totals, trail, transcripts
from guard.settings import StoreSettings

MAX_TRANSCRIPT = 4 * 2**20
"""Bytes of JSON. A transcript stops growing there."""
HELD_FOR = timedelta(seconds=10)
"""How long an escalation is left to a replica that has stopped saying that it holds it."""
IS_OPEN = and_(events.c.disclosure == "imminent", ~events.c.drill, events.c.outcome.is_(None))

_ESCALATIONS_AT_LEAST = timedelta(days=1)
_RECORDS = (events, transcripts, escalations)
_KNOWN_AT_THE_END = ("actions", "help", "notice_written", "behaviours")
_KNOWN_TO_THE_TURN = ("conversation", "country", "emergency", "age_group")


class NoStore(InputError):
    """No guard has written there yet."""


class Store:
    def __init__(self, location: Location, secret: bytes | None = None) -> None:
        self.engine = database.connect(location)
        self._location, self.secret, self._file = location, secret, file_identity(location)

    @cached_property
    def seal(self) -> Seal:
        if not self.secret:
            raise InputError("to read the app's ids, set TURNGUARD_SECRET as the guard had it")
        return Seal(self.secret)

    @property
    def is_lost(self) -> bool:
        """SQLite goes on writing to a file that has been deleted or replaced, and reports nothing."""
        return file_identity(self._location) != self._file

    def abandon(self) -> None:
        # The journal goes by the file's name, and must not be applied to the next file of that name.
        if self.engine.pool.checkedin():  # type: ignore[attr-defined]
            with suppress(SQLAlchemyError, sqlite3.Error):
                database.pragma(self.engine, "wal_checkpoint(TRUNCATE)")
        self.engine.dispose()

    def _upsert(self, table: Table) -> PostgresInsert | SqliteInsert:
        return (SqliteInsert if self.engine.name == "sqlite" else PostgresInsert)(table)

    def _insert_new(self, connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            connection.execute(self._upsert(table).on_conflict_do_nothing(), rows)

    def reading(self) -> Connection:
        return self.engine.connect().execution_options(reads=True)

    def add(self, records: Sequence[Entry | Delivered]) -> None:
        """All or nothing. An event replaces its earlier self."""
        entries = [record for record in records if isinstance(record, Entry)]
        rows: dict[str, dict[str, Any]] = {}
        for event in (entry.event for entry in entries if entry.event):
            row = asdict(event) | {"watched": event.is_case}
            later = {name: row[name] for name in _KNOWN_TO_THE_TURN if row[name]}
            rows[event.id] = rows.get(event.id, row) | later | {name: row[name] for name in _KNOWN_AT_THE_END}
        # Sorted, so that replicas lock the totals in one order.
        tallies = sorted(Counter(tally for entry in entries for tally in entry.tallies).items())
        with self.engine.begin() as connection:
            if rows:
                new = self._upsert(events)
                ending: dict[str, Any] = {name: new.excluded[name] for name in _KNOWN_AT_THE_END}
                # A turn takes over the event of a housekeeping call that quoted it first, and that knew less.
                ending |= {name: func.coalesce(new.excluded[name], events.c[name]) for name in _KNOWN_TO_THE_TURN}
                connection.execute(new.on_conflict_do_update(index_elements=["id"], set_=ending), list(rows.values()))
            self._add_personal(connection, entries)
            if delivered := [record.escalation for record in records if isinstance(record, Delivered)]:
                done = update(escalations).where(escalations.c.id.in_(delivered))
                connection.execute(done, {"body": None, "held_until": None})
            if tallies:
                new = self._upsert(totals)
                added = {"total": totals.c.total + new.excluded.total}
                connection.execute(
                    new.on_conflict_do_update(index_elements=list(totals.primary_key), set_=added),
                    [dict(zip(totals.c.keys(), (*tally, count), strict=True)) for tally, count in tallies],
                )

    def _add_personal(self, connection: Connection, entries: list[Entry]) -> None:
        users, waiting = [], []
        for entry in entries:
            if record := entry.event or entry.escalation:
                users += [{"pseudonym": user, "record": record.id} for user in entry.users]
            if (event := entry.event) and entry.ids:
                self._add_ids(connection, event, entry)
            if escalation := entry.escalation:
                held = {"held_until": datetime.now(UTC) + HELD_FOR, "rounds": 0}
                waiting.append(asdict(escalation) | held | {"body": self.seal.close(escalation.id, escalation.body)})
        for table, rows in ((tables.users, users), (escalations, waiting)):
            self._insert_new(connection, table, rows)

    def _add_ids(self, connection: Connection, event: Event, entry: Entry) -> None:
        """A turn and the housekeeping call that quoted it share an event, and each may have ids of its own."""
        earlier = connection.scalar(select(tables.ids.c.sealed).filter_by(event=event.id))
        ids = json.loads((earlier and self.seal.open(event.id, earlier)) or "{}") | entry.ids
        sealed = self.seal.close(event.id, json.dumps(ids).encode())
        row = {"event": event.id, "at": event.at, "until": event.at + timedelta(days=entry.ids_days), "sealed": sealed}
        new = self._upsert(tables.ids).on_conflict_do_update(index_elements=["event"], set_={"sealed": sealed})
        connection.execute(new, row)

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
            name = found.id if found else secrets.token_hex(16)
            if found:
                connection.execute(update(transcripts).where(transcripts.c.id == name), row)
            else:
                connection.execute(insert(transcripts), row | {"id": name, "at": turn.at, "enforced": turn.enforced})
            self._insert_new(connection, tables.users, [{"pseudonym": user, "record": name} for user in turn.users])
        return True

    def expire(self, events_before: datetime, transcripts_before: datetime, ids_before: datetime) -> None:
        now, ids = datetime.now(UTC), tables.ids.c
        self._erase(
            {
                events: events.c.at < events_before,
                transcripts: transcripts.c.at < transcripts_before,
                escalations: escalations.c.at < min(events_before, now - _ESCALATIONS_AT_LEAST),
                tables.ids: or_(ids.at < ids_before, ids.until < now),
                trail: trail.c.at < events_before,
            }
        )

    def forget(self, keys: Collection[str], users: Collection[str] = ()) -> tuple[int, int]:
        """Delete by pseudonym or by a record's own id. Gives the numbers of events and of transcripts deleted."""
        erased = self._erase({table: or_(_named(table, keys), _of_users(table, users)) for table in _RECORDS})
        return erased[events], erased[transcripts]

    def names_two(self, keys: Collection[str], users: Collection[str]) -> bool:
        """Whether there is such a conversation and such a user, and nothing ties one to the other."""
        pairs = [(_named(table, keys), _of_users(table, users)) for table in _RECORDS]
        with self.reading() as connection:

            def found(*conditions: ColumnElement[bool]) -> bool:
                return any(connection.scalar(select(exists().where(condition))) for condition in conditions)

            return all(found(*side) for side in zip(*pairs, strict=True)) and not found(*(and_(*p) for p in pairs))

    def _erase(self, which: dict[Table, ColumnElement[bool]]) -> dict[Table, int]:
        users, ids = tables.users, tables.ids
        with self.engine.begin() as connection:
            erased = {table: connection.execute(delete(table).where(rows)).rowcount for table, rows in which.items()}
            if any(erased.values()):
                connection.execute(delete(ids).where(~exists().where(events.c.id == ids.c.event)))
                connection.execute(delete(users).where(*(~exists().where(t.c.id == users.c.record) for t in _RECORDS)))
        if any(erased.values()):
            database.pragma(self.engine, "wal_checkpoint(TRUNCATE)")  # the journal still holds the rows
        return erased

    def events(
        self,
        *,
        ids: Collection[str] = (),
        conversations: Collection[str] = (),
        users: Collection[str] = (),
        acuity: Acuity | None = None,
        help: Collection[str] = (),
        only_open: bool = False,
        only_harmful: bool = False,
        since: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[Event]:
        """Newest first. `ids` are trace ids or event ids, and `acuity` is the lowest wanted."""
        query = select(events)
        if acuity:
            query = query.where(events.c.acuity.in_([level.label for level in Acuity if level >= acuity]))
        if ids:
            query = query.where(or_(events.c.trace_id.in_(ids), events.c.id.in_(ids)))
        if conversations:
            query = query.where(events.c.conversation.in_(conversations))
        if users:
            query = query.where(_of_users(events, users))
        if help:
            query = query.where(events.c.help.in_(help))
        if only_open:
            query = query.where(IS_OPEN)
        if only_harmful:
            query = query.where(cast(events.c.behaviours, Text) != "[]")
        if since:
            query = query.where(events.c.at >= since)
        with self.reading() as connection:
            newest = query.order_by(events.c.at.desc()).limit(limit).execution_options(yield_per=1000)
            yield from map(event_of, connection.execute(newest))

    def users_of(self, record: str) -> set[str]:
        with self.reading() as connection:
            return set(connection.scalars(select(tables.users.c.pseudonym).filter_by(record=record)))

    def totals(self, year: int) -> dict[tuple[str, str], int]:
        with self.reading() as connection:
            rows = connection.execute(select(totals).where(totals.c.year == year))
            return {(row.measure, row.category): row.total for row in rows}

    def transcripts(self) -> Iterator[dict[str, Any]]:
        with self.reading() as connection:
            oldest = select(transcripts).order_by(transcripts.c.at).execution_options(yield_per=50)
            for row in connection.execute(oldest).mappings():
                yield {
                    "version": 1,
                    "at": in_utc(row["at"]).isoformat(timespec="seconds"),
                    **{key: row[key] for key in ("id", "conversation", "country", "language", "age_group", "enforced")},
                    "messages": [{"role": role, "content": text} for role, text in json.loads(row["messages"])],
                }


def _named(table: Table, keys: Collection[str]) -> ColumnElement[bool]:
    return or_(table.c.conversation.in_(keys), table.c.id.in_(keys))


def _of_users(table: Table, users: Collection[str]) -> ColumnElement[bool]:
    return table.c.id.in_(select(tables.users.c.record).where(tables.users.c.pseudonym.in_(users)))


def event_of(row: Row[Any]) -> Event:
    values = {field.name: getattr(row, field.name) for field in fields(Event)}
    values |= {name: in_utc(values[name]) for name in ("at", "closed_at") if values[name]}
    return Event(**values)


def in_utc(at: datetime) -> datetime:
    # SQLite keeps no zone.
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


@contextmanager
def existing_store(setting: str, secret: bytes | None = None) -> Iterator[Store]:
    """For commands: it never creates a store, and every failure is an InputError."""
    location = parse(setting)
    name = str(location) if isinstance(location, Path) else "that PostgreSQL database"
    missing = NoStore(f"{name} holds no event store: start the guard first, or see --events")
    if isinstance(location, Path) and not location.is_file():
        raise missing
    store, reserved = Store(location, secret), isinstance(location, Path) and not is_begun(location)
    try:
        with store.reading() as connection:
            found = database.revision(connection)
        if not (found or reserved):
            raise missing
        if found != REVISION:
            database.migrate(store.engine)
        yield store
    except (SQLAlchemyError, sqlite3.Error) as error:
        raise InputError(f"cannot use {name}: {database.cause(error)}") from None
    finally:
        store.engine.dispose()


def configured_store(settings: StoreSettings) -> AbstractContextManager[Store]:
    """The store that `turnguard serve` uses with these settings, under the secret that it uses."""
    setting = settings.events.get_secret_value() if settings.events else str(default_file())
    if setting == OFF:
        raise InputError("events are set to off: name a store with --events")
    secret = settings.secret or kept_secret(parse(setting))
    return existing_store(setting, secret.get_secret_value().encode() if secret else None)
