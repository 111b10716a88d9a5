"""What should have happened by now and has not, and why."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Literal

from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from cauce.model.states import State
from cauce.scheduler.service import forecast, pausing
from cauce.scheduler.why import Why
from cauce.server.objects.common import Page, Time, iso
from cauce.server.security.callers import Identity
from cauce.store import tables
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow
from cauce.store.execution import runs
from cauce.store.owed import deadlines

_TICK_PATIENCE = 60.0
_QUEUE_PATIENCE = 300.0

Kind = Literal["error", "deadline", "queue", "catch_up", "tick"]


class Late(TypedDict):
    """`since` is when it was due, when it was queued, or when its schedule or sensor last failed."""

    kind: Kind
    workflow: str
    run_id: str | None
    task: str | None
    since: Time | None
    reason: str


class Lateness:
    def __init__(self, connection: Connection, caller: Identity, now: float) -> None:
        self._connection, self._now = connection, now
        self._seen = caller.sees(tables.run.c.workflow)
        self._why = Why(connection, now)

    def page(self, workflows: Sequence[StoredWorkflow], limit: int) -> Page[Late]:
        """All of it is counted. Reasons cost queries, and are found only for what is shown."""
        failing = [one for each in workflows for one in each.starters if one.error and not one.paused]
        missed, missed_count = deadlines.missed(self._connection, self._now, self._seen, limit)
        stuck = self._stuck()
        # A run in the queue holds back the next tick, and has the same reason.
        overdue = sorted(
            self._overdue([one for one in workflows if one.id not in stuck]), key=lambda one: one[0]
        )
        items = chain(
            (
                _late("error", one.workflow, one.evaluated_at, f"{one.spec.name}: {one.error}")
                for one in failing
            ),
            (_late("deadline", one.workflow, one.due_at, one.message, one.id, one.node) for one in missed),
            (self._queued(*one) for one in stuck.values()),
            (self._tick(*one) for one in overdue),
        )
        total = len(failing) + missed_count + len(stuck) + len(overdue)
        return {"items": list(islice(items, limit)), "total": total}

    def _stuck(self) -> dict[str, tuple[int, int]]:
        """Return each workflow's first run that has long been queued, and how many have. A backfill's may."""
        run = tables.run.c
        query = select(run.workflow, func.min(run.serial), func.count()).group_by(run.workflow)
        query = query.where(run.state == State.QUEUED, run.started_at < self._now - _QUEUE_PATIENCE)
        query = query.where(run.backfill.is_(None), runs.SERVED, self._seen).order_by(func.min(run.serial))
        return {id: (serial, count) for id, serial, count in self._connection.execute(query)}

    def _overdue(
        self, workflows: Sequence[StoredWorkflow]
    ) -> Iterator[tuple[float, StoredWorkflow, StoredStarter]]:
        limit = self._now - _TICK_PATIENCE
        for workflow in workflows:
            for starter in (one for one in workflow.starters if not one.error):
                tick = forecast.next_tick(starter, self._now)
                if tick is None or (due_at := tick.end.timestamp()) > limit:
                    continue
                # One that has just been switched on has had no time to make its run.
                if starter.since < limit or pausing.needs_confirmation(starter, self._now):
                    yield due_at, workflow, starter

    def _queued(self, serial: int, count: int) -> Late:
        [stored] = runs.search(self._connection, tables.run.c.serial == serial)
        info, reason = stored.record.info, self._why.run(stored)
        assert reason is not None
        behind = f" Behind it, {count - 1:,} more." if count > 1 else ""
        return _late("queue", info.workflow, info.started_at, reason.message + behind, info.id)

    def _tick(self, due_at: float, workflow: StoredWorkflow, starter: StoredStarter) -> Late:
        if pausing.needs_confirmation(starter, self._now):
            # ``Why`` would count the runs, which is slow.
            return _late(
                "catch_up", workflow.id, due_at, "It waits to be told whether to make its past runs."
            )
        return _late(
            "tick", workflow.id, due_at, (self._why.server or self._why.starter(workflow, starter)).message
        )


def _late(
    kind: Kind,
    workflow: str,
    since: float | None,
    reason: str,
    run: str | None = None,
    task: str | None = None,
) -> Late:
    return {
        "kind": kind,
        "workflow": workflow,
        "run_id": run,
        "task": task,
        "since": iso(since),
        "reason": reason,
    }
