"""Does what one workflow is due: makes runs for its ticks, assets and backfills, and admits those that fit.

It remembers nothing. Each tick's run is written together with the starter's progress, so none is made twice.
"""

from collections import Counter
from datetime import UTC, datetime
from itertools import islice
from typing import Protocol
from uuid import uuid4

from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from cauce.engine.starting import lacking
from cauce.engine.ticks import Tick
from cauce.model.problems import Refusal
from cauce.model.runs import RunInfo, within_calendar
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import (
    WRITES_TO,
    AssetEvent,
    Automated,
    Occasion,
    OnAssets,
    Schedule,
    Sensor,
    assets_of,
)
from cauce.model.states import ACTIVE, State
from cauce.scheduler import launch
from cauce.scheduler.assets import automating
from cauce.scheduler.graphs import graph_of
from cauce.scheduler.service import backfills, pausing
from cauce.scheduler.service.faults import all_or_nothing
from cauce.store.assets import updates
from cauce.store.catalog import handover, workflows
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow
from cauce.store.execution import backfills as stored_backfills
from cauce.store.execution import runs
from cauce.store.execution.backfills import Backfill
from cauce.store.execution.runs import StoredRun
from cauce.store.sealing import Sealer
from cauce.store.tables import run

AUTOMATIC = ("scheduled", "asset")
"""A pause holds these in the queue. A sensor may belong to another workflow, and has a pause of its own."""
_SHORTEST_INTERVAL = 1.0
_TICKS_PER_TURN = 100
_RUNS_PER_TURN = 100
_AFTER_AN_ERROR = 60.0


class Host(Protocol):
    max_active_runs: int
    """For a workflow that sets no limit."""
    makes_runs: bool

    def admit(self, connection: Connection, stored: StoredRun, now: float) -> None: ...

    def send_back(self, connection: Connection, stored: StoredRun) -> bool:
        """Return a run to the queue if all that it does is wait for an earlier one."""

    def evaluate(self, connection: Connection, workflow: StoredWorkflow, occasion: Occasion) -> None:
        """Have a starter's own code run, unless it is running."""


def sensor_due_at(starter: StoredStarter, sensor: Sensor) -> float:
    if starter.evaluated_at is None:
        return 0
    usual = within_calendar(starter.evaluated_at + max(sensor.interval, _SHORTEST_INTERVAL))
    return min(usual, starter.last_tick.timestamp()) if starter.last_tick else usual


