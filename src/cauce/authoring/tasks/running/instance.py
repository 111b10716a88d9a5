"""``ti``: one task in one run, and its way to other tasks' values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.expansion import is_mappable
from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.running.context import Context
from cauce.authoring.tasks.services.orm import Table
from cauce.authoring.tasks.states import TaskInstanceState
from cauce.authoring.tasks.task_settings import SETTINGS
from cauce.authoring.tasks.xcom_arg import RETURN_KEY
from cauce.model.runs import UNMAPPED, Attempt, Extent
from cauce.model.runtime import TaskRuntime, Value
from cauce.model.spec import Fixed, ItemsOf, Size
from cauce.model.values import ValueQuery

if TYPE_CHECKING:
    from cauce.authoring.tasks.operator import BaseOperator
    from cauce.authoring.tasks.running.dag_run import DagRun

T = TypeVar("T")

_COMBINE: dict[str, Any] = {"product": math.prod, "shortest": min, "longest": max, "sum": sum}


class TaskInstanceKey(NamedTuple):
    dag_id: str
    task_id: str
    run_id: str
    try_number: int = 1
    map_index: int = UNMAPPED


class TaskInstance(LoggingMixin, metaclass=Table):
    state: TaskInstanceState | None = TaskInstanceState.RUNNING
    start_date: datetime | None = None
    end_date: datetime | None = None
    attempt: Attempt | None = None
    """Set only on the instance that is running."""
    mapped_keys: frozenset[str] = frozenset()
    """Its outputs that other tasks are mapped over."""

    def __init__(
        self,
        task: BaseOperator,
        execution_date: datetime | None = None,
        run_id: str | None = None,
        map_index: int = UNMAPPED,
    ) -> None:
        """Look a task up in the run of that date or name. If there is none, it has no state."""
        from cauce.authoring.tasks.services.lookups import instance_for

        vars(self).update(vars(instance_for(task, execution_date, run_id, map_index)))

    @classmethod
    def of(
        cls, dag_run: DagRun, task: BaseOperator, map_index: int, try_number: int, spent: int
    ) -> TaskInstance:
        made = object.__new__(cls)
        made._place(dag_run, task, map_index, try_number, spent)
        return made

    def _place(
        self, dag_run: DagRun, task: BaseOperator, map_index: int, try_number: int, spent: int
    ) -> None:
        self.dag_run: DagRun = dag_run
        self.task: BaseOperator = task
        self.task_id: str = task.task_id
        self.dag_id: str = dag_run.dag_id
        self.run_id: str = dag_run.run_id
        self.map_index: int = map_index
        self.try_number = try_number
        self.max_tries = spent + int(task.retries or 0)
        self.produced: dict[str, Extent] = {}
        self.skipped: set[str] = set()
        self.rendered: dict[str, Any] = {}
        self.data: dict[int, object] = {}

    def __repr__(self) -> str:
        index = "" if self.map_index == UNMAPPED else f" map_index={self.map_index}"
        return f"<TaskInstance: {self.dag_id}.{self.task_id} {self.run_id}{index} [{self.state}]>"

    def __getattr__(self, name: str) -> Any:
        if name in ("logical_date", "execution_date"):
            return self.dag_run.logical_date
        if name == "prev_attempted_tries":
            return self.try_number
        if name in SETTINGS or name == "operator_name":
            return getattr(self.task, name)
        raise AttributeError(f"Cauce's task instance has no attribute {name!r}.")

    @cached_property
    def context(self) -> Context:
        return Context(self)

    @property
    def operator(self) -> str:
        return self.task.task_type

    @property
    def duration(self) -> float | None:
        return (
            (self.end_date - self.start_date).total_seconds() if self.start_date and self.end_date else None
        )

    @property
    def hostname(self) -> str:
        import socket

        return socket.gethostname()

    @property
    def log_url(self) -> str:
        """Alerts quote this. It is the command that shows the log."""
        return f"cauce runs logs {self.dag_run.info.id} {self.task_id}"

    @property
    def key(self) -> TaskInstanceKey:
        return TaskInstanceKey(self.dag_id, self.task_id, self.run_id, self.try_number, self.map_index)

    def get_previous_dagrun(self, state: str | None = None, session: object = None) -> DagRun | None:
        return self.dag_run.get_previous_dagrun(state)

    def get_previous_ti(self, state: str | None = None, session: object = None) -> TaskInstance | None:
        """The state is that of the run, as in Airflow 2."""
        run = self.get_previous_dagrun(state)
        return run.get_task_instance(self.task_id, map_index=self.map_index) if run else None

    previous_ti = property(get_previous_ti)

    @property
    def previous_ti_success(self) -> TaskInstance | None:
        return self.get_previous_ti("success")

    def get_previous_execution_date(
        self, state: str | None = None, session: object = None
    ) -> datetime | None:
        return run.logical_date if (run := self.get_previous_dagrun(state)) else None

    def get_previous_start_date(self, state: str | None = None, session: object = None) -> datetime | None:
        return ti.start_date if (ti := self.get_previous_ti(state)) else None

    def is_eligible_to_retry(self) -> bool:
        return self.try_number <= self.max_tries

    def render_templates(self, context: Context | None = None) -> BaseOperator:
        self.task.render_template_fields(context or self.context)
        return self.task

    def refresh_from_db(self, session: object = None) -> None:
        if self.attempt is None and (
            now := self.dag_run.get_task_instance(self.task_id, map_index=self.map_index)
        ):
            self.state, self.start_date, self.end_date = now.state, now.start_date, now.end_date
            self.try_number = now.try_number

    def get_dagrun(self, session: object = None) -> DagRun:
        return self.dag_run

    def get_template_context(self, session: object = None) -> Context:
        return self.context

    def current_state(self, session: object = None) -> TaskInstanceState | None:
        self.refresh_from_db()
        return self.state

    def xcom_push(self, key: str, value: Any, execution_date: datetime | None = None) -> None:
        if execution_date not in (None, self.dag_run.info.logical_date):
            raise AirflowException("A value can be pushed only for this run. Remove execution_date.")
        self.put(key, value)
        cast(TaskRuntime, self.dag_run.runtime).flush()

    def put(self, key: str, value: Any) -> None:
        if self.attempt is None:
            raise AirflowException(
                f"Only {self.task_id!r} itself can push its values, and only while it runs."
            )
        if not isinstance(key, str):
            raise AirflowException(f"The key of a pushed value must be text, not {key!r}.")
        mapped = key in self.mapped_keys
        if mapped and not is_mappable(value):
            raise AirflowException(
                f"Another task is mapped over this one's {key}, which must then be a list or a dict, "
                f"not {type(value).__name__}."
            )
        cast(TaskRuntime, self.dag_run.runtime).put(key, value, itemwise=mapped)
        self.produced[key] = len(value) if mapped else None

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str | None = RETURN_KEY,
        include_prior_dates: bool = False,
        session: object = None,
        *,
        run_id: str | None = None,
        map_indexes: int | Iterable[int] | None = None,
        default: Any = None,
    ) -> Any:
        """Return one task's value, or a list for several tasks or several copies of a mapped task."""
        if task_ids is None and not self.dag_run.dag.defaults.pulls_from_any:
            task_ids = self.task_id
        nodes = None if task_ids is None else (task_ids,) if isinstance(task_ids, str) else tuple(task_ids)
        query = ValueQuery(
            nodes,
            key,
            index=map_indexes if isinstance(map_indexes, int) else None,
            workflow=None if dag_id == self.dag_id else dag_id,
            earlier_runs=include_prior_dates,
            run=None if run_id == self.run_id else run_id,
        )
        found: dict[str, dict[int, Value]] = {}
        for value in self.dag_run.runtime.pull(query):
            copies = found.setdefault(value.node, {})
            # Earlier runs come newest first; within one run, the latest push comes last.
            if not (include_prior_dates and value.index in copies):
                copies[value.index] = value
        indexes = list(map_indexes) if isinstance(map_indexes, Iterable) else None
        if nodes is None:
            nodes = (self._latest(list(found)),)
        if indexes is None and (task_ids is None or isinstance(task_ids, str)):
            if not (copies := found.get(nodes[0], {})):
                return default
            if map_indexes is not None or UNMAPPED in copies:
                return next(iter(copies.values())).load()
        gaps = self.dag_run.dag.defaults.keeps_gaps
        chosen = [
            found.get(node, {}).get(index)
            for node in nodes
            for index in ((sorted(found.get(node, ())) or [UNMAPPED]) if indexes is None else indexes)
        ]
        return [default if value is None else value.load() for value in chosen if gaps or value is not None]

    def _latest(self, nodes: Sequence[str]) -> str:
        """Of the tasks that pushed under one key, return the one that did so last."""
        if len(nodes) < 2:
            return nodes[0] if nodes else self.task_id
        ends = {record.node: record.ended_at or math.inf for record in self.dag_run.runtime.tasks()}
        return max(nodes, key=lambda node: (ends.get(node, 0), node == self.task_id))

    def count(self, size: Size) -> int:
        """Return how many items one of the things that this copy is mapped over has."""
        if isinstance(size, Fixed):
            return size.count
        if isinstance(size, ItemsOf):
            return dict(cast(Attempt, self.attempt).lengths)[size.source]
        return int(_COMBINE[size.how](map(self.count, size.parts)))

    def as_data(self, value: T) -> T:
        """Mark a value as another task's, so that no text in it is ever run as a template."""
        self.data[id(value)] = value
        return value
