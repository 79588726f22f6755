"""Escalations wait in the store until they are delivered, so that none is lost with a process.

A replica holds those that it is sending, for a few seconds at a time. Once it stops, any replica may take them.
"""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import select, update

from guard.events.store import HELD_FOR, Store
from guard.events.tables import escalations

_LONGEST_REST = timedelta(minutes=5)


def take_due(store: Store, held: Collection[str], room: int) -> list[tuple[str, bytes | None]]:
    """Keep hold of `held`, and take up to `room` more, oldest first. A body is None if it cannot be decrypted."""
    now, column = datetime.now(UTC), escalations.c
    due = select(escalations).where(column.held_until < now)
    if not held:
        with store.reading() as connection:  # nearly always, nothing is due and no write lock is needed
            if not connection.execute(due.limit(1)).first():
                return []
    with store.engine.begin() as connection:
        ours = update(escalations).where(column.id.in_(held), column.held_until < now + HELD_FOR)
        connection.execute(ours, {"held_until": now + HELD_FOR})
        rows = connection.execute(due.order_by(column.at).limit(room).with_for_update(skip_locked=True)).all()
        for row in rows:
            rest = min(HELD_FOR * 2 ** min(row.rounds, 10), _LONGEST_REST)
            taken = {"held_until": now + rest, "rounds": row.rounds + 1}
            connection.execute(update(escalations).where(column.id == row.id), taken)
    return [(row.id, store.seal.open(row.id, row.body)) for row in rows]


def state(store: Store, event: str) -> Literal["delivered", "waiting"] | None:
    with store.reading() as connection:
        row = connection.execute(select(escalations.c.body).where(escalations.c.id == event)).first()
    return None if row is None else "waiting" if row.body else "delivered"
