"""One of Airflow's runs, as one of ours that has ended."""

import io
import pickle
from dataclasses import dataclass
from typing import Any, Literal, NoReturn
from uuid import NAMESPACE_URL, uuid5

from msgspec import json, msgpack

from cauce.cli.airflow_import.source import AnyRow
from cauce.engine.clearing import LOST
from cauce.model.problems import Place
from cauce.model.runs import UNMAPPED, RunInfo, RunRecord, TaskRecord
from cauce.model.spec import NodeSpec, WorkflowSpec
from cauce.model.states import State
from cauce.store.catalog import handover

_TRIGGERS: dict[str, Literal["scheduled", "backfill", "asset"]] = {
    "scheduled": "scheduled",
    "backfill": "backfill",
    "dataset_triggered": "asset",
    "asset_triggered": "asset",
}
_FINAL = (State.SUCCESS, State.FAILED, State.SKIPPED, State.UPSTREAM_FAILED, State.REMOVED)


@dataclass(frozen=True)
class Imported:
    record: RunRecord
    tasks: list[TaskRecord]
    kinds: tuple[tuple[str, str], ...]
    """Each task's id and operator."""
    created_at: float
    dated: bool
    begun: bool
    lost_conf: bool

    @property
    def label(self) -> str:
        return f"{self.record.info.workflow}/{self.record.info.name}"

    def spec(self) -> WorkflowSpec:
        """Airflow keeps no record of the graph that a run had."""
        nodes = tuple(NodeSpec(id, kind=kind) for id, kind in self.kinds)
        return WorkflowSpec(self.record.info.workflow, Place(""), nodes)


def translated(run: AnyRow, tasks: list[AnyRow], version: int) -> Imported:
    given_date = run.logical_date or run.execution_date
    date = given_date or run.run_after
    started_at = (run.start_date or run.queued_at or run.end_date or date).timestamp()
    state = State(run.state) if run.state in (State.SUCCESS, State.FAILED) else State.CANCELLED
    records = [_task(row, state) for row in tasks]
    latest = max([started_at, *(task.ended_at or 0 for task in records)])
    config = _config(run.conf)
    info = RunInfo(
        # The same at each import.
        str(uuid5(NAMESPACE_URL, f"airflow:{run.dag_id}/{run.run_id}")),
        run.dag_id,
        run.run_id,
        date,
        run.data_interval_start or date,
        run.data_interval_end or date,
        started_at,
        _TRIGGERS.get(run.run_type, "manual"),
        config or {},
        {handover.TAG: f"Airflow {version}"},
    )
    reason = f"It was still {run.state} in Airflow" if state is State.CANCELLED else None
    return Imported(
        RunRecord(info, state, run.end_date.timestamp() if run.end_date else latest, reason),
        sorted(records, key=lambda task: (task.node, task.index)),
        tuple(sorted({row.task_id: row.operator or "" for row in tasks}.items())),
        run.queued_at.timestamp() if run.queued_at else started_at,
        dated=given_date is not None,
        begun=state is not State.CANCELLED or any(row.try_number or row.state in _FINAL for row in tasks),
        lost_conf=config is None,
    )


def _task(row: AnyRow, of_run: State) -> TaskRecord:
    # A task that was added to its DAG after a run had succeeded has a row in it, and no state.
    unfinished = State.SKIPPED if of_run is State.SUCCESS else State.CANCELLED
    state = State(row.state) if row.state in _FINAL else unfinished
    started_at = row.start_date.timestamp() if row.start_date and row.try_number else None
    return TaskRecord(
        row.task_id,
        UNMAPPED if row.map_index is None else row.map_index,
        state=state,
        attempts=row.try_number or 0,
        started_at=started_at,
        ended_at=row.end_date.timestamp() if row.end_date else started_at,
        produced={LOST: None} if state is State.SUCCESS else {},
    )


class _PlainData(pickle.Unpickler):
    """Whoever could write to Airflow's database must not get to run code here."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(name)


def _config(stored: Any) -> dict[str, Any] | None:
    """Airflow 2 pickles it, and 3 keeps JSON, which only some drivers decode. None if it is of no use."""
    try:
        if isinstance(stored, bytes):
            stored = _PlainData(io.BytesIO(stored)).load()
        elif isinstance(stored, str):
            stored = json.decode(stored)
        config = json.decode(json.encode(stored or {}), type=dict[str, Any])
        # It would go to a worker so, if the run were taken up again.
        msgpack.encode(config)
    except Exception:
        # A damaged pickle can raise anything.
        return None
    return config
