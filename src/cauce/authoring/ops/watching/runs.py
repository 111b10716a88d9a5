"""``@run_status_sensor`` and ``@run_failure_sensor``."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from msgspec import DecodeError, Struct, json

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.in_process.history import DagsterEvent, Type, failure_events, run_event
from cauce.authoring.ops.past.runs import run_from, states_of
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.runs import DagsterRun, DagsterRunStatus, InRun
from cauce.authoring.ops.starters.requests import TickResult, answers_in
from cauce.authoring.ops.starters.sensors import SensorDefinition
from cauce.authoring.ops.starters.starter import Target
from cauce.authoring.ops.starters.tick_context import SensorEvaluationContext
from cauce.model.errors import describe
from cauce.model.runs import FoundRun, RunMoment, RunQuery, Span

Status = DagsterRunStatus

_AT_ONCE = 25
"""A tick that ran out of time would repeat what it had done, so each does little."""
_LATE = 120.0
"""A change is committed within this many seconds of its time, though not always in the order of times."""

_CHANGES: dict[Status, tuple[RunMoment, Type]] = {
    Status.QUEUED: ("created", Type.RUN_ENQUEUED),
    Status.STARTING: ("started", Type.RUN_STARTING),
    Status.STARTED: ("started", Type.RUN_START),
    Status.SUCCESS: ("ended", Type.RUN_SUCCESS),
    Status.FAILURE: ("ended", Type.RUN_FAILURE),
    Status.CANCELED: ("ended", Type.RUN_CANCELED),
}


@dataclass(frozen=True)
class JobSelector:
    """A job of another file. Names are unique on a server, so its location is not needed."""

    location_name: str | None = None
    repository_name: str | None = None
    job_name: str | None = None


class RunStatusSensorContext(SensorEvaluationContext, InRun):
    def __init__(
        self,
        sensor_name: str,
        dagster_event: DagsterEvent,
        dagster_instance: DagsterInstance,
        dagster_run: DagsterRun,
        context: SensorEvaluationContext | None = None,
        resources: Mapping[str, object] | None = None,
        partition_key: str | None = None,
    ) -> None:
        super().__init__(sensor_name=sensor_name, resources=resources, instance=dagster_instance)
        if context is not None and resources is None:
            self.resources = context.resources
        self.run = dagster_run
        self.dagster_event = self.failure_event = dagster_event
        self.partition_key = partition_key or dagster_run.tags.get("dagster/partition")

    def for_run_failure(self) -> Self:
        return self

    def get_step_failure_events(self) -> list[DagsterEvent]:
        found = self.instance.past.runs(RunQuery(None, ids=(self.run_id,), with_errors=True)) or ()
        return [event for run in found for event in failure_events(run.errors, self.run.job_name)]


class _Cursor(Struct):
    after: float
    seen: dict[str, float] = {}
    """The runs since then that have had their call, with the time of their change."""


class RunStatusSensorDefinition(SensorDefinition):
    def __init__(
        self,
        name: str | None,
        run_status: Status,
        run_status_sensor_fn: Callable[..., Any],
        monitored_jobs: Sequence[Target | JobSelector] | None = None,
        *,
        job_selection: Sequence[Target | JobSelector] | None = None,
        monitor_all_code_locations: bool | None = None,
        monitor_all_repositories: bool | None = None,
        request_job: Target | None = None,
        request_jobs: Sequence[Target] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            name, evaluation_fn=run_status_sensor_fn, job=request_job, jobs=request_jobs, **options
        )
        if run_status not in _CHANGES:
            known = ", ".join(status.name for status in _CHANGES)
            raise DagsterInvalidDefinitionError(
                f"{self} cannot watch for {run_status!r}. Use one of {known}."
            )
        self.run_status = run_status
        self._watches_all = bool(monitor_all_code_locations or monitor_all_repositories)
        given = monitored_jobs or job_selection or []
        if not isinstance(given, Sequence) or not all(isinstance(one, Target | JobSelector) for one in given):
            raise DagsterInvalidDefinitionError(f"{self} takes its monitored_jobs as a list of jobs.")
        if given and self._watches_all:
            raise DagsterInvalidDefinitionError(
                f"{self} has monitored_jobs, and also monitors all. Keep one."
            )
        self._watched = [str(one.job_name) if isinstance(one, JobSelector) else one.name for one in given]

    def evaluate_tick(self, context: SensorEvaluationContext) -> TickResult:
        """A run has one call, also if that fails: otherwise it would hold up every later one."""
        now, cursor, (moment, _) = time.time(), self._cursor_of(context), _CHANGES[self.run_status]
        query = RunQuery(
            None if self._watches_all else tuple(self._watched or context.jobs),
            states=states_of([self.run_status]) if moment == "ended" else None,
            spans=(Span(moment, cursor.after),),
            order=moment,
            oldest_first=True,
            limit=len(cursor.seen) + _AT_ONCE,
        )
        found = context.instance.past.runs(query) or ()
        changes = {run.record.info.id: at for run in found if (at := run.moment(moment)) is not None}
        new = {run: at for run, at in changes.items() if cursor.seen.get(run) != at}
        due = dict(list(new.items())[:_AT_ONCE])
        result = TickResult(has_more=len(found) == query.limit or len(due) < len(new), moves_on=True)
        details = RunQuery(
            None, ids=tuple(due), order=moment, oldest_first=True, with_config=True, with_errors=True
        )
        for run in (context.instance.past.runs(details) or ()) if due else ():
            self._react(context, run, result)
        reached = max(due.values(), default=cursor.after) if result.has_more else now
        after = max(cursor.after, reached - _LATE)
        seen = {run: at for run, at in (cursor.seen | due).items() if at > after}
        result.cursor = json.encode(_Cursor(after, seen)).decode()
        if not due:
            result.skip_message = f"No run that it watches has become {self.run_status.name}."
        return result

    def _cursor_of(self, context: SensorEvaluationContext) -> _Cursor:
        try:
            return json.decode(context.cursor or "", type=_Cursor)
        except DecodeError:
            # It has none, or that of another kind of sensor which had its name.
            started = None if context.cursor else context.last_sensor_start_time
            return _Cursor(context.last_tick_completion_time or started or time.time())

    def _react(self, tick: SensorEvaluationContext, found: FoundRun, result: TickResult) -> None:
        run = run_from(found)
        event = run_event(_CHANGES[self.run_status][1], run.job_name, found.errors, found.record.reason)
        context = RunStatusSensorContext(self.name, event, tick.instance, run, tick)
        try:
            own = self._result(context, answers_in(self._apply(context)))
            if own.cursor:
                raise DagsterInvariantViolationError(f"{self} keeps its own cursor. Do not set one.")
        except Exception as error:
            log.error("%s", (info := describe(error)).trace)
            result.errors.append(f"{self} failed on the run {run.run_id}.\n{info.headline()}")
            return
        result.run_requests += own.run_requests
        result.dynamic_partitions_requests += own.dynamic_partitions_requests
        result.asset_events += own.asset_events
        result.skip_message = own.skip_message


def run_status_sensor(run_status: Status, *, name: str | None = None, **options: Any) -> Any:
    if callable(run_status):
        raise DagsterInvalidDefinitionError(
            "@run_status_sensor needs a status: (run_status=DagsterRunStatus...)."
        )
    return partial(RunStatusSensorDefinition, name, run_status, **options)


def run_failure_sensor(name: str | Callable[..., Any] | None = None, **options: Any) -> Any:
    if callable(name):
        return run_status_sensor(Status.FAILURE, **options)(name)
    return run_status_sensor(Status.FAILURE, name=name, **options)
