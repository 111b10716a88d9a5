"""The schema. Each change here needs a migration, and a new ``schema.HEAD``."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)


class Moment(TypeDecorator[datetime]):
    """A date in a workflow's calendar, kept in UTC. Clock readings are plain seconds instead."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


# SQLite counts up only a column that is declared INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")
Name = String(250)
Word = String(20)

metadata = MetaData()

version = Table(
    "version",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("workflow", Name, nullable=False),
    Column("spec", LargeBinary, nullable=False),
    Column("code", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
)

run = Table(
    "run",
    metadata,
    # Other tables refer to the serial, so that a new run's rows go at the end of their indexes.
    Column("serial", Serial, primary_key=True),
    Column("id", String(36), nullable=False),
    Column("workflow", Name, nullable=False),
    Column("name", Name, nullable=False),
    Column("version", ForeignKey("version.id"), nullable=False),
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
    UniqueConstraint("id", name="run_id"),
    UniqueConstraint("workflow", "name", name="run_name"),
    Index("run_by_workflow", "workflow", "serial"),
    Index("run_by_state", "state"),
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
    sqlite_with_rowid=False,
)

variable = Table(
    "variable",
    metadata,
    Column("name", Name, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)
