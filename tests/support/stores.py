"""Fixtures for the event store and the commands that use it."""

import json
import sys
from contextlib import suppress

import pytest

from detectors.errors import InputError
from guard.cli import main
from guard.events import writer
from guard.events.store import existing_store
from tests.support.servers import eventually
from tests.support.services import postgres_server

SECRET = "the same on every replica"
WEBHOOK_SECRET = "whsec_" + "A" * 32


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def sqlite(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "UPKEEP_EVERY", 0.25)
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


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command in this process: its status, output and errors. `cli.rows` runs one that writes JSON lines."""

    def command(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["turnguard", *map(str, args)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    def rows(*args):
        status, output, errors = command(*args, "--json")
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()]

    command.rows = rows
    return command
