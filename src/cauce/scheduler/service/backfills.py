"""Runs a schedule's past intervals, a few at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice, takewhile
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Connection, select

from cauce.engine.starting import ticks_from
from cauce.engine.ticks import Tick
from cauce.model.problems import Conflict, Refusal
from cauce.model.runs import RunInfo
from cauce.model.starters import Schedule
from cauce.model.states import ACTIVE, UNSUCCESSFUL, State
from cauce.scheduler import edits, launch, subsets
from cauce.scheduler.assets import materializing
from cauce.scheduler.graphs import graph_of
from cauce.store import tables
from cauce.store.catalog import workflows
from cauce.store.coordination import notices
from cauce.store.execution import backfills, runs
from cauce.store.execution.backfills import Backfill, Plan, Rerun
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import RunWriter
from cauce.store.sealing import Sealer

_MOST_RUNS = 20_000
_INTERVALS_PER_TURN = 100
_DATED = ("scheduled", "backfill")

Action = Literal["new", "rerun", "keep"]


@dataclass(frozen=True)
class Request:
    workflow: str
    start: datetime
    end: datetime
    """The first and the last logical date, both included."""
    tasks: Sequence[str] | None = None
    """Ids or groups. In a new run, the other tasks end ``removed``."""
    upstream: bool = False
    """Also run all that those tasks follow."""
    max_active_runs: int = 10
    rerun: Rerun = "none"
    """Which of the runs that exist already are run again."""
    backwards: bool = False
    config: dict[str, Any] = field(default_factory=dict)


def preview(connection: Connection, request: Request, now: float) -> list[tuple[Tick, Action]]:
    """Say what a backfill would do with each interval."""
    plan = _plan(connection, request, now)
    return list(
        zip(map(Tick._make, plan.intervals), _actions(connection, request.workflow, plan), strict=True)
    )


def create(connection: Connection, sealer: Sealer, request: Request, now: float) -> Backfill:
    plan = _plan(connection, request, now)
    notices.post(connection, notices.SCHEDULER, "workflow", request.workflow)
    return backfills.add(connection, sealer, request.workflow, plan, request.config, now)


def switch(
    connection: Connection, id: int, state: Literal["running", "paused", "cancelled"], now: float
) -> None:
    """Its runs that have begun go on. Cancelling also cancels those that are queued."""
    backfill = backfills.find(connection, id)
    if backfill.ended_at is not None:
        raise Conflict(f"Backfill {id} is already over: {backfill.state}.")
    backfills.update(connection, id, state=state, ended_at=now if state == "cancelled" else None)
    if state == "cancelled":
        for stored in runs.search(
            connection, tables.run.c.backfill == id, tables.run.c.state == State.QUEUED
        ):
            edits.cancel(connection, stored, now, "Its backfill was cancelled")
    for workflow in backfill.workflows:
        notices.post(connection, notices.SCHEDULER, "workflow", workflow)
    if backfill.plan.assets:
        notices.post(connection, notices.SCHEDULER, "assets")


def feed(
    connection: Connection, sealer: Sealer, backfill: Backfill, version: str, active: int, now: float
) -> bool:
    """Queue runs up to its limit. Return True if it has more to do at once."""
    if backfill.plan.assets:
        return materializing.feed(connection, sealer, backfill, now)
    plan, made = backfill.plan, backfill.made
    for tick in map(Tick._make, plan.intervals[made : made + _INTERVALS_PER_TURN]):
        if active >= plan.max_active_runs:
            break
        active += _run(connection, sealer, backfill, tick, version, now)
        made += 1
    if made == len(plan.intervals) and not active:
        backfills.update(connection, backfill.id, made=made, state="ended", ended_at=now)
    elif made > backfill.made:
        backfills.update(connection, backfill.id, made=made)
    return made < len(plan.intervals) and active < plan.max_active_runs


def run_for(connection: Connection, workflow: str, tick: Tick) -> StoredRun | None:
    """Return the run that a schedule or a backfill has made for an interval."""
    run = tables.run
    same = (run.c.workflow == workflow, run.c.logical_date == tick.start)
    return next(iter(runs.search(connection, *same, run.c.trigger.in_(_DATED), limit=1)), None)


def _plan(connection: Connection, request: Request, now: float) -> Plan:
    workflow = workflows.find(connection, request.workflow)
    graph = graph_of(connection, workflow.version)
    schedule = next((one.spec for one in workflow.starters if isinstance(one.spec, Schedule)), None)
    if schedule is None or schedule.kind not in ("cron", "delta") or schedule.evaluated:
        raise Refusal(f"{workflow.id!r} has no schedule with dates to fill. Trigger it with a logical date.")
    if request.start > request.end:
        raise Refusal("The backfill's start is after its end.")
    if request.max_active_runs < 1:
        raise Refusal("A backfill's max_active_runs must be 1 or more.")
    if request.backwards and any(node.depends_on_past for node in graph.spec.nodes):
        raise Refusal(f"{workflow.id!r} has tasks that depend on the past, so it cannot be run backwards.")
    due = takewhile(
        lambda tick: tick.start <= request.end and tick.end.timestamp() <= now,
        ticks_from(schedule, request.start),
    )
    ticks = list(islice(due, _MOST_RUNS + 1))
    if len(ticks) > _MOST_RUNS:
        raise Refusal(f"That is more than {_MOST_RUNS:,} runs. Split the range into several backfills.")
    if not ticks:
        since = f" Its schedule starts on {schedule.start.isoformat()}." if schedule.start else ""
        raise Refusal(f"{workflow.id!r} has no whole interval that starts in that range.{since}")
    ordered = tuple(reversed(ticks) if request.backwards else ticks)
    nodes = subsets.choose(graph, request.tasks, request.upstream)
    plan = Plan(ordered, nodes, request.max_active_runs, request.rerun)
    # A run that exists has its tasks' inputs already.
    if nodes is not None and "new" in _actions(connection, workflow.id, plan):
        subsets.refuse_unfed(graph, nodes)
    return plan


def _actions(connection: Connection, workflow: str, plan: Plan) -> Iterator[Action]:
    """Foresee what ``_run`` will do, without reading thousands of runs one by one."""
    run, task = tables.run.c, tables.task.c
    dates = [start for start, _ in plan.intervals]
    ours = (
        run.workflow == workflow,
        run.logical_date.between(min(dates), max(dates)),
        run.trigger.in_(_DATED),
    )
    query = select(run.logical_date, run.serial, run.state).where(*ours).order_by(run.serial)
    made = {date: (serial, State(state)) for date, serial, state in connection.execute(query)}
    chosen = set(plan.nodes or graph_of(connection, workflows.find(connection, workflow).version).links)
    again = task.state == State.REMOVED
    if plan.rerun == "failed":
        again |= task.state.in_(UNSUCCESSFUL) & (run.state != State.SUCCESS)
    owed = select(task.run, task.node).where(task.run == run.serial, *ours, again)
    owing = {serial for serial, node in connection.execute(owed) if node in chosen}
    for tick in map(Tick._make, plan.intervals):
        serial, state = made.get(tick.start, (None, None))
        if state is None:
            yield "new"
        elif state in ACTIVE:
            yield "keep"
        elif plan.rerun == "completed" or serial in owing:
            yield "rerun"
        elif plan.rerun == "failed" and state is not State.SUCCESS:
            stored = run_for(connection, workflow, tick)
            yield "rerun" if stored and _edit(connection, stored, plan) else "keep"
        else:
            yield "keep"


def _run(
    connection: Connection, sealer: Sealer, backfill: Backfill, tick: Tick, version: str, now: float
) -> bool:
    config, plan = backfill.config(sealer), backfill.plan
    if stored := run_for(connection, backfill.workflow, tick):
        if (edit := _edit(connection, stored, plan)) is None:
            return False
        edit.commit(now)
        writer = RunWriter(stored.serial, stored.generation, 0)
        if config:
            writer.configure(connection, sealer, config)
    else:
        name = f"backfill__{tick.start.isoformat()}"
        info = RunInfo(str(uuid4()), backfill.workflow, name, tick.start, *tick, now, "backfill", config)
        writer = launch.queue(connection, sealer, info, version)
        subsets.leave_out(connection, writer, graph_of(connection, version), plan.nodes)
    writer.join_backfill(connection, backfill.id)
    return True


def _edit(connection: Connection, stored: StoredRun, plan: Plan) -> edits.Edit | None:
    """Return the clearing that an existing run needs. What an earlier backfill left out is always run."""
    if stored.record.state in ACTIVE:
        return None
    edit = edits.Edit(connection, stored)
    failed = (
        edit.unfinished() if plan.rerun == "failed" and stored.record.state is not State.SUCCESS else set()
    )
    keys = {
        (task.node, task.index)
        for task in edit.tasks()
        if plan.nodes is None or task.node in plan.nodes
        if plan.rerun == "completed" or task.state is State.REMOVED or (task.node, task.index) in failed
    }
    edit.clear(keys, downstream=plan.nodes is None)
    return edit if keys else None
