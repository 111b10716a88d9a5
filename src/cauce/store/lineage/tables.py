"""The graph's tables. Each change here needs a migration, and a new ``schema.HEAD``.

Ids are digests of names (see ``keys``), and every other column is a least, a greatest or a union of what
events said. So no row depends on the order in which they came, or on how often.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, String, Table, Text

from cauce.store.tables.columns import Name, Serial, Word, metadata

Uuid = String(36)


def _named() -> list[Column[Any]]:
    return [
        Column("id", Serial, primary_key=True, autoincrement=False),
        # Names may be too long for an index. These are the namespace's digest and the start of the name.
        Column("space", BigInteger, nullable=False),
        Column("initial", Name, nullable=False),
        Column("namespace", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("first_at", Double, nullable=False),
        Column("last_at", Double, nullable=False),
    ]


job = Table(
    "lineage_job",
    metadata,
    *_named(),
    # Both null for a job that runs elsewhere. The task is null for a workflow as a whole.
    Column("workflow", Name),
    Column("task", Name),
    # The last run that told all that the job does, or "" for a job event.
    Column("settled_by", Uuid),
    Column("settled_at", Double),
    # When that run's cohort began. Edges that were last seen before then are past.
    Column("since", Double, nullable=False),
    Column("facets", LargeBinary, nullable=False),
    Index("lineage_job_by_name", "space", "initial"),
    Index("lineage_job_by_workflow", "workflow"),
)

dataset = Table(
    "lineage_dataset",
    metadata,
    *_named(),
    # It had an event of its own, so it is kept though no job touches it.
    Column("announced", Boolean, nullable=False),
    Column("facets", LargeBinary, nullable=False),
    Index("lineage_dataset_by_name", "space", "initial"),
)

run = Table(
    "lineage_run",
    metadata,
    Column("id", Uuid, primary_key=True),
    # Part of the key, so that a run of one job can never change another's.
    Column("job", BigInteger, primary_key=True),
    # Shared by the mapped copies of a task. Null for a run that stands alone.
    Column("cohort", BigInteger),
    Column("state", Word, nullable=False),
    Column("state_at", Double, nullable=False),
    Column("first_at", Double, nullable=False),
    Column("last_at", Double, nullable=False),
    Column("completed_at", Double),
    Column("has_datasets", Boolean, nullable=False),
    # For one of ours: the id of the workflow's run, and which attempt in it.
    Column("workflow_run", Uuid),
    Column("idx", Integer),
    Column("attempt", Integer),
    Index("lineage_run_by_job", "job", "first_at"),
    Index("lineage_run_by_cohort", "job", "cohort", "first_at"),
    sqlite_with_rowid=False,
)

edge = Table(
    "lineage_edge",
    metadata,
    Column("job", BigInteger, primary_key=True),
    Column("writes", Boolean, primary_key=True),
    Column("dataset", BigInteger, primary_key=True),
    Column("last_at", Double, nullable=False),
    # When it was last seen with each origin, and by way of each task.
    Column("origins", LargeBinary, nullable=False),
    Column("via", LargeBinary, nullable=False),
    Index("lineage_edge_by_dataset", "dataset", "writes"),
    sqlite_with_rowid=False,
)

column_edge = Table(
    "lineage_column_edge",
    metadata,
    Column("target", BigInteger, primary_key=True),
    Column("source", BigInteger, primary_key=True),
    Column("job", BigInteger, primary_key=True),
    Column("target_dataset", BigInteger, nullable=False),
    Column("target_field", Text, nullable=False),
    Column("source_dataset", BigInteger, nullable=False),
    Column("source_field", Text, nullable=False),
    Column("last_at", Double, nullable=False),
    Column("transformations", LargeBinary, nullable=False),
    Index("lineage_column_edge_by_source", "source"),
    Index("lineage_column_edge_by_source_dataset", "source_dataset"),
    Index("lineage_column_edge_by_target_dataset", "target_dataset"),
    sqlite_with_rowid=False,
)

# What one run read or wrote. A write that took effect is a version of the dataset.
touch = Table(
    "lineage_touch",
    metadata,
    Column("run", Uuid, primary_key=True),
    Column("job", BigInteger, primary_key=True),
    Column("writes", Boolean, primary_key=True),
    Column("dataset", BigInteger, primary_key=True),
    Column("written_at", Double),
    Column("row_count", BigInteger),
    Column("byte_count", BigInteger),
    Index("lineage_touch_by_dataset", "dataset", "written_at"),
    sqlite_with_rowid=False,
)

schema = Table(
    "lineage_schema",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),
    Column("fields", LargeBinary, nullable=False),
)

# Each time that a dataset was seen with a schema. One that comes late may fall between any two others.
sighting = Table(
    "lineage_sighting",
    metadata,
    Column("dataset", BigInteger, primary_key=True),
    Column("writes", Boolean, primary_key=True),
    Column("at", Double, primary_key=True),
    # Here and in an event, 0 for a dataset's own event.
    Column("job", BigInteger, primary_key=True),
    Column("schema_id", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

event = Table(
    "lineage_event",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("digest", BigInteger, nullable=False),
    Column("type", Word, nullable=False),
    Column("job", BigInteger, nullable=False),
    Column("run", Uuid),
    Column("dataset", BigInteger),
    Column("body", LargeBinary, nullable=False),
    Index("lineage_event_by_time", "at", "digest", unique=True),
    Index("lineage_event_by_job", "job", "at"),
)
