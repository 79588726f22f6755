"""Connections to SQLite or PostgreSQL, and the migration of their schema."""

import sqlite3
import time
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, column, create_engine, event, func, inspect, make_url, select, table
from sqlalchemy.exc import ArgumentError, DBAPIError

from detectors.errors import InputError
from guard.events.location import Location, reserve
from guard.events.tables import REVISION, VERSION_TABLE

_MIGRATION_LOCK = int.from_bytes(b"turngrd")
# Without these, a server that vanishes holds a connection for the many minutes that TCP waits.
_POSTGRES_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "15"}


def connect(location: Location) -> Engine:
    if isinstance(location, Path):
        return _sqlite(location)
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise InputError("events is not a valid URL: give one such as postgresql://USER:PASSWORD@HOST/NAME") from None
    return create_engine(url.set(query={**_POSTGRES_DEFAULTS, **url.query}), pool_pre_ping=True, hide_parameters=True)


def _sqlite(file: Path) -> Engine:
    reserve(file)
    engine = create_engine(URL.create("sqlite", database=str(file)), hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver's own transactions leave out schema changes
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN" if connection.get_execution_options().get("reads") else "BEGIN IMMEDIATE")

    return engine


def pragma(engine: Engine, statement: str) -> None:
    """Run a SQLite pragma that cannot be part of a transaction. PostgreSQL needs none."""
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.connection.cursor().execute(f"PRAGMA {statement}").close()


def _use_write_ahead_log(engine: Engine) -> None:
    """SQLite does not wait for the lock when two replicas make this switch at once, so the loser tries again."""
    deadline = time.monotonic() + 5
    while True:
        try:
            return pragma(engine, "journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))


def migrate(engine: Engine) -> None:
    """Bring the schema up to date in one transaction, one replica at a time."""
    _use_write_ahead_log(engine)
    with engine.begin() as connection:
        if engine.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if (found := revision(connection)) == REVISION:
            return
        if found and int(found) > int(REVISION):
            raise InputError(f"the event store has schema {found}, and this release knows {REVISION}: upgrade it")
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "guard.events:migrations")
        command.upgrade(settings, REVISION)


def cause(error: Exception) -> str:
    """Why the store failed. The rest of a database's message can quote a row."""
    original = error.orig if isinstance(error, DBAPIError) else error
    from_server = getattr(original, "sqlstate", None)
    if isinstance(error, (DBAPIError, sqlite3.Error, OSError, InputError)) and not from_server:
        return str(original).partition("\n")[0]
    return type(original).__name__
