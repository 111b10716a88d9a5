"""What processes leave for each other."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    UniqueConstraint,
)

from cauce.store.tables.columns import Name, Serial, Word, metadata

notice = Table(
    "notice",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("reader", String(64), nullable=False),
    Column("kind", Word, nullable=False),
    Column("subject", Text, nullable=False),
    Index("notice_by_reader", "reader"),
)

fact = Table(
    "fact",
    metadata,
    Column("name", Name, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

# A worker on another machine, for as long as its lease lasts.
worker = Table(
    "worker",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("name", Name, nullable=False),
    Column("queues", LargeBinary, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("draining", Boolean, nullable=False),
    Column("requests", BigInteger, nullable=False),
    Column("joined_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("lease", Double, nullable=False),
    UniqueConstraint("digest", name="worker_digest"),
    sqlite_autoincrement=True,
)

job = Table(
    "job",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("attempt", LargeBinary, nullable=False),
    Column("version", String(64), nullable=False),
    Column("queue", Name, nullable=False),
    # Null until it is claimed.
    Column("worker", Serial),
    Column("stop", Boolean, nullable=False),
    Column("fault", Text),
    Column("body", LargeBinary, nullable=False),
    Index("job_by_worker", "worker"),
)

report = Table(
    "report",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("job", String(32), nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# Only a shared store uses these two. On one machine, files and their locks do the same.

lease = Table(
    "lease",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("holder", String(64), nullable=False),
    Column("generation", BigInteger, nullable=False),
    # By the database's clock.
    Column("expires_at", Double, nullable=False),
    Column("address", Text),
    # The session in which the holder was writing when it last renewed.
    Column("session", BigInteger),
)

# A piece of a log or of a large value.
chunk = Table(
    "chunk",
    metadata,
    Column("folder", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("stop", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
