"""The current schema. A change here needs a revision in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

REVISION = "2"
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
    Column("disclosure", Text, index=True),
    Column("repeat", Text),
    Column("rule", Text),
    Column("enforced", Boolean, nullable=False),
    Column("asked", JSON, nullable=False),
    Column("actions", JSON, nullable=False),
    Column("help", Text),
    Column("notice_written", Boolean, nullable=False),
    Column("model", Text, nullable=False),
    Column("policy", Text, nullable=False),
    Column("behaviours", JSON, nullable=False, server_default="[]"),
    Column("drill", Boolean, nullable=False, server_default=false()),
    # A case that the alerts and metrics follow. One from before cases could be closed would page at the upgrade.
    Column("watched", Boolean, nullable=False, server_default=false()),
    Column("country", Text),
    Column("language", Text),
    Column("age_group", Text),
    Column("emergency", Text),
    Column("outcome", Text),
    Column("closed_by", Text),
    Column("closed_at", DateTime(timezone=True)),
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

ids = Table(
    "turnguard_ids",
    metadata,
    Column("event", Text, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False),
    # Past this they are not shown, even if no guard is running to delete them.
    Column("until", DateTime(timezone=True), nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

# Which events, transcripts and escalations are a user's, so that they can be forgotten.
users = Table(
    "turnguard_users",
    metadata,
    Column("pseudonym", Text, primary_key=True),
    Column("record", Text, primary_key=True, index=True),
)

trail = Table(
    "turnguard_trail",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("event", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("via", Text, nullable=False),
)

escalations = Table(
    "turnguard_escalations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("conversation", Text),
    # Sealed. This and `held_until` are null once it has been delivered.
    Column("body", LargeBinary),
    Column("held_until", DateTime(timezone=True), index=True),
    Column("rounds", Integer, nullable=False),
)
