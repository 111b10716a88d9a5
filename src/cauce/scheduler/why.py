"""Names the one thing that holds a task, a run or a workflow. It needs only a read of the store."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import ColumnElement, Connection

from cauce.engine.claims import (
    HERE,
    Claim,
    Limit,
    Pools,
    claims_of,
    configured,
    kept_while_deferred,
    remote_queue,
)
from cauce.engine.run import Run
from cauce.engine.starting import lacking
from cauce.model.runs import TaskRecord
from cauce.model.starters import Automated, Condition, OnAssets, Schedule, Sensor, assets_of
from cauce.model.states import ACTIVE, State
from cauce.model.times import to_the_second
from cauce.scheduler import past
from cauce.scheduler.graphs import graph_of, graph_of_run
from cauce.scheduler.service import pausing
from cauce.scheduler.service.due_work import AUTOMATIC, sensor_due_at
from cauce.store import tables
from cauce.store.assets import updates
from cauce.store.catalog import workflows
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow
from cauce.store.coordination import facts, owners, workers
from cauce.store.coordination.facts import Capacity
from cauce.store.database import Database
from cauce.store.execution import backfills, history, runs
from cauce.store.execution.runs import StoredRun
from cauce.store.resources import pools


@dataclass(frozen=True)
class Reason:
    kind: str
    """One word for programs, such as ``pool``, ``upstream`` or ``paused``."""
    message: str
    until: float | None = None
    """When it will be over, if that is known."""


_NO_SERVER = Reason("no_server", "No server is running on this home. Start `cauce serve`.")
_DRAINING = Reason("draining", "The server is shutting down, and starts nothing more.")
_STARTING = Reason("starting", "Nothing holds it: it is about to start.")


class Why:
    def __init__(self, connection: Connection, now: float) -> None:
        self._connection, self._now = connection, now
        self._database = Database.behind(connection)

    def workflow(self, id: str) -> Reason:
        """Say why its next run has not been made. Of several starters, the one that is due first speaks."""
        workflow = workflows.get(self._connection, id) or workflows.find(self._connection, id)
        if not workflow.present:
            return Reason("absent", f"It is no longer in the server's folder. It was in {workflow.file}.")
        if not workflow.starters:
            return Reason("no_schedule", f"It has no schedule. `cauce dags trigger {id}` runs it.")
        if workflow.paused:
            return Reason("paused", f"It is paused. `cauce dags unpause {id}` switches it on.")
        reasons = [self.starter(workflow, one) for one in workflow.starters if not one.paused]
        return self.server or min(reasons, key=lambda one: (one.kind != "error", one.until or float("inf")))

    def starter(self, workflow: StoredWorkflow, starter: StoredStarter) -> Reason:
        name = starter.spec.name
        if starter.paused:
            return Reason("paused", f"{name} is paused.")
        if starter.error:
            return Reason("error", f"{name} failed when it was last asked for runs: {starter.error}")
        skipped = f" Last time it made no run: {starter.skipped}" if starter.skipped else ""
        match starter.spec:
            case Schedule() as schedule:
                return self._schedule(workflow, starter, schedule, skipped)
            case Sensor() as sensor:
                at = max(sensor_due_at(starter, sensor), self._now)
                return Reason("sensor", f"The sensor {name} looks again at {to_the_second(at)}.{skipped}", at)
            case Automated():
                return Reason("automation", "It waits for an asset's automation condition to hold.")
            case OnAssets(condition=condition):
                updated = updates.updated(self._connection, assets_of(condition), starter.last_event)
                if (left := lacking(condition, updated)) is not None:
                    return Reason("assets", f"It waits for an update to {_words(left)}.")
                return self._behind_queued(workflow, "asset")

    def run(self, stored: StoredRun) -> Reason | None:
        """Say what holds a run as a whole, if anything does."""
        info = stored.record.info
        if stored.record.state not in ACTIVE or stored.owner:
            return None
        if self.server or stored.record.state is State.RUNNING:
            return self.server
        workflow = workflows.get(self._connection, info.workflow)
        if workflow and workflow.paused and info.trigger in AUTOMATIC and stored.generation == 1:
            fix = f"`cauce dags unpause {info.workflow}` lets it."
            return Reason("paused", f"{info.workflow} was paused before this run could start. {fix}")
        if stored.backfill and backfills.find(self._connection, stored.backfill).state == "paused":
            return Reason("backfill_paused", f"Its backfill, {stored.backfill}, is paused.")
        limit = graph_of(self._connection, (workflow or stored).version).spec.max_active_runs
        limit = limit or self._capacity.max_active_runs
        running = [one for one in self._running if one.record.info.workflow == info.workflow]
        if len(running) < limit:
            return _STARTING
        oldest = f" The oldest is {running[0].record.info.id}." if running else ""
        return Reason(
            "max_active_runs", f"{info.workflow} has reached its max_active_runs of {limit}.{oldest}"
        )

    def tasks(self, stored: StoredRun, names: Collection[str] = ()) -> list[tuple[TaskRecord, Reason]]:
        """Return each task that is waiting or queued, with what holds it. ``names`` are ids or labels."""
        run = Run(
            stored.unsealed(self._database.sealer),
            graph_of_run(self._connection, stored),
            history.around(self._connection, stored.serial, names)
            if names
            else runs.tasks(self._connection, stored.serial),
        )
        offered = {job.attempt: job.queue for job in workers.unclaimed(self._connection)}
        waiting = [
            task
            for task in run.progress.tasks()
            if task.state in (State.WAITING, State.QUEUED) or (offered and run.attempt_id(task) in offered)
        ]
        if names:
            waiting = [task for task in waiting if task.node in names or task.label in names]
        if whole := self.run(stored):
            return [(task, whole) for task in waiting]
        allowed = {(task.node, task.index) for task, verdict in run.progress.verdicts(run.changes)}
        # Copies of one node mostly wait for the same thing.
        shared: dict[tuple[str, State, bool], Reason] = {}
        found = []
        for task in waiting:
            links, is_allowed = run.progress.graph.links[task.node], (task.node, task.index) in allowed
            key = task.node, task.state, is_allowed
            if task.is_asleep:
                reason = _asleep(task)
            elif task.state is State.RUNNING:
                queue = offered[run.attempt_id(task)]
                reason = self._no_worker(queue) or Reason(
                    "offered",
                    f"It is offered to the workers of the queue {queue}, and none has taken it yet.",
                )
            elif (
                task.state is State.WAITING
                and not is_allowed
                and (links.inside_upstreams or links.inside_holds)
            ):
                reason = self._task(stored, run, task, is_allowed)
            elif (known := shared.get(key)) is None:
                reason = shared[key] = self._task(stored, run, task, is_allowed)
            else:
                reason = known
            found.append((task, reason))
        return found

    def _task(self, stored: StoredRun, run: Run, task: TaskRecord, is_allowed: bool) -> Reason:
        if task.state is State.QUEUED:
            return self._limit(stored, run, task)
        if not is_allowed and (name := run.progress.awaited(task)):
            return Reason("upstream", f"It waits for {name} to end.")
        before = (
            past.run_before(self._connection, run.record.info) if run.node(task).depends_on_past else None
        )
        if before and (other := past.obstacle(self._connection, before, run.progress.graph, task.node)):
            kind = "depends_on_past" if other.node == task.node else "wait_for_downstream"
            where = f"the run before ({before.record.info.id})"
            fix = "" if other.state in ACTIVE else " Clear that task, or mark it as a success."
            return Reason(
                kind,
                f"With {kind}, it waits for {other.label} in {where}, whose state is {other.state}.{fix}",
            )
        return _STARTING

    def _limit(self, stored: StoredRun, run: Run, task: TaskRecord) -> Reason:
        outside = stored.owner is not None
        used, running = self._count([stored], None) if outside else self._in_use
        pools, local = (None, None) if outside else (self._pools, self._capacity.local_queues)
        if (queue := remote_queue(run.node(task), local)) and (absent := self._no_worker(queue)):
            return absent
        size = self._queue_slots[queue] if queue else self._capacity.slots
        claims = [
            claim._replace(capacity=size) if claim.limit.kind == "queue" else claim
            for claim in claims_of(run.id, run.spec, run.node(task), pools, local)
        ]
        # What cannot pass by itself comes first.
        for claim in sorted(claims, key=lambda claim: claim.limit.kind not in ("no pool", "small pool")):
            if used[claim.limit] + claim.places > claim.capacity:
                return _full(claim, used[claim.limit])
        if outside or (local is None and running >= self._capacity.slots):
            return Reason("slots", f"All {running} slots are in use.")
        if pool := next((claim.limit.holder for claim in claims if claim.limit.kind == "pool"), None):
            return Reason(
                "pool", f"The free slots of the pool {pool} are kept for a larger task ahead of it."
            )
        return _STARTING

    def _no_worker(self, queue: str) -> Reason | None:
        fix = f"Start one with `cauce worker --queues {queue}`."
        return (
            None
            if self._queue_slots[queue]
            else Reason("no_worker", f"No worker takes the queue {queue}. {fix}")
        )

    def _schedule(
        self, workflow: StoredWorkflow, starter: StoredStarter, schedule: Schedule, skipped: str
    ) -> Reason:
        if backlog := pausing.unconfirmed(workflow, self._now):
            return Reason(
                "catch_up",
                f"Catching up would make {backlog}, and the file does not say catchup=True. "
                f"Answer with `cauce dags unpause {workflow.id} --catch-up`, or `--no-catch-up`.",
            )
        if (tick := next(pausing.ticks_of(starter, self._now), None)) is None:
            over = f"ended on {schedule.end.isoformat()}" if schedule.end else "has no more ticks"
            return Reason("ended", f"Its schedule {over}.")
        if schedule.kind == "continuous" and (active := self._active(workflow)):
            return Reason("continuous", f"Its next run begins when {active[0].record.info.id} has ended.")
        if (at := tick.end.timestamp()) > self._now:
            return Reason("not_due", f"Its next run is due at {to_the_second(at)}.{skipped}", at)
        return self._behind_queued(workflow, "scheduled")

    def _behind_queued(self, workflow: StoredWorkflow, trigger: str) -> Reason:
        queued = self._active(workflow, tables.run.c.state == State.QUEUED, tables.run.c.trigger == trigger)
        return (self.run(queued[0]) if queued else None) or _STARTING

    def _active(self, workflow: StoredWorkflow, *conditions: ColumnElement[bool]) -> list[StoredRun]:
        return runs.active(self._connection, runs.SERVED, tables.run.c.workflow == workflow.id, *conditions)

    @cached_property
    def server(self) -> Reason | None:
        if not self._database.is_alive(owners.SERVER, self._connection):
            return _NO_SERVER
        return None if self._capacity.slots else _DRAINING

    @cached_property
    def _capacity(self) -> Capacity:
        return facts.get(self._connection, Capacity) or Capacity(1, 1)

    @cached_property
    def _queue_slots(self) -> Counter[str]:
        return workers.slots_by_queue(workers.listed(self._connection))

    @cached_property
    def _pools(self) -> Pools:
        return pools.by_name(self._connection)

    @cached_property
    def _running(self) -> list[StoredRun]:
        return runs.active(self._connection, runs.SERVED, tables.run.c.state == State.RUNNING)

    @cached_property
    def _in_use(self) -> tuple[Counter[Limit], int]:
        return self._count(self._running, self._pools)

    def _count(self, among: list[StoredRun], known: Pools) -> tuple[Counter[Limit], int]:
        used: Counter[Limit] = Counter()
        running, row = 0, tables.task.c
        for stored in among:
            graph = graph_of_run(self._connection, stored)
            spec = configured(graph.spec, stored.unsealed(self._database.sealer).info.config)
            for task in runs.tasks(
                self._connection, stored.serial, (row.state == State.RUNNING) | (row.round > 0)
            ):
                claims = claims_of(
                    stored.record.info.id,
                    spec,
                    graph.links[task.node].spec,
                    known,
                    self._capacity.local_queues,
                    begun=True,
                )
                if task.state is State.RUNNING:
                    running += 1
                else:
                    claims = kept_while_deferred(claims, known) if task.is_asleep and task.deferral else ()
                used.update({claim.limit: claim.places for claim in claims})
        return used, running


def _asleep(task: TaskRecord) -> Reason:
    at = task.due_at
    until = to_the_second(at or 0)
    if task.deferral:
        limit = f", or until {until}" if at else ""
        return Reason("deferred", f"It is deferred until its trigger fires{limit}.")
    if task.round:
        return Reason("rescheduled", f"It checks again at {until}.", at)
    return Reason("retry", f"Attempt {task.attempts} failed. The next starts at {until}.", at)


def _full(claim: Claim, used: int) -> Reason:
    (kind, holder, node), most = claim.limit, claim.capacity
    if claim.limit == HERE:
        return Reason("slots", f"All {most} of the server's own slots are in use.")
    make = f"`cauce pools set {holder} {claim.places}`"
    return {
        "no pool": Reason("no_pool", f"There is no pool {holder}. {make} makes one."),
        "small pool": Reason(
            "pool", f"It needs {claim.places} slots of the pool {holder}, which has {most}."
        ),
        "pool": Reason("pool", f"The pool {holder} is full: {used} of its {most} slots are in use."),
        "queue": Reason("workers", f"All {most} slots of the workers of the queue {holder} are in use."),
        "copies": Reason("max_active_copies", f"{node} has reached its limit of {most} at once in this run."),
        "task": Reason("max_active_copies", f"{node} has reached its limit of {most} at once across runs."),
        "run": Reason("max_active_tasks", f"The run has reached its max_active_tasks of {most}."),
        "workflow": Reason(
            "max_active_tasks", f"The runs of {holder} have reached its max_active_tasks of {most}."
        ),
    }[kind]


def _words(condition: Condition | str) -> str:
    if isinstance(condition, str):
        return condition
    parts = (part if isinstance(part, str) else f"({_words(part)})" for part in condition.parts)
    return (" and " if condition.how == "all" else " or ").join(parts)
