"""Alembic runs this, inside the transaction that `guard.events.database` has opened."""

from alembic import context

from guard.events.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