class DueWork:
    def __init__(self, connection: Connection, sealer: Sealer, host: Host, id: str, now: float) -> None:
        self.due_at: float | None = None
        """When to come again. A run's end or a notice also brings it back."""
        self.assets: list[str] = []
        """Those whose updates it waits for."""
        self.minds_assets = False
        """It must come again whenever anything happens to an asset."""
        self.failed: list[tuple[str, str]] = []
        """Starters and backfills that have just begun to fail, each with its error."""
        self._connection, self._sealer, self._host, self._id, self._now = connection, sealer, host, id, now
        self._own = (run.c.workflow == id, runs.SERVED)
        self._workflow = workflows.get(connection, id)
        self._backfills = stored_backfills.listed(connection, id, stored_backfills.OPEN)
        self._running = 0
        self._queued: Counter[str] = Counter()
        self._in_backfill: Counter[int] = Counter()
        groups = (run.c.state, run.c.trigger, run.c.backfill)
        counts = select(*groups, func.count()).where(*self._own, run.c.state.in_(ACTIVE)).group_by(*groups)
        for state, trigger, backfill, number in connection.execute(counts):
            self._in_backfill[backfill] += number
            if state == State.RUNNING:
                self._running += number
            else:
                self._queued["backfill" if backfill else trigger] += number

    def do(self) -> None:
        if (workflow := self._workflow) is not None and workflow.present and self._host.makes_runs:
            for starter in (one for one in workflow.starters if not one.paused):
                self._start(workflow, starter)
            for backfill in (one for one in self._backfills if one.state == "running"):
                self._feed(workflow, backfill)
        if self._queued.total() and self._admit():
            # The next tick may have been waiting for room in the queue.
            self._come_again(self._now)

    def _start(self, workflow: StoredWorkflow, starter: StoredStarter) -> None:
        spec, error = starter.spec, None
        try:
            with all_or_nothing(self._connection):
                match spec:
                    case Schedule():
                        self._tick(workflow, starter, spec)
                    case Sensor():
                        self._sense(workflow, starter, spec)
                    case OnAssets():
                        self._follow(workflow, starter, spec)
                    case Automated():
                        self._automate(starter)
        except Refusal as refusal:
            error = str(refusal)
            self._come_again(self._now + _AFTER_AN_ERROR)
            if starter.error is None:
                self.failed.append((spec.name, error))
        # The error of a starter's own code stands until that code has run again.
        is_evaluated = isinstance(spec, Sensor) or (not isinstance(spec, Automated) and spec.evaluated)
        if error != starter.error and (error or not is_evaluated):
            workflows.advance(self._connection, starter, error=error)

    def _automate(self, starter: StoredStarter) -> None:
        self.minds_assets = True
        if (due_at := automating.automate(self._connection, self._sealer, starter, self._now)) is not None:
            self._come_again(due_at)

    def _feed(self, workflow: StoredWorkflow, backfill: Backfill) -> None:
        connection, active = self._connection, self._in_backfill[backfill.id]
        self._queued["backfill"] += 1
        self.minds_assets |= backfill.plan.assets is not None
        try:
            with all_or_nothing(connection):
                if backfills.feed(connection, self._sealer, backfill, workflow.version, active, self._now):
                    self._come_again(self._now)
        except Refusal as refusal:
            backfills.switch(connection, backfill.id, "paused", self._now)
            self.failed.append((f"Backfill {backfill.id}", f"{refusal} It is now paused."))

    def _tick(self, workflow: StoredWorkflow, starter: StoredStarter, schedule: Schedule) -> None:
        if pausing.needs_confirmation(starter, self._now):
            return None
        if schedule.kind == "continuous" and (self._running or self._queued.total()):
            return None
        now = datetime.fromtimestamp(self._now, UTC)
        for number, tick in enumerate(pausing.ticks_of(starter, self._now)):
            if tick.end > now or number == _TICKS_PER_TURN:
                return self._come_again(tick.end.timestamp())
            if schedule.evaluated:
                return self._host.evaluate(self._connection, workflow, _occasion(starter, tick.end))
            # One run waits in the queue, where it can be seen and can miss its deadlines. More would pile up.
            if self._queued["scheduled"]:
                return None
            if not self._is_covered(tick):
                name = f"scheduled__{tick.start.isoformat()}"
                self._queue(
                    workflow, RunInfo(str(uuid4()), self._id, name, tick.start, *tick, self._now, "scheduled")
                )
            workflows.advance(self._connection, starter, last_tick=tick.end, confirmed=True)
            if schedule.kind == "continuous":
                # It gives one tick at a time, and a covered one leaves no run whose end brings the next.
                self._come_again(self._now)
        return None

    def _is_covered(self, tick: Tick) -> bool:
        if (stored := backfills.run_for(self._connection, self._id, tick)) is None:
            return handover.has_run(self._connection, self._id, tick.start)
        if stored.backfill is None or stored.record.info.trigger == "scheduled":
            return True
        return stored_backfills.find(self._connection, stored.backfill).plan.nodes is None

    def _sense(self, workflow: StoredWorkflow, starter: StoredStarter, sensor: Sensor) -> None:
        if sensor.timetable and self._queued["scheduled"]:
            return
        if (due_at := sensor_due_at(starter, sensor)) > self._now:
            self._come_again(due_at)
        else:
            self._host.evaluate(
                self._connection, workflow, _occasion(starter, datetime.fromtimestamp(self._now, UTC))
            )

    def _follow(self, workflow: StoredWorkflow, starter: StoredStarter, on_assets: OnAssets) -> None:
        names = assets_of(on_assets.condition)
        self.assets += names
        # While a run waits in the queue, further updates gather for one more.
        if self._queued["asset"]:
            return
        if (
            lacking(on_assets.condition, updates.updated(self._connection, names, starter.last_event))
            is not None
        ):
            return
        found = updates.events(self._connection, names, starter.last_event)
        if not (events := tuple(one for one in found.values() if not self._is_own_write(one))):
            if found:
                workflows.advance(self._connection, starter, last_event=max(found))
            return
        if len(events) < len(found):
            names = [name for one in events for name in one.update.found_as or [one.update.name]]
            if lacking(on_assets.condition, set(names)) is not None:
                return
        now = datetime.fromtimestamp(self._now, UTC)
        if on_assets.evaluated:
            if starter.error and (due_at := (starter.evaluated_at or 0) + _AFTER_AN_ERROR) > self._now:
                self._come_again(due_at)
            else:
                occasion = replace(_occasion(starter, now), events=events, last_event=max(found))
                self._host.evaluate(self._connection, workflow, occasion)
            return
        start, end = min(one.interval_start for one in events), max(one.interval_end for one in events)
        name = f"asset_triggered__{now.isoformat()}"
        info = RunInfo(str(uuid4()), self._id, name, now, start, end, self._now, "asset", asset_events=events)
        self._queue(workflow, info)
        workflows.advance(self._connection, starter, last_event=max(found))

    def _is_own_write(self, event: AssetEvent) -> bool:
        """A workflow that marks the rows of the table which started it must not start itself again."""
        return event.workflow == self._id and event.update.name.startswith(WRITES_TO)

    def _queue(self, workflow: StoredWorkflow, info: RunInfo) -> None:
        launch.queue(self._connection, self._sealer, info, workflow.version)
        self._queued[info.trigger] += 1

    def _admit(self) -> bool:
        waiting = [*self._own, run.c.state == State.QUEUED]
        if self._workflow and self._workflow.paused:
            waiting.append(run.c.trigger.not_in(AUTOMATIC) | (run.c.generation > 1))
        if self._queued["backfill"] and (paused := stored_backfills.paused(self._connection)):
            waiting.append(run.c.backfill.is_(None) | run.c.backfill.not_in(paused))
        spec = self._spec()
        room = (spec.max_active_runs or self._host.max_active_runs) - self._running
        minds_past = any(node.depends_on_past for node in spec.nodes)
        if room <= 0 and not minds_past:
            return False
        order = (run.c.logical_date if minds_past else run.c.backfill.is_not(None), run.c.serial)
        next_up = runs.search(
            self._connection, *waiting, order=order, limit=min(max(room, 1), _RUNS_PER_TURN)
        )
        if room <= 0 and not (next_up and self._make_room(next_up[0], 1 - room)):
            return False
        for stored in next_up:
            self._host.admit(self._connection, stored, self._now)
        return len(next_up) == _RUNS_PER_TURN or any(one.record.info.trigger != "manual" for one in next_up)

    def _make_room(self, earlier: StoredRun, places: int) -> bool:
        """Or runs that depend on the past would fill every place, and wait for ever for one that has none."""
        later = (run.c.state == State.RUNNING, run.c.logical_date > earlier.record.info.logical_date)
        found = runs.search(self._connection, *self._own, *later, order=[run.c.logical_date.desc()])
        sent_back = (stored for stored in found if self._host.send_back(self._connection, stored))
        return len(list(islice(sent_back, places))) == places

    def _spec(self) -> WorkflowSpec:
        holder = self._workflow or runs.recent(self._connection, self._id, 1)[0]
        return graph_of(self._connection, holder.version).spec

    def _come_again(self, at: float) -> None:
        self.due_at = at if self.due_at is None else min(at, self.due_at)


def _occasion(starter: StoredStarter, at: datetime) -> Occasion:
    return Occasion(
        starter.spec.name, at, starter.cursor, starter.last_key, starter.evaluated_at, starter.since
    )
