"""Work that is owed. Each row is written with the change that causes it, and deleted once it is done."""

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, String, Table, Text

from cauce.store.tables.columns import Serial, metadata

deadline = Table(
    "deadline",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("run", Serial, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("deadline_by_time", "due_at"),
)

call = Table(
    "call",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("run", Serial, nullable=False),
    Column("body", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

alert = Table(
    "alert",
    metadata,
    Column("serial", Serial, primary_key=True),
    # Addresses, a line each. Null for the webhook.
    Column("emails", Text),
    Column("body", LargeBinary, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("tries", Integer, nullable=False),
    sqlite_autoincrement=True,
)

outbox = Table(
    "outbox",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("run", Serial, nullable=False),
    Column("version", String(64), nullable=False),
    Column("at", Double, nullable=False),
    Column("tracing", LargeBinary, nullable=False),
    Column("steps", LargeBinary, nullable=False),
)

delivery = Table(
    "delivery",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("event", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# A run that has been deleted, while its other rows and its files are still to go.
remains = Table(
    "remains",
    metadata,
    Column("run", Serial, primary_key=True, autoincrement=False),
    Column("id", String(36), nullable=False),
)
