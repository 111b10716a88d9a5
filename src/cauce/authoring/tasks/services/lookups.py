"""Other runs, their values and other DAGs, as the store has them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, cast

from msgspec.structs import replace

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.dag_run import DagRun
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.authoring.tasks.scheduling.timetables import as_moment, plain
from cauce.authoring.tasks.services.orm import Table, refuse_query
from cauce.authoring.tasks.services.variable import mask_secret
from cauce.authoring.tasks.states import run_state
from cauce.authoring.tasks.xcom_arg import RETURN_KEY
from cauce.model.runs import FoundRun, RunQuery, RunRecord, TaskRecord
from cauce.model.runtime import RunRuntime, Value, current
from cauce.model.states import State
from cauce.model.values import ValueQuery

_MOST_RUNS = 50_000
_RUN_STATES = (State.QUEUED, State.RUNNING, State.SUCCESS, State.FAILED, State.CANCELLED)


class _OtherRun:
    """The part of a run's runtime that can be had from outside that run."""

    def __init__(self, record: RunRecord) -> None:
        self._info = record.info

    def again(self, **options: bool) -> FoundRun:
        if not (found := current().runs(RunQuery(self._info.workflow, name=self._info.name, **options))):  # type: ignore[arg-type]
            raise AirflowException(f"Run {self._info.name!r} of {self._info.workflow!r} has been deleted.")
        return found[0]

    def tasks(self) -> Sequence[TaskRecord]:
        return self.again(with_tasks=True).tasks

    def pull(self, query: ValueQuery) -> Sequence[Value]:
        if not hasattr(runtime := current(), "pull"):
            raise AirflowException("Values can be pulled only in a task or a callback.")
        where = {"workflow": query.workflow or self._info.workflow, "run": query.run or self._info.name}
        return cast(RunRuntime, runtime).pull(replace(query, **where))


class StoredRun(DagRun):
    """Of another DAG's tasks, only the ids are known here."""

    @cached_property
    def conf(self) -> dict[str, Any]:
        config = cast(_OtherRun, self.runtime).again(with_config=True).record.info.config
        mask_secret(config)
        return config

    def _has(self, task_id: str) -> bool:
        return True

    def _task(self, task_id: str) -> BaseOperator:
        if self.dag.has_task(task_id):
            return self.dag.get_task(task_id)
        # Not made as usual, which would add it to the DAG or the group that is open.
        task = object.__new__(BaseOperator)
        vars(task).update(task_id=task_id, _dag=self.dag)
        return task


def find_runs(
    dag: DAG | str,
    *,
    names: Collection[str] | None = None,
    dates: Iterable[datetime] | None = None,
    earliest: datetime | None = None,
    latest: datetime | None = None,
    state: str | None = None,
    limit: int | None = None,
) -> list[DagRun]:
    """Return runs by logical date, oldest first. A limit keeps the newest."""
    dag = dag if isinstance(dag, DAG) else _dag_named(dag)
    query = RunQuery(
        dag.dag_id,
        None if dates is None else tuple(filter(None, (plain(as_moment(date)) for date in dates))),
        earliest=plain(as_moment(earliest)),
        latest=plain(as_moment(latest)),
        states=tuple(one for one in _RUN_STATES if run_state(one) == state.lower()) if state else None,
        by_date=True,
        limit=limit or _MOST_RUNS + 1,
    )
    queries = [replace(query, name=name) for name in names] if names else [query]
    records = [found.record for one in queries for found in reversed(current().runs(one) or ())]
    if len(records) > _MOST_RUNS:
        raise AirflowException(f"More than {_MOST_RUNS:,} runs match. Give a state or a range of dates.")
    return [StoredRun.ended(dag, record, cast(RunRuntime, _OtherRun(record))) for record in records]


def _dag_named(dag_id: str) -> DAG:
    if stacks.running and stacks.running[-1].dag_id == dag_id:
        return stacks.running[-1].dag_run.dag
    return DAG(dag_id, schedule=None)


def get_last_dagrun(
    dag_id: DAG | str, session: object = None, include_externally_triggered: bool = False
) -> DagRun | None:
    # Nearly always one of the last few.
    for limit in (100, None):
        for run in reversed(find_runs(dag_id, limit=limit)):
            if include_externally_triggered or not run.external_trigger:
                return run
    return None


class DagModel(metaclass=Table):
    def __init__(self, dag_id: str, is_paused: bool = False) -> None:
        self.dag_id, self.is_paused, self.is_active = dag_id, is_paused, True

    @classmethod
    def get_dagmodel(cls, dag_id: str, session: object = None) -> DagModel | None:
        return cls(dag_id, outline.paused) if (outline := current().outline(dag_id)) else None

    get_current = get_dagmodel

    def get_is_paused(self, session: object = None) -> bool:
        return self.is_paused

    def get_last_dagrun(self, session: object = None, include_externally_triggered: bool = False) -> Any:
        return get_last_dagrun(self.dag_id, session, include_externally_triggered)

    def set_is_paused(self, *_: object, **__: object) -> None:
        refuse_query(self)


class XCom(metaclass=Table):
    XCOM_RETURN_KEY = RETURN_KEY

    @staticmethod
    def get_one(
        execution_date: datetime | None = None,
        key: str | None = None,
        task_id: str | None = None,
        dag_id: str | None = None,
        include_prior_dates: bool = False,
        session: object = None,
        *,
        run_id: str | None = None,
        map_index: int | None = None,
    ) -> Any:
        if dag_id is None or (execution_date is None) == (run_id is None):
            raise AirflowException("XCom.get_one() needs dag_id, and either run_id or execution_date.")
        if include_prior_dates and execution_date:
            runs = find_runs(dag_id, latest=execution_date, limit=1)
        else:
            runs = find_runs(
                dag_id, names=[run_id] if run_id else None, dates=[execution_date] if execution_date else None
            )
        query = ValueQuery((task_id,) if task_id else None, key, map_index, earlier_runs=include_prior_dates)
        return next((value.load() for run in runs[-1:] for value in run.runtime.pull(query)), None)

    @classmethod
    def get_value(cls, *, ti_key: Any, key: str | None = None, session: object = None) -> Any:
        where = {name: getattr(ti_key, name) for name in ("dag_id", "task_id", "run_id", "map_index")}
        return cls.get_one(key=key, **where)

    @classmethod
    def get_many(cls, *_: object, **__: object) -> None:
        refuse_query(cls)

    set = clear = delete = get_many


def instance_for(task: BaseOperator, date: datetime | None, run_id: str | None, index: int) -> TaskInstance:
    """Return a task as it stands in a stored run, or else as it would in a run of that date."""
    dag = task.get_dag() or DAG(task.dag_id, schedule=None)
    found = find_runs(dag, names=[run_id] if run_id else None, dates=None if run_id or not date else [date])
    run = found[-1] if found and (run_id or date) else DagRun.unsaved(dag, date, run_id)
    if (ti := run.get_task_instance(task.task_id, map_index=index)) is None:
        ti = TaskInstance.of(run, task, index, 0, 0)
        ti.state = None
    ti.task = task
    return ti
