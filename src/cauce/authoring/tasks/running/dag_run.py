"""A run, as a task, a callback or a test sees it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from cauce.authoring.tasks.assets.events import TriggeringEvent
from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.authoring.tasks.scheduling.timetables import Timetable, as_moment, assets_of, coded_timetable
from cauce.authoring.tasks.services.orm import Table
from cauce.authoring.tasks.states import DagRunState, DagRunType, run_state, task_state
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model.runs import UNMAPPED, RunInfo, RunRecord, TaskRecord
from cauce.model.runtime import RunRuntime

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG
    from cauce.authoring.tasks.operator import BaseOperator


def from_clock(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


class DagRun(metaclass=Table):
    state = DagRunState.RUNNING
    end_date: datetime | None = None
    errors: Mapping[tuple[str, int], BaseException] = {}
    """After ``dag.test()``, the exception of each failed task, by its id and map index."""

    def __init__(self, dag: DAG, info: RunInfo, runtime: RunRuntime) -> None:
        self.dag: DAG = dag
        self.info = info
        self.runtime: RunRuntime = runtime
        self.dag_id = dag.dag_id
        self.run_id = info.name

    @classmethod
    def ended(cls, dag: DAG, record: RunRecord, runtime: RunRuntime) -> DagRun:
        run = cls(dag, record.info, runtime)
        run.state, run.end_date = run_state(record.state), from_clock(record.ended_at)
        return run

    @classmethod
    def unsaved(cls, dag: DAG, date: datetime | None, name: str | None) -> DagRun:
        """Make up a run, for a task that a test renders and executes by hand."""
        at = (as_moment(date) or datetime.now(UTC)).astimezone(UTC)
        info = RunInfo("", dag.dag_id, name or f"manual__{at.isoformat()}", at, at, at, at.timestamp())
        return cls(dag, info, cast(RunRuntime, _Nowhere()))

    @classmethod
    def find(
        cls,
        dag_id: str | Collection[str] | None = None,
        run_id: str | Collection[str] | None = None,
        execution_date: datetime | Collection[datetime] | None = None,
        state: str | None = None,
        external_trigger: bool | None = None,
        no_backfills: bool = False,
        run_type: str | None = None,
        session: object = None,
        execution_start_date: datetime | None = None,
        execution_end_date: datetime | None = None,
        *,
        logical_date: datetime | Collection[datetime] | None = None,
        logical_start_date: datetime | None = None,
        logical_end_date: datetime | None = None,
    ) -> list[DagRun]:
        from cauce.authoring.tasks.services.lookups import find_runs

        if not dag_id:
            raise AirflowException("DagRun.find() needs dag_id: one id, or a list of them.")
        found = (
            run
            for each in _several(dag_id) or ()
            for run in find_runs(
                each,
                names=_several(run_id),
                dates=_several(logical_date or execution_date),
                earliest=logical_start_date or execution_start_date,
                latest=logical_end_date or execution_end_date,
                state=state,
            )
            if external_trigger in (None, run.external_trigger)
            and run_type in (None, run.run_type)
            and not (no_backfills and run.is_backfill)
        )
        return sorted(found, key=lambda run: run.info.logical_date)

    def get_previous_dagrun(self, state: str | None = None, session: object = None) -> DagRun | None:
        from cauce.authoring.tasks.services.lookups import find_runs

        before = self.info.logical_date - timedelta(microseconds=1)
        return next(iter(find_runs(self.dag, latest=before, state=state, limit=1)), None)

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} {self.run_id}: {self.state}>"

    @cached_property
    def conf(self) -> dict[str, Any]:
        return deepcopy(self.info.config)

    @property
    def logical_date(self) -> datetime:
        return convert_to_utc(self.info.logical_date)

    execution_date = logical_date

    @cached_property
    def interval(self) -> tuple[datetime, datetime]:
        if self.external_trigger and (timetable := coded_timetable(self.dag)):
            start, end = timetable.infer_manual_data_interval(run_after=self.logical_date)
            return start, end
        return self.info.interval_start, self.info.interval_end

    @property
    def data_interval_start(self) -> datetime:
        return convert_to_utc(self.interval[0])

    @property
    def data_interval_end(self) -> datetime:
        return convert_to_utc(self.interval[1])

    @cached_property
    def _partition(self) -> tuple[str | None, datetime | None]:
        timetable = self.dag.schedule
        return timetable.partition_of(self.info) if isinstance(timetable, Timetable) else (None, None)

    @property
    def partition_key(self) -> str | None:
        return self._partition[0]

    @property
    def partition_date(self) -> datetime | None:
        return self._partition[1]

    @property
    def run_after(self) -> datetime:
        return self.logical_date if self.info.trigger in ("manual", "asset") else self.data_interval_end

    @property
    def start_date(self) -> datetime | None:
        return from_clock(self.info.started_at)

    @property
    def run_type(self) -> DagRunType:
        if self.info.trigger != "asset":
            return DagRunType(self.info.trigger)
        return DagRunType.DATASET_TRIGGERED if self.dag.defaults.says_dataset else DagRunType.ASSET_TRIGGERED

    @property
    def is_backfill(self) -> bool:
        return self.info.trigger == "backfill"

    @property
    def consumed_asset_events(self) -> list[TriggeringEvent]:
        condition = assets_of(self.dag) if self.info.asset_events else None
        known = list(condition.assets()) if condition else []
        return [TriggeringEvent(event, known) for event in self.info.asset_events]

    consumed_dataset_events = consumed_asset_events

    @property
    def external_trigger(self) -> bool:
        return self.info.trigger == "manual"

    def get_state(self) -> DagRunState:
        return self.state

    def get_dag(self) -> DAG:
        return self.dag

    def get_task_instances(
        self, state: str | Collection[str | None] | None = None, session: object = None
    ) -> list[TaskInstance]:
        known = [self._instance(record) for record in self.runtime.tasks() if self._has(record.node)]
        return [ti for ti in known if not state or ti.state in ([state] if isinstance(state, str) else state)]

    @property
    def task_instances(self) -> list[TaskInstance]:
        return self.get_task_instances()

    def get_task_instance(
        self, task_id: str, session: object = None, *, map_index: int = UNMAPPED
    ) -> TaskInstance | None:
        records = (each for each in self.runtime.tasks() if (each.node, each.index) == (task_id, map_index))
        return next(map(self._instance, records), None)

    def unstarted(self, task_id: str) -> TaskInstance:
        return self._instance(TaskRecord(task_id))

    def _has(self, task_id: str) -> bool:
        return self.dag.has_task(task_id)

    def _task(self, task_id: str) -> BaseOperator:
        return self.dag.get_task(task_id)

    def _instance(self, record: TaskRecord) -> TaskInstance:
        ti = TaskInstance.of(self, self._task(record.node), record.index, record.attempts, record.spent)
        ti.state = task_state(record.state, tried=record.attempts > record.spent)
        ti.start_date, ti.end_date = from_clock(record.started_at), from_clock(record.ended_at)
        return ti


class _Nowhere:
    """The runtime of a run that is not stored."""

    def tasks(self) -> list[TaskRecord]:
        return []

    def pull(self, query: object) -> list[Any]:
        return []


def _several(given: Any) -> list[Any] | None:
    return None if given is None else [given] if isinstance(given, str | datetime) else list(given)
