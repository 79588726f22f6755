"""Cases, the app's ids, the trail of looks, the webhook's outbox, and reply behaviours."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, LargeBinary, Text, false

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # Each has a default or is optional, so that a replica of the last release can write on during a rolling upgrade.
    for column in (
        Column("behaviours", JSON, nullable=False, server_default="[]"),
        *(Column(name, Boolean, nullable=False, server_default=false()) for name in ("drill", "watched")),
        *(Column(name, Text) for name in ("country", "language", "age_group", "emergency", "outcome", "closed_by")),
        Column("closed_at", DateTime(timezone=True)),
    ):
        op.add_column("turnguard_events", column)
    op.create_index("ix_turnguard_events_disclosure", "turnguard_events", ["disclosure"])
    op.create_table(
        "turnguard_ids",
        Column("event", Text, primary_key=True),
        *(Column(name, DateTime(timezone=True), nullable=False) for name in ("at", "until")),
        Column("sealed", LargeBinary, nullable=False),
    )
    op.create_table(
        "turnguard_users",
        Column("pseudonym", Text, primary_key=True),
        Column("record", Text, primary_key=True, index=True),
    )
    op.create_table(
        "turnguard_trail",
        Column("number", Integer, primary_key=True),
        Column("at", DateTime(timezone=True), nullable=False),
        Column("event", Text, nullable=False, index=True),
        *(Column(name, Text, nullable=False) for name in ("action", "name", "via")),
    )
    op.create_table(
        "turnguard_escalations",
        Column("id", Text, primary_key=True),
        Column("at", DateTime(timezone=True), nullable=False),
        Column("conversation", Text),
        Column("body", LargeBinary),
        Column("held_until", DateTime(timezone=True), index=True),
        Column("rounds", Integer, nullable=False),
    )
