"""Where another scheduler left each workflow. That may be known before the workflow's file is."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.model.data import Data
from cauce.model.runs import RunInfo
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import AnyStarter, Schedule
from cauce.store import tables
from cauce.store.coordination import facts
from cauce.store.execution import runs
from cauce.store.queries import digest

TAG = "imported from"
"""Of each run that was made elsewhere."""


class Handover(Data, frozen=True):
    paused: bool | None = None
    last_tick: datetime | None = None

    def aligned(self, spec: WorkflowSpec) -> WorkflowSpec:
        return replace(spec, starters=tuple(map(self.align, spec.starters))) if self.last_tick else spec

    def align(self, one: AnyStarter) -> AnyStarter:
        """Have a fixed step go on from the last tick. Counted from elsewhere, it would overlap that one."""
        if not (self.last_tick and isinstance(one, Schedule) and one.kind == "delta") or one.months:
            return one
        start = (one.start or datetime.fromtimestamp(0, UTC)).astimezone(UTC)
        shift = (self.last_tick - start) % timedelta(seconds=one.seconds)
        return replace(one, start=start + shift) if shift and start < self.last_tick else one


def get(connection: Connection, workflow: str) -> Handover:
    return facts.get_named(connection, _name(workflow), Handover) or Handover()


def put(connection: Connection, workflow: str, handover: Handover) -> None:
    facts.put_named(connection, _name(workflow), handover)


def is_imported(info: RunInfo) -> bool:
    return TAG in info.tags


def has_run(connection: Connection, workflow: str, logical_date: datetime) -> bool:
    """There, a date had one run, however it was started."""
    run = tables.run.c
    found = runs.search(connection, run.workflow == workflow, run.logical_date == logical_date, runs.SERVED)
    return any(is_imported(one.record.info) for one in found)


def _name(workflow: str) -> str:
    return f"handover {digest(workflow)}"
