"""The current schema. A change here needs a revision in `migrations/versions`."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Float, Integer, MetaData, Table, Text

REVISION = "1"
VERSION_TABLE = "turnguard_schema"

metadata = MetaData()

events = Table(
    "turnguard_events",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False, index=True),
    Column("api", Text, nullable=False),
    Column("conversation", Text, index=True),
    Column("trace_id", Text, nullable=False, index=True),
    Column("acuity", Text, nullable=False),
    Column("risks", JSON, nullable=False),
    Column("score", Float, nullable=False),
    Column("someone_else", Boolean, nullable=False),
    Column("asks_method", Boolean, nullable=False),
    Column("carried", Boolean, nullable=False),
    Column("disclosure", Text),
    Column("repeat", Text),
    Column("rule", Text),
    Column("enforced", Boolean, nullable=False),
    Column("asked", JSON, nullable=False),
    Column("actions", JSON, nullable=False),
    Column("help", Text),
    Column("notice_written", Boolean, nullable=False),
    Column("model", Text, nullable=False),
    Column("policy", Text, nullable=False),
)

totals = Table(
    "turnguard_totals",
    metadata,
    Column("year", Integer, primary_key=True),
    Column("measure", Text, primary_key=True),
    Column("category", Text, primary_key=True),
    Column("total", BigInteger, nullable=False),
)

transcripts = Table(
    "turnguard_transcripts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False, index=True),
    Column("key", Text, nullable=False, index=True),
    Column("conversation", Text, index=True),
    Column("country", Text),
    Column("language", Text),
    Column("age_group", Text),
    Column("enforced", Boolean, nullable=False),
    # JSON as text: PostgreSQL's own operators refuse a NUL or a lone surrogate, and a user can send both.
    Column("messages", Text, nullable=False),
)
