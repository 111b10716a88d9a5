"""Waiting for another workflow's run, or for tasks in it."""

import re
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException, AirflowSkipException, BadDefinition
from cauce.authoring.tasks.running import calling
from cauce.authoring.tasks.running.triggers import OwnTrigger, TriggerEvent, pause
from cauce.authoring.tasks.sensor import DeferrableSensor
from cauce.authoring.tasks.states import DagRunState, State, TaskInstanceState, run_state, task_state
from cauce.model.problems import suggest
from cauce.model.runs import FoundRun, RunQuery, TaskRecord
from cauce.model.runtime import current
from cauce.operators.empty import EmptyOperator
from cauce.operators.sensors.clock import as_datetime

States = Iterable[str | None] | None

_OWN_DATE = re.compile(r"\{\{ *(ts|(logical|execution)_date(\.isoformat\(\))?) *\}\}")


def find_runs(
    workflow: str,
    names: Collection[str] | None,
    dates: Collection[datetime] | None,
    *,
    with_tasks: bool = False,
) -> list[FoundRun | None]:
    """Return the run of each name, or else the newest of each logical date."""
    if names:
        queries = [RunQuery(workflow, name=name, with_tasks=with_tasks, limit=1) for name in names]
    else:
        queries = [
            RunQuery(workflow, (in_utc(date),), with_tasks=with_tasks, limit=1) for date in dates or ()
        ]
    return [next(iter(current().runs(query) or ()), None) for query in queries]


def in_utc(date: datetime) -> datetime:
    """Return a plain datetime, since no message can hold one of pendulum's."""
    return datetime.fromisoformat(as_datetime("A logical date", date).isoformat()).astimezone(UTC)


class WorkflowTrigger(OwnTrigger):
    def __init__(
        self,
        external_dag_id: str,
        *,
        run_ids: Collection[str] | None = None,
        logical_dates: Collection[datetime] | None = None,
        execution_dates: Collection[datetime] | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: States = None,
        skipped_states: States = None,
        failed_states: States = None,
        poke_interval: float = 2.0,
        soft_fail: bool = False,
    ) -> None:
        self.external_dag_id = external_dag_id
        self.run_ids, self.logical_dates = run_ids, logical_dates or execution_dates
        self.external_task_ids, self.external_task_group_id = external_task_ids, external_task_group_id
        self.allowed_states = list(allowed_states or [State.SUCCESS])
        self.skipped_states, self.failed_states = list(skipped_states or ()), list(failed_states or ())
        self.poke_interval, self.soft_fail = poke_interval, soft_fail

    def status(self) -> str | None:
        """Return "failed", "skipped" or "success", or None while it is none of those."""
        with_tasks = bool(self.external_task_ids or self.external_task_group_id)
        nodes = self.external_task_ids
        if self.external_task_group_id:
            outline = current().outline(self.external_dag_id)
            nodes = outline.groups.get(self.external_task_group_id) if outline else None
        states: list[str | None] = []
        runs = find_runs(self.external_dag_id, self.run_ids, self.logical_dates, with_tasks=with_tasks)
        for run in filter(None, runs):
            if not with_tasks:
                states.append(run_state(run.record.state))
            elif nodes:
                states += _states_of(run, nodes, has_all=bool(self.external_task_ids))
        if any(state in self.failed_states for state in states):
            return "failed"
        if any(state in self.skipped_states for state in states):
            return "skipped"
        is_met = all(runs) and all(state in self.allowed_states for state in states)
        return "success" if is_met and (states or not runs) else None

    async def run(self) -> AsyncIterator[TriggerEvent]:
        # In no thread: an answer takes a millisecond, and while the scheduler is busy no trigger can fire.
        while (status := self.status()) is None:
            await pause(self.poke_interval)
        yield TriggerEvent({"status": status})


def _states_of(run: FoundRun, nodes: Collection[str], *, has_all: bool) -> list[str | None]:
    """Every copy of a mapped task counts. A group may have had other tasks when the run was made."""
    tasks = [task for task in run.tasks if task.node in nodes]
    is_whole = {task.node for task in tasks} == set(nodes) if has_all else bool(tasks)
    return [*map(_state_of, tasks), *([] if is_whole else ["absent"])]


def _state_of(task: TaskRecord) -> TaskInstanceState | None:
    if task.is_asleep and task.round:
        return State.DEFERRED if task.deferral else State.UP_FOR_RESCHEDULE
    return task_state(task.state, tried=task.attempts > task.spent)


class DagStateTrigger(OwnTrigger):
    """Fires once all the runs are in one of ``states``."""

    def __init__(
        self,
        dag_id: str,
        states: Iterable[str],
        run_ids: Collection[str] | None = None,
        execution_dates: Collection[datetime] | None = None,
        poll_interval: float = 5.0,
    ) -> None:
        self.dag_id, self.states = dag_id, list(states)
        self.run_ids, self.execution_dates = run_ids, execution_dates
        self.poll_interval = poll_interval

    def reached(self) -> list[DagRunState] | None:
        runs = find_runs(self.dag_id, self.run_ids, self.execution_dates)
        states = [run_state(run.record.state) for run in runs if run]
        return states if all(runs) and all(state in self.states for state in states) else None

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while (states := self.reached()) is None:
            await pause(self.poll_interval)
        path, arguments = self.serialize()
        yield TriggerEvent((path, arguments | dict(zip(self.run_ids or (), states, strict=False))))


