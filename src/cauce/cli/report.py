"""A stored run, for people and as JSON."""

import json
import sys
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from cauce.cli.output import duration, iso, nearby, printable, show, show_json, show_table, stamp
from cauce.model.errors import ErrorInfo
from cauce.model.runs import UNMAPPED, AttemptId, RunRecord, TaskRecord
from cauce.model.states import State
from cauce.store import runs, values, versions

_FAILURES_SHOWN = 10
_VALUE_WIDTH = 60


@dataclass(frozen=True)
class _Task:
    record: TaskRecord
    value: str | None
    error: ErrorInfo | None


def summary_json(record: RunRecord) -> dict[str, Any]:
    info = record.info
    return {
        "run_id": info.id,
        "workflow": info.workflow,
        "state": record.state,
        "started_at": iso(info.started_at),
        "ended_at": iso(record.ended_at),
        "name": info.name,
        "logical_date": iso(info.logical_date),
        "interval_start": iso(info.interval_start),
        "interval_end": iso(info.interval_end),
        "reason": record.reason,
    }


def index_json(task: TaskRecord) -> int | str | None:
    return None if task.index == UNMAPPED else task.index if task.key is None else task.key


def show_run(connection: Connection, run_id: str, as_json: bool) -> None:
    record, tasks = _read(connection, run_id)
    if as_json:
        show_json(summary_json(record) | {"tasks": list(map(_task_json, tasks))})
        return
    info = record.info
    show(f"Run {info.id} of {info.workflow} for {iso(info.logical_date)}, started {stamp(info.started_at)}\n")
    show_table(["TASK", "STATE", "ATTEMPTS", "TOOK", "VALUE"], map(_task_row, tasks))
    show(_ending(record, tasks))


def show_ending(connection: Connection, run_id: str, as_json: bool) -> None:
    """Say how a run went, after its progress has been shown."""
    record, tasks = _read(connection, run_id)
    print(printable(_ending(record, tasks)), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        show_json(summary_json(record) | {"tasks": list(map(_task_json, tasks))})


def _read(connection: Connection, run_id: str) -> tuple[RunRecord, list[_Task]]:
    stored = runs.find(connection, run_id)
    nodes = versions.spec_of(connection, stored.version).nodes
    positions = {node.id: position for position, node in enumerate(nodes)}
    defaults = {node.id: node.default_output or "" for node in nodes}
    shown, errors = values.shown(connection, stored.serial), runs.errors(connection, stored)
    records = sorted(
        runs.tasks(connection, stored.serial), key=lambda task: positions.get(task.node, len(nodes))
    )
    return stored.record, [
        _Task(
            task,
            shown.get((task.node, task.index, defaults[task.node])) if task.state is State.SUCCESS else None,
            errors.get(AttemptId(stored.record.info.id, task.node, task.index, task.attempts))
            if task.attempts > task.spent
            else None,
        )
        for task in records
    ]


def _task_json(task: _Task) -> dict[str, Any]:
    record, error = task.record, task.error
    place = error and error.place
    return {
        "id": record.node,
        "index": index_json(record),
        "state": record.state,
        "attempts": record.attempts,
        "value": task.value and json.loads(task.value),
        "started_at": iso(record.started_at),
        "ended_at": iso(record.ended_at),
        "error": error
        and {"message": error.summary, "file": place and place.file, "line": place and place.line},
    }


def _task_row(task: _Task) -> list[object]:
    record = task.record
    value = json.dumps(json.loads(task.value), ensure_ascii=False) if task.value else ""
    value = value if len(value) <= _VALUE_WIDTH else f"{value[: _VALUE_WIDTH - 3]}..."
    return [record.label, record.state, record.attempts, duration(record.started_at, record.ended_at), value]


def _ending(record: RunRecord, tasks: list[_Task]) -> str:
    failed = [task for task in tasks if task.error and task.record.state is State.FAILED]
    lines = [""]
    for task in failed[:_FAILURES_SHOWN]:
        assert task.error is not None
        lines += [f"{task.record.label} failed:", textwrap.indent(nearby(task.error.headline()), "  "), ""]
    if len(failed) > _FAILURES_SHOWN:
        lines += [f"{len(failed) - _FAILURES_SHOWN} more tasks failed.", ""]
    counts = Counter(task.record.state for task in tasks)
    tally = ", ".join(f"{counts[state]} {state}" for state in State if counts[state]) or "no tasks"
    took = f" in {duration(record.info.started_at, record.ended_at)}" if record.ended_at else ""
    lines.append(f"{record.info.workflow}: {record.state}{took} ({tally})")
    if record.reason:
        lines.append(f"{record.reason}.")
    if record.state in (State.FAILED, State.CANCELLED):
        short = record.info.id[:8]
        lines.append(
            f"Read the logs with `cauce runs logs {short}`, and go on with `cauce runs retry {short}`."
        )
    return "\n".join(lines)
