"""Runs, and their parts."""

from sqlalchemy import (
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    UniqueConstraint,
)

from cauce.store.tables.columns import Moment, Name, Serial, Word, metadata

run = Table(
    "run",
    metadata,
    # Other tables refer to the serial, so that a new run's rows go at the end of their indexes.
    Column("serial", Serial, primary_key=True),
    Column("id", String(36), nullable=False),
    Column("workflow", Name, nullable=False),
    Column("name", Name, nullable=False),
    Column("version", ForeignKey("version.id"), nullable=False),
    # Null for the server, whichever process that is.
    Column("owner", String(64)),
    Column("generation", Integer, nullable=False),
    Column("state", Word, nullable=False),
    Column("stopping", Word),
    Column("reason", Text),
    Column("trigger", Word, nullable=False),
    Column("logical_date", Moment, nullable=False),
    Column("interval_start", Moment, nullable=False),
    Column("interval_end", Moment, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("config", LargeBinary),
    Column("tags", LargeBinary, nullable=False),
    Column("asset_events", LargeBinary),
    Column("target", LargeBinary),
    Column("backfill", Serial),
    Column("created_at", Double, nullable=False),
    # Set from the run's start to its end, if lineage was on when it started.
    Column("tracing", LargeBinary),
    UniqueConstraint("id", name="run_id"),
    UniqueConstraint("workflow", "name", name="run_name"),
    Index("run_by_workflow", "workflow", "serial"),
    Index("run_by_date", "workflow", "logical_date"),
    # It holds all that a list is filtered by, so that counting reads no rows.
    Index("run_by_state", "state", "workflow", "trigger", "logical_date"),
    Index("run_by_outcome", "workflow", "state", "ended_at"),
    Index("run_by_version", "version"),
    Index("run_by_backfill", "backfill"),
    sqlite_autoincrement=True,
)

task = Table(
    "task",
    metadata,
    Column("run", Serial, primary_key=True),
    Column("node", Name, primary_key=True),
    Column("idx", Integer, primary_key=True),
    Column("part_key", Text),
    Column("state", Word, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("round", Integer, nullable=False),
    Column("spent", Integer, nullable=False),
    Column("due_at", Double),
    Column("started_at", Double),
    Column("ended_at", Double),
    Column("result", LargeBinary),
    sqlite_with_rowid=False,
)

attempt = Table(
    "attempt",
    metadata,
    Column("run", Serial, primary_key=True),
    Column("node", Name, primary_key=True),
    Column("idx", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("state", Word, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("error", LargeBinary),
    sqlite_with_rowid=False,
)

value = Table(
    "value",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("run", Serial, nullable=False),
    Column("node", Name, nullable=False),
    Column("idx", Integer, nullable=False),
    Column("name", Name, nullable=False),
    Column("part", Name, nullable=False),
    Column("format", Word, nullable=False),
    Column("data", LargeBinary),
    Column("file", Text),
    Column("shown", Text),
    Column("type", Text, nullable=False),
    Column("preview", LargeBinary),
    UniqueConstraint("run", "node", "idx", "name", "part", name="value_address"),
)

event = Table(
    "event",
    metadata,
    Column("run", Serial, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("node", Name),
    Column("idx", Integer, nullable=False),
    Column("attempt", Integer),
    Column("body", LargeBinary, nullable=False),
    # Copied from the body, to filter by.
    Column("kind", Word),
    Column("words", Text),
    sqlite_with_rowid=False,
)

# What the relay knows of a task between its events: where its values came from, and its earlier rounds.
carried = Table(
    "carried",
    metadata,
    Column("run", Serial, primary_key=True),
    Column("node", Name, primary_key=True),
    Column("idx", Integer, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

memo = Table(
    "memo",
    metadata,
    Column("run", Serial, primary_key=True, autoincrement=False),
    Column("digest", String(64), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

backfill = Table(
    "backfill",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("workflow", Name, nullable=False),
    Column("state", Word, nullable=False),
    Column("plan", LargeBinary, nullable=False),
    Column("config", LargeBinary),
    Column("made", Integer, nullable=False),
    # For a backfill of assets, a byte for each of its runs.
    Column("progress", LargeBinary),
    Column("created_at", Double, nullable=False),
    Column("ended_at", Double),
    Index("backfill_by_workflow", "workflow", "state"),
    sqlite_autoincrement=True,
)

# Deadlines that were missed lately. A run's events keep them for longer, but cannot be searched.
miss = Table(
    "miss",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("run", Serial, nullable=False),
    Column("node", Name),
    Column("due_at", Double, nullable=False),
    Column("noted_at", Double, nullable=False),
    Column("message", Text, nullable=False),
    Index("miss_by_time", "noted_at"),
)
