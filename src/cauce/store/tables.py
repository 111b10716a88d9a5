"""The schema. Each change here needs a migration, and a new ``schema.HEAD``."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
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

variable = Table(
    "variable",
    metadata,
    Column("name", Name, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("description", Text),
)

connection = Table(
    "connection",
    metadata,
    Column("id", Name, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

pool = Table(
    "pool",
    metadata,
    Column("name", Name, primary_key=True),
    # Null for no limit.
    Column("slots", Integer),
    Column("description", Text),
    Column("include_deferred", Boolean, nullable=False),
)

account = Table(
    "account",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("name", Name, nullable=False),
    Column("role", Name, nullable=False),
    Column("password", Text),
    Column("subject", String(64)),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("signed_in_at", Double),
    UniqueConstraint("name", name="account_name"),
    UniqueConstraint("subject", name="account_subject"),
    sqlite_autoincrement=True,
)

token = Table(
    "token",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("name", Name, nullable=False),
    Column("role", Name, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    # The user who made it.
    Column("account", ForeignKey("account.serial")),
    UniqueConstraint("digest", name="token_digest"),
    sqlite_autoincrement=True,
)

role = Table(
    "role",
    metadata,
    Column("name", Name, primary_key=True),
    Column("rank", Word, nullable=False),
    # Patterns, a line each.
    Column("workflows", Text, nullable=False),
)

session = Table(
    "session",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    # Here and in a link, null for the home's owner.
    Column("account", ForeignKey("account.serial")),
    Column("way", Word, nullable=False),
    Column("address", String(64)),
    Column("browser", Name),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    UniqueConstraint("digest", name="session_digest"),
    sqlite_autoincrement=True,
)

sign_in_link = Table(
    "sign_in_link",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("account", ForeignKey("account.serial")),
    Column("expires_at", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("actor", String(300)),
    Column("address", String(64)),
    Column("action", Name, nullable=False),
    Column("method", Word, nullable=False),
    Column("path", Text, nullable=False),
    Column("status", Integer, nullable=False),
    Column("detail", Text, nullable=False),
    Index("audit_by_actor", "actor", "serial"),
    Index("audit_by_action", "action", "serial"),
    sqlite_autoincrement=True,
)

# What the server's folder holds. A workflow's row outlives its file, and with it the pause state.

file = Table(
    "file",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("path", Text, nullable=False),
    Column("loaded_at", Double, nullable=False),
    Column("errors", LargeBinary),
    Column("warnings", LargeBinary),
)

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

# Work that is owed. Each row is written with the change that causes it, and deleted once it is done.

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

notice = Table(
    "notice",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("reader", String(64), nullable=False),
    Column("kind", Word, nullable=False),
    Column("subject", Text, nullable=False),
    Index("notice_by_reader", "reader"),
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

fact = Table(
    "fact",
    metadata,
    Column("name", Name, primary_key=True),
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
