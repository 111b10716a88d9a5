"""A stored run, as the API gives it and as ``cauce run`` prints it."""

import json
from typing import Any

from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model.errors import ErrorInfo
from cauce.model.runs import UNMAPPED, AttemptId, TaskRecord
from cauce.model.states import State
from cauce.model.targets import Target
from cauce.scheduler.graphs import graph_of_run
from cauce.server.objects.common import Time, iso
from cauce.store.execution import overview, runs, values
from cauce.store.execution.runs import StoredRun


class RunSummary(TypedDict):
    """`name` is what Airflow calls its run id. A run that is not `served` belongs to a `cauce run`."""

    run_id: str
    workflow: str
    state: State
    started_at: Time | None
    ended_at: Time | None
    name: str
    logical_date: Time
    interval_start: Time
    interval_end: Time
    partition: str | None
    reason: str | None
    created_at: Time
    trigger: str
    backfill: int | None
    tags: dict[str, str]
    served: bool


class TaskError(TypedDict):
    """`code` is the user's own line, at `file` and `line`."""

    message: str
    file: str | None
    line: int | None
    code: str | None


class TaskSummary(TypedDict):
    """`label` names one copy of a mapped task, as `load[3]`."""

    id: str
    index: int | str | None
    label: str
    state: State


class Task(TaskSummary):
    attempts: int
    value: Any
    started_at: Time | None
    ended_at: Time | None
    error: TaskError | None


class Cause(TaskError):
    """`task` is the label of the task that was the first to fail."""

    task: str


class ListedRun(RunSummary):
    cause: Cause | None


class Run(RunSummary):
    tasks: list[Task]


def run_summary(stored: StoredRun) -> RunSummary:
    record, info = stored.record, stored.record.info
    return {
        "run_id": info.id,
        "workflow": info.workflow,
        "state": record.state,
        "started_at": None if record.state is State.QUEUED else iso(info.started_at),
        "ended_at": iso(record.ended_at),
        "name": info.name,
        "logical_date": iso(info.logical_date),
        "interval_start": iso(info.interval_start),
        "interval_end": iso(info.interval_end),
        "partition": partition_text(info.target),
        "reason": record.reason,
        "created_at": iso(stored.created_at),
        "trigger": info.trigger,
        "backfill": stored.backfill,
        "tags": info.tags,
        "served": stored.owner is None,
    }


def partition_text(target: Target | None) -> str | None:
    """A key, or a range as `FIRST...LAST`."""
    choice = None if target is None else target.partition
    return choice if isinstance(choice, str | None) else f"{choice.first}...{choice.last}"


def listed_runs(connection: Connection, found: list[StoredRun]) -> list[ListedRun]:
    failed = [one.serial for one in found if one.record.state is State.FAILED]
    causes: dict[int, Cause] = {
        serial: {**error_object(error), "task": label}
        for serial, (label, error) in overview.causes(connection, failed).items()
    }
    return [{**run_summary(one), "cause": causes.get(one.serial)} for one in found]


def run_object(connection: Connection, stored: StoredRun) -> Run:
    nodes = graph_of_run(connection, stored).spec.nodes
    positions = {node.id: position for position, node in enumerate(nodes)}
    defaults = {node.id: node.default_output or "" for node in nodes}
    shown, errors = values.shown(connection, stored.serial), runs.errors(connection, stored)
    records = runs.tasks(connection, stored.serial)
    if stored.record.state is State.QUEUED:
        # Its tasks are stored when it starts.
        records += map(TaskRecord, positions.keys() - {task.node for task in records})
    tasks: list[Task] = []
    for task in sorted(records, key=lambda task: positions.get(task.node, len(nodes))):
        value = shown.get((task.node, task.index, defaults.get(task.node, "")))
        error = errors.get(AttemptId(stored.record.info.id, task.node, task.index, task.attempts))
        tasks.append(
            {
                **task_summary(task),
                "attempts": task.attempts,
                "value": json.loads(value) if value and task.state is State.SUCCESS else None,
                "started_at": iso(task.started_at),
                "ended_at": iso(task.ended_at),
                "error": error_object(error) if error and task.attempts > task.spent else None,
            }
        )
    return {**run_summary(stored), "tasks": tasks}


def task_summary(task: TaskRecord) -> TaskSummary:
    return {"id": task.node, "index": shown_index(task), "label": task.label, "state": task.state}


def shown_index(task: TaskRecord) -> int | str | None:
    return None if task.index == UNMAPPED else task.index if task.key is None else task.key


def error_object(error: ErrorInfo) -> TaskError:
    place = error.place
    return {
        "message": error.summary,
        "file": None if place is None else place.file,
        "line": None if place is None else place.line,
        "code": error.code,
    }
