"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "version",
        sa.Column("id", sa.String(length=64), nullable=False),
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("spec", sa.LargeBinary(), nullable=False),
        sa.Column("code", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "account",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("role", sa.String(length=250), nullable=False),
        sa.Column("password", sa.Text(), nullable=True),
        sa.Column("subject", sa.String(length=64), nullable=True),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("signed_in_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("name", name="account_name"),
        sa.UniqueConstraint("subject", name="account_subject"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("emails", sa.Text(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "asset",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("digest", name="asset_digest"),
    )
    op.create_table(
        "asset_definitions",
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("stamp", sa.String(length=64), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("workflow"),
    )
    op.create_table(
        "asset_partition",
        sa.Column("asset", Serial, nullable=False),
        sa.Column("part", sa.String(length=24), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("asset", "part"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "asset_record",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("asset", Serial, nullable=False),
        sa.Column("part", sa.String(length=24), nullable=False),
        sa.Column("kind", sa.String(length=20), nullable=False),
        sa.Column("checked", sa.String(length=24), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_index("asset_record_by_asset", "asset_record", ["asset", "serial"], unique=False)
    op.create_index("asset_record_by_partition", "asset_record", ["asset", "part", "serial"], unique=False)
    op.create_table(
        "automation",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index("automation_by_time", "automation", ["workflow", "due_at"], unique=False)
    op.create_table(
        "asset_event",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_index("asset_event_by_asset", "asset_event", ["digest", "serial"], unique=False)
    op.create_table(
        "attempt",
        sa.Column("run", Serial, nullable=False),
        sa.Column("node", sa.String(length=250), nullable=False),
        sa.Column("idx", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=20), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("error", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("run", "node", "idx", "number"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "audit",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.String(length=300), nullable=True),
        sa.Column("address", sa.String(length=64), nullable=True),
        sa.Column("action", sa.String(length=250), nullable=False),
        sa.Column("method", sa.String(length=20), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("status", sa.Integer(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_index("audit_by_action", "audit", ["action", "serial"], unique=False)
    op.create_index("audit_by_actor", "audit", ["actor", "serial"], unique=False)
    op.create_table(
        "backfill",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("state", sa.String(length=20), nullable=False),
        sa.Column("plan", sa.LargeBinary(), nullable=False),
        sa.Column("config", sa.LargeBinary(), nullable=True),
        sa.Column("made", sa.Integer(), nullable=False),
        sa.Column("progress", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_index("backfill_by_workflow", "backfill", ["workflow", "state"], unique=False)
    op.create_table(
        "call",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("run", Serial, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "carried",
        sa.Column("run", Serial, nullable=False),
        sa.Column("node", sa.String(length=250), nullable=False),
        sa.Column("idx", sa.Integer(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run", "node", "idx"),
    )
    op.create_table(
        "chunk",
        sa.Column("folder", sa.String(length=250), nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("stop", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("folder", "name", "start"),
    )
    op.create_table(
        "lease",
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("holder", sa.String(length=64), nullable=False),
        sa.Column("generation", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("address", sa.Text(), nullable=True),
        sa.Column("session", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "connection",
        sa.Column("id", sa.String(length=250), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "deadline",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("run", Serial, nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_index("deadline_by_time", "deadline", ["due_at"], unique=False)
    op.create_table(
        "delivery",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("event", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "dynamic_partition",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("owner", sa.String(length=64), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("owner", "digest", name="dynamic_partition_key"),
    )
    op.create_table(
        "event",
        sa.Column("run", Serial, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("node", sa.String(length=250), nullable=True),
        sa.Column("idx", sa.Integer(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("kind", sa.String(length=20), nullable=True),
        sa.Column("words", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("run", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fact",
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "file",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("loaded_at", sa.Double(), nullable=False),
        sa.Column("errors", sa.LargeBinary(), nullable=True),
        sa.Column("warnings", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "lineage_column_edge",
        sa.Column("target", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.BigInteger(), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("target_dataset", sa.BigInteger(), nullable=False),
        sa.Column("target_field", sa.Text(), nullable=False),
        sa.Column("source_dataset", sa.BigInteger(), nullable=False),
        sa.Column("source_field", sa.Text(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("transformations", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("target", "source", "job"),
        sqlite_with_rowid=False,
    )
    op.create_index("lineage_column_edge_by_source", "lineage_column_edge", ["source"], unique=False)
    op.create_index(
        "lineage_column_edge_by_source_dataset", "lineage_column_edge", ["source_dataset"], unique=False
    )
    op.create_index(
        "lineage_column_edge_by_target_dataset", "lineage_column_edge", ["target_dataset"], unique=False
    )
    op.create_table(
        "lineage_dataset",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("space", sa.BigInteger(), nullable=False),
        sa.Column("initial", sa.String(length=250), nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_at", sa.Double(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.Column("facets", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("lineage_dataset_by_name", "lineage_dataset", ["space", "initial"], unique=False)
    op.create_table(
        "lineage_edge",
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("writes", sa.Boolean(), nullable=False),
        sa.Column("dataset", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("origins", sa.LargeBinary(), nullable=False),
        sa.Column("via", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("job", "writes", "dataset"),
        sqlite_with_rowid=False,
    )
    op.create_index("lineage_edge_by_dataset", "lineage_edge", ["dataset", "writes"], unique=False)
    op.create_table(
        "lineage_event",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("type", sa.String(length=20), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("run", sa.String(length=36), nullable=True),
        sa.Column("dataset", sa.BigInteger(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_index("lineage_event_by_job", "lineage_event", ["job", "at"], unique=False)
    op.create_index("lineage_event_by_time", "lineage_event", ["at", "digest"], unique=True)
    op.create_table(
        "lineage_job",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("space", sa.BigInteger(), nullable=False),
        sa.Column("initial", sa.String(length=250), nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_at", sa.Double(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("workflow", sa.String(length=250), nullable=True),
        sa.Column("task", sa.String(length=250), nullable=True),
        sa.Column("settled_by", sa.String(length=36), nullable=True),
        sa.Column("settled_at", sa.Double(), nullable=True),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("facets", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("lineage_job_by_name", "lineage_job", ["space", "initial"], unique=False)
    op.create_index("lineage_job_by_workflow", "lineage_job", ["workflow"], unique=False)
    op.create_table(
        "lineage_run",
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("cohort", sa.BigInteger(), nullable=True),
        sa.Column("state", sa.String(length=20), nullable=False),
        sa.Column("state_at", sa.Double(), nullable=False),
        sa.Column("first_at", sa.Double(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("completed_at", sa.Double(), nullable=True),
        sa.Column("has_datasets", sa.Boolean(), nullable=False),
        sa.Column("workflow_run", sa.String(length=36), nullable=True),
        sa.Column("idx", sa.Integer(), nullable=True),
        sa.Column("attempt", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id", "job"),
        sqlite_with_rowid=False,
    )
    op.create_index("lineage_run_by_cohort", "lineage_run", ["job", "cohort", "first_at"], unique=False)
    op.create_index("lineage_run_by_job", "lineage_run", ["job", "first_at"], unique=False)
    op.create_table(
        "lineage_schema",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("fields", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "lineage_sighting",
        sa.Column("dataset", sa.BigInteger(), nullable=False),
        sa.Column("writes", sa.Boolean(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("schema_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "writes", "at", "job", "schema_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "lineage_touch",
        sa.Column("run", sa.String(length=36), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("writes", sa.Boolean(), nullable=False),
        sa.Column("dataset", sa.BigInteger(), nullable=False),
        sa.Column("written_at", sa.Double(), nullable=True),
        sa.Column("row_count", sa.BigInteger(), nullable=True),
        sa.Column("byte_count", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("run", "job", "writes", "dataset"),
        sqlite_with_rowid=False,
    )
    op.create_index("lineage_touch_by_dataset", "lineage_touch", ["dataset", "written_at"], unique=False)
    op.create_table(
        "memo",
        sa.Column("run", Serial, autoincrement=False, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run", "digest"),
    )
    op.create_table(
        "miss",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("run", Serial, nullable=False),
        sa.Column("node", sa.String(length=250), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("noted_at", sa.Double(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_index("miss_by_time", "miss", ["noted_at"], unique=False)
    op.create_table(
        "notice",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("reader", sa.String(length=64), nullable=False),
        sa.Column("kind", sa.String(length=20), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_index("notice_by_reader", "notice", ["reader"], unique=False)
    op.create_table(
        "outbox",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("run", Serial, nullable=False),
        sa.Column("version", sa.String(length=64), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("tracing", sa.LargeBinary(), nullable=False),
        sa.Column("steps", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_table(
        "pool",
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=True),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("include_deferred", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "remains",
        sa.Column("run", Serial, autoincrement=False, nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.PrimaryKeyConstraint("run"),
    )
    op.create_table(
        "role",
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("rank", sa.String(length=20), nullable=False),
        sa.Column("workflows", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "run_key",
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("starter", sa.String(length=250), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.PrimaryKeyConstraint("workflow", "starter", "digest"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "starter",
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("last_tick", sa.DateTime(), nullable=True),
        sa.Column("last_event", Serial, nullable=False),
        sa.Column("cursor", sa.Text(), nullable=True),
        sa.Column("last_key", sa.Text(), nullable=True),
        sa.Column("evaluated_at", sa.Double(), nullable=True),
        sa.Column("skipped", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("workflow", "name"),
    )
    op.create_table(
        "task",
        sa.Column("run", Serial, nullable=False),
        sa.Column("node", sa.String(length=250), nullable=False),
        sa.Column("idx", sa.Integer(), nullable=False),
        sa.Column("part_key", sa.Text(), nullable=True),
        sa.Column("state", sa.String(length=20), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("spent", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("result", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("run", "node", "idx"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "value",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("run", Serial, nullable=False),
        sa.Column("node", sa.String(length=250), nullable=False),
        sa.Column("idx", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("part", sa.String(length=250), nullable=False),
        sa.Column("format", sa.String(length=20), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("shown", sa.Text(), nullable=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("preview", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("run", "node", "idx", "name", "part", name="value_address"),
    )
    op.create_table(
        "variable",
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "run",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("workflow", sa.String(length=250), nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("version", sa.String(length=64), nullable=False),
        sa.Column("owner", sa.String(length=64), nullable=True),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=20), nullable=False),
        sa.Column("stopping", sa.String(length=20), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("trigger", sa.String(length=20), nullable=False),
        sa.Column("logical_date", sa.DateTime(), nullable=False),
        sa.Column("interval_start", sa.DateTime(), nullable=False),
        sa.Column("interval_end", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("config", sa.LargeBinary(), nullable=True),
        sa.Column("tags", sa.LargeBinary(), nullable=False),
        sa.Column("asset_events", sa.LargeBinary(), nullable=True),
        sa.Column("target", sa.LargeBinary(), nullable=True),
        sa.Column("backfill", Serial, nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("tracing", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["version"],
            ["version.id"],
        ),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("id", name="run_id"),
        sa.UniqueConstraint("workflow", "name", name="run_name"),
        sqlite_autoincrement=True,
    )
    op.create_index("run_by_backfill", "run", ["backfill"], unique=False)
    op.create_index("run_by_date", "run", ["workflow", "logical_date"], unique=False)
    op.create_index("run_by_outcome", "run", ["workflow", "state", "ended_at"], unique=False)
    op.create_index("run_by_state", "run", ["state", "workflow", "trigger", "logical_date"], unique=False)
    op.create_index("run_by_version", "run", ["version"], unique=False)
    op.create_index("run_by_workflow", "run", ["workflow", "serial"], unique=False)
    op.create_table(
        "session",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("account", Serial, nullable=True),
        sa.Column("way", sa.String(length=20), nullable=False),
        sa.Column("address", sa.String(length=64), nullable=True),
        sa.Column("browser", sa.String(length=250), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account"],
            ["account.serial"],
        ),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("digest", name="session_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sign_in_link",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("account", Serial, nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account"],
            ["account.serial"],
        ),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "token",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("role", sa.String(length=250), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("account", Serial, nullable=True),
        sa.ForeignKeyConstraint(
            ["account"],
            ["account.serial"],
        ),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("digest", name="token_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "worker",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("queues", sa.LargeBinary(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("draining", sa.Boolean(), nullable=False),
        sa.Column("requests", sa.BigInteger(), nullable=False),
        sa.Column("joined_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("lease", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("digest", name="worker_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "job",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("attempt", sa.LargeBinary(), nullable=False),
        sa.Column("version", sa.String(length=64), nullable=False),
        sa.Column("queue", sa.String(length=250), nullable=False),
        sa.Column("worker", Serial, nullable=True),
        sa.Column("stop", sa.Boolean(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("job_by_worker", "job", ["worker"])
    op.create_table(
        "report",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("job", sa.String(length=32), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_table(
        "workflow",
        sa.Column("id", sa.String(length=250), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("version", sa.String(length=64), nullable=False),
        sa.Column("starters", sa.LargeBinary(), nullable=False),
        sa.Column("task_count", sa.Integer(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(
            ["version"],
            ["version.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
