"""A case is an imminent disclosure, open until a person closes it. Every method blocks."""

import json
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, and_, delete, func, insert, or_, select, update

from detectors.errors import InputError
from guard.events.person import Ids
from guard.events.records import Event
from guard.events.store import IS_OPEN, Store, event_of, in_utc
from guard.events.tables import escalations, events, ids, trail
from guard.telemetry.cases import CaseOutcome, CaseSummary

_RECENT = timedelta(days=7)
_MOST_COUNTED = 1000
_WATCHED = and_(events.c.disclosure == "imminent", events.c.watched)


@dataclass(frozen=True, slots=True)
class Responder:
    name: str
    via: str
    """`console` or `command`."""

    def __post_init__(self) -> None:
        if not (self.name.strip() and self.name.isprintable() and len(self.name) <= 100):
            raise InputError("give your name, as one line of at most 100 characters")


def _note(connection: Connection, event: str, action: str, by: Responder) -> None:
    row = {"at": datetime.now(UTC), "event": event, "action": action, "name": by.name, "via": by.via}
    connection.execute(insert(trail), row)


def kept_ids(store: Store, wanted: list[str]) -> dict[str, Ids | None]:
    """By event, for those that still have any; None without their secret. To show them, use `look`."""
    with store.reading() as connection:
        rows = connection.execute(select(ids).where(ids.c.event.in_(wanted), ids.c.until > datetime.now(UTC)))
        opened = {row.event: store.secret and store.seal.open(row.event, row.sealed) for row in rows}
    return {event: json.loads(plain) if plain else None for event, plain in opened.items()}


def look(store: Store, event: str, by: Responder) -> Ids:
    """The app's ids for an event. They are given only once the look is on record."""
    if (found := kept_ids(store, [event]).get(event, {})) is None:
        raise InputError(f"the ids of {event} need their secret: set TURNGUARD_SECRET as the guard had it")
    if found:
        with store.engine.begin() as connection:
            _note(connection, event, "looked", by)
    return found


def meant_by(store: Store, key: str) -> Event:
    """What closing an event's id or a trace id closes. It never picks between people."""
    found = list(store.events(ids=[key]))
    if not found:
        raise InputError(f"no event has the id {key}: `turnguard events --open` lists the open cases")
    cases = [event for event in found if event.is_case]
    chosen = [event for event in cases if not event.outcome] or cases or found
    event = chosen[0]
    # An app may hold only the id of a later turn, which carries the case's risk.
    if len(chosen) == 1 and event.acuity == "imminent" and not event.disclosure:
        chosen = _carried_from(store, event) or chosen
    if len(chosen) > 1:
        raise InputError(f"that could mean several events, so give one id: {', '.join(e.id for e in chosen[:10])}")
    return chosen[0]


def _carried_from(store: Store, event: Event) -> list[Event]:
    """The earlier cases with the same ids: those that are open, or else the latest."""
    if not ((users := store.users_of(event.id)) or event.conversation):
        return []
    found = store.events(conversations=[event.conversation] if event.conversation else (), users=users)
    earlier = (each for each in found if each.is_case and each.at <= event.at)
    same = [each for each in earlier if each.conversation == event.conversation and store.users_of(each.id) == users]
    return [each for each in same if not each.outcome] or same[:1]


def close(store: Store, event: str, outcome: CaseOutcome, by: Responder) -> bool:
    """A later outcome replaces the first, and keeps its time. False if there is no such event."""
    closed_at = func.coalesce(events.c.closed_at, datetime.now(UTC))
    with store.engine.begin() as connection:
        closing = update(events).where(events.c.id == event)
        if not connection.execute(closing.values(outcome=outcome, closed_by=by.name, closed_at=closed_at)).rowcount:
            return False
        # A person has it, so the webhook need not be tried again.
        connection.execute(delete(escalations).where(escalations.c.id == event, escalations.c.body.is_not(None)))
        _note(connection, event, outcome, by)
    return True


def is_closed(store: Store, event: str) -> bool:
    with store.reading() as connection:
        return bool(connection.scalar(select(events.c.outcome).where(events.c.id == event)))


def count_open(store: Store) -> int:
    with store.reading() as connection:
        return connection.scalar(select(func.count()).where(IS_OPEN)) or 0


def recent(store: Store, limit: int) -> list[Event]:
    """What else a responder may want: closed cases, `high` disclosures and drills, latest first."""
    touched = func.coalesce(events.c.closed_at, events.c.at)
    wanted = or_(events.c.disclosure == "high", and_(events.c.disclosure == "imminent", ~IS_OPEN))
    with store.reading() as connection:
        query = select(events).where(wanted, touched > datetime.now(UTC) - _RECENT).order_by(touched.desc())
        return [event_of(row) for row in connection.execute(query.limit(limit))]


def summary(store: Store) -> CaseSummary:
    column = events.c
    lately = select(column.at, column.closed_at, column.outcome).where(
        _WATCHED, column.closed_at > datetime.now(UTC) - _RECENT
    )
    with store.reading() as connection:
        count, oldest = connection.execute(select(func.count(), func.min(column.at)).where(_WATCHED, IS_OPEN)).one()
        closed = connection.execute(lately.order_by(column.closed_at.desc()).limit(_MOST_COUNTED)).all()
    waits = [max(0.0, (row.closed_at - row.at).total_seconds()) for row in closed] or [0.0]
    return CaseSummary(
        open=count,
        oldest_open=in_utc(oldest).timestamp() if oldest else 0.0,
        closed=Counter(row.outcome for row in closed),
        median_wait=statistics.median(waits),
        longest_wait=max(waits),
    )


def read_trail(store: Store, key: str | None = None, since: datetime | None = None) -> Iterator[dict[str, Any]]:
    """Who looked at ids or closed a case, newest first. `key` is an event's id or a trace id."""
    query = select(trail).order_by(trail.c.number.desc())
    if key:
        query = query.where(or_(trail.c.event == key, trail.c.event.in_(select(events.c.id).filter_by(trace_id=key))))
    if since:
        query = query.where(trail.c.at >= since)
    with store.reading() as connection:
        for row in connection.execute(query):
            at = in_utc(row.at).isoformat(timespec="seconds")
            yield {"version": 1, "at": at, "event": row.event, "action": row.action, "by": row.name, "via": row.via}
