from contextlib import suppress

import pytest

from detectors.errors import InputError
from guard.events.store import existing_store
from tests.support.servers import eventually
from tests.support.services import postgres_server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "store" / "events.db")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, sqlite):
    return sqlite if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def stored():
    """`stored(database, n)` waits until `n` turns have ended, and gives their events, oldest first."""

    def ended(database, count):
        with suppress(InputError), existing_store(database) as store:
            events = list(store.events())[::-1]
            return events if sum(event.help is not None for event in events) >= count and events else None

    return lambda database, count: eventually(lambda: ended(database, count))
