"""``ti``: one task in one run, and its way to other tasks' values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from cauce.authoring.tasks.context import Context
from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.expansion import is_mappable
from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.states import TaskInstanceState
from cauce.authoring.tasks.task_settings import SETTINGS
from cauce.authoring.tasks.xcom_arg import RETURN_KEY
from cauce.model.runs import UNMAPPED, Attempt, Extent
from cauce.model.runtime import TaskRuntime, Value
from cauce.model.spec import Fixed, ItemsOf, Size
from cauce.model.values import ValueQuery

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag_run import DagRun
    from cauce.authoring.tasks.operator import BaseOperator

T = TypeVar("T")

_COMBINE: dict[str, Any] = {"product": math.prod, "shortest": min, "longest": max, "sum": sum}


class TaskInstance(LoggingMixin):
    state: TaskInstanceState | None = TaskInstanceState.RUNNING
    start_date: datetime | None = None
    end_date: datetime | None = None
    attempt: Attempt | None = None
    """Set only on the instance that is running."""
    mapped_keys: frozenset[str] = frozenset()
    """Its outputs that other tasks are mapped over."""

    def __init__(
        self, dag_run: DagRun, task: BaseOperator, map_index: int, try_number: int, spent: int
    ) -> None:
        self.dag_run: DagRun = dag_run
        self.task: BaseOperator = task
        self.task_id: str = task.task_id
        self.dag_id: str = dag_run.dag_id
        self.run_id: str = dag_run.run_id
        self.map_index = map_index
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
        if name in SETTINGS:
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

    def get_dagrun(self) -> DagRun:
        return self.dag_run

    def get_template_context(self) -> Context:
        return self.context

    def current_state(self) -> TaskInstanceState | None:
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
        *,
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
