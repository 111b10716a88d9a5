"""A run's tasks, as task instances."""

from typing import Annotated
from uuid import NAMESPACE_URL, uuid5

from fastapi import Query
from sqlalchemy import Connection

from cauce.authoring.tasks.states import TaskInstanceState, task_state
from cauce.engine.claims import DEFAULT_POOL
from cauce.model.problems import NotFound, Refusal
from cauce.model.runs import UNMAPPED, TaskRecord
from cauce.model.spec import NodeSpec
from cauce.model.states import State
from cauce.scheduler.graphs import graph_of_run
from cauce.server.airflow_api.dialects import Version
from cauce.server.airflow_api.routing import Json, Paging, Spoken, listed, route
from cauce.server.airflow_api.runs import find
from cauce.server.objects.common import iso
from cauce.server.routes.common import Store
from cauce.server.security.access import OF_WORKFLOW, VIEWER
from cauce.store import tables
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun

_PATH = "/dags/{id}/dagRuns/{name}/taskInstances"
_NONE = ("none", "no_status")


class TaskInstanceFilter(Paging):
    state: list[str] = []
    task_id: str | None = None
    map_index: list[int] = []


Filter = Annotated[TaskInstanceFilter, Query()]


@route("GET", _PATH, VIEWER | OF_WORKFLOW)
def list_task_instances(database: Store, version: Spoken, id: str, name: str, wanted: Filter) -> Json:
    states = {None if state in _NONE else state for state in listed(wanted.state)}
    if unknown := states - {None, *TaskInstanceState}:
        raise Refusal(
            f"A task cannot be {unknown.pop()!r}. Choose from none, {', '.join(TaskInstanceState)}."
        )
    with database.read() as connection:
        stored = find(connection, id, name)
        found = [
            task
            for task in _tasks(connection, stored, wanted.task_id)
            if not states or _state(task) in states
            if not wanted.map_index or task.index in wanted.map_index
        ]
        page = wanted.of(
            found,
            {
                "task_id": lambda task: task.node,
                "map_index": lambda task: task.index,
                "state": lambda task: _state(task) or "",
                "start_date": lambda task: task.started_at or 0,
                "end_date": lambda task: task.ended_at or 0,
            },
        )
        shown = [_instance(connection, stored, task, version) for task in page]
    return {"task_instances": shown, "total_entries": len(found)}


@route("GET", _PATH + "/{task}/listMapped", VIEWER | OF_WORKFLOW)
def list_mapped_instances(
    database: Store, version: Spoken, id: str, name: str, task: str, wanted: Filter
) -> Json:
    return list_task_instances(database, version, id, name, wanted.model_copy(update={"task_id": task}))


@route("GET", _PATH + "/{task}", VIEWER | OF_WORKFLOW)
def show_task_instance(database: Store, version: Spoken, id: str, name: str, task: str) -> Json:
    return show_mapped_instance(database, version, id, name, task, UNMAPPED)


# Only digits, so that a route that we lack, such as /tries, is said to be missing.
@route("GET", _PATH + "/{task}/{index:int}", VIEWER | OF_WORKFLOW)
def show_mapped_instance(database: Store, version: Spoken, id: str, name: str, task: str, index: int) -> Json:
    with database.read() as connection:
        stored = find(connection, id, name)
        copies = _tasks(connection, stored, task)
        for one in (one for one in copies if one.index == index):
            return _instance(connection, stored, one, version)
    if copies:
        raise NotFound(f"{task!r} has no map index {index}. Its /listMapped has those that it has.")
    raise NotFound(f"Run {name!r} has no task {task!r}.")


def _tasks(connection: Connection, stored: StoredRun, node: str | None) -> list[TaskRecord]:
    found = runs.tasks(connection, stored.serial, *([] if node is None else [tables.task.c.node == node]))
    if stored.record.state is State.QUEUED:
        # Its tasks are stored when it starts.
        missing = graph_of_run(connection, stored).links.keys() - {task.node for task in found}
        found += (TaskRecord(name) for name in sorted(missing) if node in (None, name))
    return found


def _state(task: TaskRecord) -> TaskInstanceState | None:
    if task.is_asleep and task.deferral:
        return TaskInstanceState.DEFERRED
    if task.is_asleep and task.round:
        return TaskInstanceState.UP_FOR_RESCHEDULE
    return task_state(task.state, tried=task.is_asleep)


def _instance(connection: Connection, stored: StoredRun, task: TaskRecord, version: Version) -> Json:
    links, info = graph_of_run(connection, stored).links.get(task.node), stored.record.info
    node = links.spec if links else NodeSpec(task.node)
    instance = {
        "dag_id": info.workflow,
        "dag_run_id": info.name,
        "task_id": task.node,
        "task_display_name": task.node,
        "map_index": task.index,
        "rendered_map_index": task.key,
        "state": _state(task),
        "start_date": iso(task.started_at),
        "end_date": iso(task.ended_at),
        "duration": task.ended_at - task.started_at if task.started_at and task.ended_at else None,
        "try_number": task.attempts,
        "max_tries": task.spent + node.retry.retries,
        "operator": node.kind,
        "pool": node.pool or DEFAULT_POOL,
        "pool_slots": node.pool_slots,
        "priority_weight": node.priority,
        "queue": node.queue,
        "executor_config": "{}",
        "note": None,
    }
    if version == 2:
        return instance | {"execution_date": iso(info.logical_date)}
    return instance | {
        "id": str(uuid5(NAMESPACE_URL, f"{info.id}/{task.label}")),
        "dag_display_name": info.workflow,
        "logical_date": iso(info.logical_date),
        "run_after": iso(stored.created_at),
    }
