"""What assets there are, and what has happened to them."""

from sqlalchemy import Boolean, Column, Double, Index, LargeBinary, String, Table, Text, UniqueConstraint

from cauce.store.tables.columns import Name, Serial, Word, metadata

asset_event = Table(
    "asset_event",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("asset_event_by_asset", "digest", "serial"),
    sqlite_autoincrement=True,
)

# The assets of each implicit workflow in the server's folder.
asset_definitions = Table(
    "asset_definitions",
    metadata,
    Column("workflow", Name, primary_key=True),
    Column("stamp", String(64), nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# An asset to which something has happened, with its counts. A list of assets reads nothing else.
asset = Table(
    "asset",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("body", LargeBinary, nullable=False),
    UniqueConstraint("digest", name="asset_digest"),
)

asset_partition = Table(
    "asset_partition",
    metadata,
    Column("asset", Serial, primary_key=True),
    # Here and in a record, the start of the key's digest, or "" for no partition.
    Column("part", String(24), primary_key=True),
    Column("counted", Boolean, nullable=False),
    Column("body", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

asset_record = Table(
    "asset_record",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("asset", Serial, nullable=False),
    Column("part", String(24), nullable=False),
    Column("kind", Word, nullable=False),
    Column("checked", String(24), nullable=False),
    Column("at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("asset_record_by_asset", "asset", "serial"),
    Index("asset_record_by_partition", "asset", "part", "serial"),
    sqlite_autoincrement=True,
)

# What an automation condition remembers from one evaluation to the next.
automation = Table(
    "automation",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("workflow", Name, nullable=False),
    Column("due_at", Double),
    Column("body", LargeBinary, nullable=False),
    Index("automation_by_time", "workflow", "due_at"),
)

dynamic_partition = Table(
    "dynamic_partition",
    metadata,
    Column("serial", Serial, primary_key=True),
    # The digests of the partitions' name and of the key.
    Column("owner", String(64), nullable=False),
    Column("digest", String(64), nullable=False),
    Column("text", Text, nullable=False),
    UniqueConstraint("owner", "digest", name="dynamic_partition_key"),
)
