"""The schema, by area. Each change here needs a migration, and a new ``schema.HEAD``."""

from cauce.store.tables.access import account, audit, role, session, sign_in_link, token
from cauce.store.tables.assets import (
    asset,
    asset_definitions,
    asset_event,
    asset_partition,
    asset_record,
    automation,
    dynamic_partition,
)
from cauce.store.tables.catalog import file, run_key, starter, version, workflow
from cauce.store.tables.columns import metadata
from cauce.store.tables.coordination import chunk, fact, job, lease, notice, report, worker
from cauce.store.tables.execution import attempt, backfill, carried, event, memo, miss, run, task, value
from cauce.store.tables.owed import alert, call, deadline, delivery, outbox, remains
from cauce.store.tables.resources import connection, pool, variable

__all__ = [
    "account",
    "alert",
    "asset",
    "asset_definitions",
    "asset_event",
    "asset_partition",
    "asset_record",
    "attempt",
    "audit",
    "automation",
    "backfill",
    "call",
    "carried",
    "chunk",
    "connection",
    "deadline",
    "delivery",
    "dynamic_partition",
    "event",
    "fact",
    "file",
    "job",
    "lease",
    "memo",
    "metadata",
    "miss",
    "notice",
    "outbox",
    "pool",
    "remains",
    "report",
    "role",
    "run",
    "run_key",
    "session",
    "sign_in_link",
    "starter",
    "task",
    "token",
    "value",
    "variable",
    "version",
    "worker",
    "workflow",
]
