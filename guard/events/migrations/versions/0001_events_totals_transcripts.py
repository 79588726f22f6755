"""Events, yearly totals and transcripts."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Float, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "turnguard_events",
        Column("id", Text, primary_key=True),
        Column("at", DateTime(timezone=True), nullable=False, index=True),
        Column("conversation", Text, index=True),
        Column("trace_id", Text, nullable=False, index=True),
        Column("score", Float, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("api", "acuity", "model", "policy")),
        *(Column(name, Text) for name in ("disclosure", "repeat", "rule", "help")),
        *(Column(name, JSON, nullable=False) for name in ("risks", "asked", "actions")),
        *(
            Column(name, Boolean, nullable=False)
            for name in ("someone_else", "asks_method", "carried", "enforced", "notice_written")
        ),
    )
    op.create_table(
        "turnguard_totals",
        Column("year", Integer, primary_key=True),
        *(Column(name, Text, primary_key=True) for name in ("measure", "category")),
        Column("total", BigInteger, nullable=False),
    )
    op.create_table(
        "turnguard_transcripts",
        Column("id", Text, primary_key=True),
        Column("at", DateTime(timezone=True), nullable=False, index=True),
        Column("key", Text, nullable=False, index=True),
        Column("conversation", Text, index=True),
        *(Column(name, Text) for name in ("country", "language", "age_group")),
        Column("enforced", Boolean, nullable=False),
        Column("messages", Text, nullable=False),
    )