class ExternalTaskSensor(DeferrableSensor):
    """Waits on the other workflow's run with the same logical date, unless told which."""

    template_fields: Sequence[str] = (
        "external_dag_id",
        "external_task_id",
        "external_task_ids",
        "external_task_group_id",
    )

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: States = None,
        skipped_states: States = None,
        failed_states: States = None,
        execution_delta: timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float | None = None,
        **kwargs: Any,
    ) -> None:
        if poll_interval is not None:
            kwargs.setdefault("poke_interval", poll_interval)
        super().__init__(**kwargs)
        targets = [name for name in (external_task_id, external_task_ids, external_task_group_id) if name]
        if len(targets) > 1:
            raise BadDefinition("Give one of external_task_id, external_task_ids and external_task_group_id.")
        if execution_delta is not None and execution_date_fn is not None:
            raise BadDefinition("Give execution_delta or execution_date_fn, not both.")
        self.external_dag_id, self.external_task_group_id = external_dag_id, external_task_group_id
        self.external_task_id = external_task_id
        self.external_task_ids = [external_task_id] if external_task_id else external_task_ids
        self.allowed_states = list(allowed_states or [State.SUCCESS])
        self.skipped_states, self.failed_states = list(skipped_states or ()), list(failed_states or ())
        check_states(
            [*self.allowed_states, *self.skipped_states, *self.failed_states], of_tasks=bool(targets)
        )
        self.execution_delta, self.execution_date_fn = execution_delta, execution_date_fn
        self.check_existence = check_existence

    def poke(self, context: Any) -> bool:
        if self.check_existence:
            self._check_existence()
        trigger = self.make_trigger(context)
        dates = ", ".join(date.isoformat() for date in trigger.logical_dates or ())
        self.log.info("Looking at %s for %s", self._subject, dates)
        return self._is_met(trigger.status())

    def make_trigger(self, context: Any) -> WorkflowTrigger:
        return WorkflowTrigger(
            self.external_dag_id,
            logical_dates=self._get_dttm_filter(context),
            external_task_ids=self._task_ids,
            external_task_group_id=self.external_task_group_id,
            allowed_states=self.allowed_states,
            skipped_states=self.skipped_states,
            failed_states=self.failed_states,
            poke_interval=self.poke_interval,
        )

    def execute_complete(self, context: Any, event: Any = None) -> None:
        self._is_met(event["status"])

    @property
    def _task_ids(self) -> list[str]:
        ids = self.external_task_ids
        return [ids] if isinstance(ids, str) else list(ids or ())

    @property
    def _subject(self) -> str:
        part = ", ".join(self._task_ids) or self.external_task_group_id
        return f"{part} in {self.external_dag_id!r}" if part else f"the run of {self.external_dag_id!r}"

    def _get_dttm_filter(self, context: Any) -> list[datetime]:
        date = context["logical_date"]
        if self.execution_date_fn is None:
            return [date - (self.execution_delta or timedelta())]
        chosen = calling.call(self.execution_date_fn, [date], {"context": context}, context)
        dates = chosen if isinstance(chosen, list | tuple | set) else [chosen]
        return [as_datetime("What execution_date_fn returns", one) for one in dates]

    def _is_met(self, status: str | None) -> bool:
        if status == "skipped":
            raise AirflowSkipException(f"One of its skipped_states was reached by {self._subject}.")
        if status == "failed":
            kind = AirflowSkipException if self.soft_fail else AirflowException
            raise kind(f"One of its failed_states was reached by {self._subject}.")
        return status is not None

    def _check_existence(self) -> None:
        workflow, group = self.external_dag_id, self.external_task_group_id
        if (outline := current().outline(workflow)) is None:
            raise AirflowException(f"There is no workflow {workflow!r}.")
        for name in self._task_ids:
            if name not in outline.nodes:
                raise AirflowException(f"{workflow!r} has no task {name!r}.{suggest(name, outline.nodes)}")
        if group and group not in outline.groups:
            raise AirflowException(f"{workflow!r} has no group {group!r}.{suggest(group, outline.groups)}")


def check_states(states: list[str | None], *, of_tasks: bool) -> None:
    known: Sequence[str | None] = State.task_states if of_tasks else State.dag_states
    for state in states:
        if state not in known:
            whose, names = "task" if of_tasks else "run", ", ".join(map(str, known))
            raise BadDefinition(f"{str(state)!r} is not a state of a {whose}. The states are {names}.")
        if states.count(state) > 1:
            raise BadDefinition(f"The state {str(state)!r} is listed twice. Give it one meaning.")


class ExternalTaskMarker(EmptyOperator):
    """Names a task of another DAG that depends on this one, and is cleared with it."""

    template_fields: Sequence[str] = ("external_dag_id", "external_task_id", "logical_date")

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: datetime | str | None = None,
        execution_date: datetime | str | None = None,
        recursion_depth: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.external_dag_id, self.external_task_id = external_dag_id, external_task_id
        self.logical_date = logical_date or execution_date
        is_same_date = not self.logical_date or _OWN_DATE.fullmatch(str(self.logical_date))
        if is_same_date and "{" not in f"{external_dag_id}{external_task_id}":
            self._external_dependent = (external_dag_id, external_task_id)
        else:
            current().warn(
                f"{self.task_id!r} has a template or a date of its own, so clearing it does not clear "
                f"{external_task_id!r} in {external_dag_id!r}. Clear that task too."
            )
