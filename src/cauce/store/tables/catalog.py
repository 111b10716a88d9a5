"""What the server's folder holds, and each version of it."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, LargeBinary, String, Table, Text

from cauce.store.tables.columns import Moment, Name, Serial, metadata

version = Table(
    "version",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("workflow", Name, nullable=False),
    Column("spec", LargeBinary, nullable=False),
    Column("code", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
)

file = Table(
    "file",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("path", Text, nullable=False),
    Column("loaded_at", Double, nullable=False),
    Column("errors", LargeBinary),
    Column("warnings", LargeBinary),
)

# Its row outlives its file, and with it the pause state.
workflow = Table(
    "workflow",
    metadata,
    Column("id", Name, primary_key=True),
    Column("file", Text, nullable=False),
    Column("present", Boolean, nullable=False),
    Column("version", ForeignKey("version.id"), nullable=False),
    # The version's spec leaves out what may move at each import. These are the starters as they stand.
    Column("starters", LargeBinary, nullable=False),
    Column("task_count", Integer, nullable=False),
    Column("changed_at", Double, nullable=False),
    # Null until someone has chosen.
    Column("paused", Boolean),
)

starter = Table(
    "starter",
    metadata,
    Column("workflow", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("paused", Boolean, nullable=False),
    Column("since", Double, nullable=False),
    Column("confirmed", Boolean, nullable=False),
    Column("last_tick", Moment),
    Column("last_event", Serial, nullable=False),
    Column("cursor", Text),
    Column("last_key", Text),
    Column("evaluated_at", Double),
    Column("skipped", Text),
    Column("error", Text),
)

run_key = Table(
    "run_key",
    metadata,
    Column("workflow", Name, primary_key=True),
    Column("starter", Name, primary_key=True),
    Column("digest", String(64), primary_key=True),
    sqlite_with_rowid=False,
)
