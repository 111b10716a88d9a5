"""Makes the runs of a plan: one at once, or several through a backfill."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from uuid import NAMESPACE_OID, uuid4, uuid5

from sqlalchemy import Connection, select

from cauce.engine.assets.course import Course
from cauce.engine.assets.ledger import Ledger
from cauce.engine.assets.planning import plan_assets
from cauce.engine.assets.wishes import Wish, wanted
from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_plans import AssetPlan
from cauce.model.asset_selections import target_of
from cauce.model.partition_keys import window_of
from cauce.model.partitions import KeyRange, Partitions
from cauce.model.problems import Refusal
from cauce.model.runs import RunInfo
from cauce.model.selection_text import parse_selection
from cauce.model.states import ACTIVE, State
from cauce.model.targets import CheckKey, Target
from cauce.scheduler import launch
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.scheduler.graphs import graph_of
from cauce.store import tables
from cauce.store.catalog import workflows
from cauce.store.coordination import notices
from cauce.store.execution import backfills
from cauce.store.execution.backfills import Backfill, Plan
from cauce.store.sealing import Sealer

Trigger = Literal["manual", "backfill", "asset"]
_RUNS_PER_TURN = 100


def selected(graph: AssetGraph, keys: Collection[str], selection: str | None) -> list[str]:
    """Return the assets that are named, and those of a selection that something here makes."""
    chosen = target_of(parse_selection(selection), graph).assets if selection is not None else ()
    if not (keys or chosen):
        subject = (
            "No asset is named" if selection is None else f"{selection!r} selects nothing to materialize"
        )
        raise Refusal(f"{subject}. `cauce assets list` shows the assets.")
    return list(dict.fromkeys([*keys, *(chosen or ())]))


def planned(wish: Wish, ledger: Ledger, runnable: AssetGraph, *, only_checks: bool = False) -> AssetPlan:
    found = wanted(wish, ledger, runnable)
    if not only_checks:
        return plan_assets(found, ledger)
    checks = {CheckKey(key, one.name): keys for key, keys in found.items() for one in runnable[key].checks}
    if found and not (plan := plan_assets({}, ledger, checks)).batches:
        raise Refusal("None of these assets has a check that can run without it.")
    return plan if found else AssetPlan()


@dataclass(frozen=True)
class PlannedRun:
    id: str
    workflow: str
    target: Target
    trigger: Trigger
    config: dict[str, Any]

    def info(self, ledger: Ledger, partitions: Partitions | None = None) -> RunInfo:
        """A run of time partitions has their window as its interval. ``partitions`` are those of a job."""
        now, choice = ledger.present.now, self.target.partition
        prefix = "asset_triggered" if self.trigger == "asset" else self.trigger
        name, start, end = f"{prefix}__{now.isoformat()}", now, now
        if choice is not None:
            first, last = (choice.first, choice.last) if isinstance(choice, KeyRange) else (choice, choice)
            if (label := first if first == last else f"{first}...{last}").isprintable():
                name = f"{prefix}__{label}"[:200]
            specs = map(ledger.graph.assets.get, self.target.assets or ())
            with suppress(Refusal):
                if own := next((one.partitions for one in specs if one and one.partitions), partitions):
                    start, end = window_of(own, first).start, window_of(own, last).end
        times = start, start, end, now.timestamp()
        return RunInfo(self.id, self.workflow, name, *times, self.trigger, self.config, target=self.target)


def submit(
    connection: Connection,
    sealer: Sealer,
    ledger: Ledger,
    plan: AssetPlan,
    config: dict[str, Any],
    max_active_runs: int,
) -> str | Backfill | None:
    """Return the id of the only run, or the backfill, or None if there is nothing to do."""
    if len(plan.batches) > 1:
        return begin(connection, sealer, ledger, plan, config, max_active_runs)
    if plan.batches:
        queue(connection, sealer, ledger, PlannedRun(id := str(uuid4()), *plan.run(0), "manual", config))
        return id
    return None


def begin(
    connection: Connection,
    sealer: Sealer,
    ledger: Ledger,
    plan: AssetPlan,
    config: dict[str, Any],
    max_active_runs: int,
) -> Backfill:
    """The backfill belongs to the workflow of its first run."""
    workflow, now = plan.workflows[0], ledger.present.now.timestamp()
    notices.post(connection, notices.SCHEDULER, "workflow", workflow)
    made = backfills.add(
        connection, sealer, workflow, Plan((), None, max_active_runs, "none", plan), config, now
    )
    backfills.update(connection, made.id, progress=bytes(Course(plan, now).progress))
    return backfills.find(connection, made.id)


def queue(
    connection: Connection, sealer: Sealer, ledger: Ledger, run: PlannedRun, backfill: int | None = None
) -> None:
    version = workflows.find(connection, run.workflow).version
    info = run.info(ledger, graph_of(connection, version).spec.partitions)
    writer = launch.queue(connection, sealer, info, version)
    if backfill is not None:
        writer.join_backfill(connection, backfill)
    notices.post(connection, notices.SCHEDULER, "workflow", run.workflow)


def feed(connection: Connection, sealer: Sealer, backfill: Backfill, now: float) -> bool:
    """Queue the runs that can start, up to its limit. Return True if it has more to do at once."""
    assert backfill.plan.assets is not None
    course, run = Course(backfill.plan.assets, backfill.created_at, backfill.progress), tables.run.c
    ids = {_run_id(backfill, index): index for index in course.started()}
    for id, state in (
        connection.execute(select(run.id, run.state).where(run.id.in_(ids))).all() if ids else ()
    ):
        if state not in ACTIVE:
            course.end(ids[id], succeeded=state == State.SUCCESS)
    room, ledger = backfill.plan.max_active_runs - len(course.started()), StoredLedger(connection, now)
    for index, workflow, target in course.start(ledger, min(room, _RUNS_PER_TURN)):
        due = PlannedRun(_run_id(backfill, index), workflow, target, "backfill", backfill.config(sealer))
        queue(connection, sealer, ledger, due, backfill.id)
    if bytes(course.progress) != backfill.progress:
        ending = {"state": "ended", "ended_at": now} if course.is_over else {}
        backfills.update(
            connection, backfill.id, made=course.reached, progress=bytes(course.progress), **ending
        )
        notices.post(connection, notices.SCHEDULER, "assets")
    has_room = len(course.started()) < backfill.plan.max_active_runs
    return has_room and course.reached > backfill.made and not course.is_over


def _run_id(backfill: Backfill, index: int) -> str:
    """So that no list of its runs has to be kept."""
    return str(uuid5(NAMESPACE_OID, f"{backfill.id} {backfill.created_at} {index}"))
