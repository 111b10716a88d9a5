"""What a run recorded: its events and its logs."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi import Path as InPath
from fastapi.responses import StreamingResponse
from msgspec import msgpack
from sqlalchemy import Connection, Row, func
from typing_extensions import TypedDict

from cauce.model import events
from cauce.model.errors import ErrorInfo
from cauce.model.events import EventKind
from cauce.model.problems import NotFound, suggest
from cauce.model.runs import AttemptId, TaskRecord
from cauce.model.states import State
from cauce.scheduler.graphs import graph_of_run
from cauce.server import log_files
from cauce.server.log_files import PIECE, LogText
from cauce.server.objects.common import Page, Time, iso
from cauce.server.objects.runs import TaskError, error_object, shown_index
from cauce.server.routes.common import LARGEST, Store, Window
from cauce.server.security.access import OF_RUN, VIEWER
from cauce.store import tables
from cauce.store.database import Database
from cauce.store.execution import history, runs
from cauce.store.execution.runs import StoredRun

router = APIRouter(prefix="/api/runs", tags=["runs"])

_TAIL = 4096

AttemptNumber = Annotated[int | None, Query(ge=0, le=LARGEST)]
LogFile = Annotated[str, InPath(pattern=r"^[!-.0-~]+\.log$", max_length=255)]


class OfTask(TypedDict):
    """All null for what concerns the run itself."""

    task: str | None
    index: int | str | None
    label: str | None
    attempt: int | None


class Metadata(TypedDict):
    kind: str
    value: Any


class Event(OfTask):
    position: int
    at: Time
    kind: EventKind
    name: str | None
    message: str | None
    passed: bool | None
    metadata: dict[str, Metadata]


class Log(OfTask):
    """An attempt's log, or that of the run's callbacks. `size` is in bytes."""

    state: State | None
    error: TaskError | None
    file: str
    size: int


class LogTail(OfTask, LogText):
    state: State | None
    file: str


_OF_RUN = OfTask(task=None, index=None, label=None, attempt=None)


def tasks_named(connection: Connection, stored: StoredRun, name: str) -> list[TaskRecord]:
    if found := history.named(connection, stored.serial, name):
        return found
    nodes = graph_of_run(connection, stored).links
    # A queued run's tasks are not stored yet.
    if name in nodes:
        return [TaskRecord(name)]
    raise NotFound(f"The run has no task {name!r}.{suggest(name, nodes)} `cauce runs show` lists them.")


@router.get("/{id}/events", openapi_extra=VIEWER | OF_RUN)
def list_events(
    database: Store,
    window: Window,
    id: str,
    task: str | None = None,
    attempt: AttemptNumber = None,
    kind: Annotated[list[EventKind] | None, Query()] = None,
    text: Annotated[str, Query(max_length=250)] = "",
    newest_first: bool = False,
) -> Page[Event]:
    """`task` is an id, or a label such as `load[3]`. `text` is sought in task ids, and in what is said."""
    event = tables.event.c
    with database.read() as connection:
        stored = runs.find(connection, id)
        conditions = [event.run == stored.serial]
        if task is not None:
            conditions.append(history.of_tasks(tables.event, tasks_named(connection, stored, task)))
        if attempt is not None:
            conditions.append(event.attempt == attempt)
        if kind:
            conditions.append(event.kind.in_(kind))
        conditions += (
            event.words.contains(word, autoescape=True) | event.node.icontains(word, autoescape=True)
            for word in text.lower().split()
        )
        order = [event.position.desc() if newest_first else event.position]
        rows, total = history.page(connection, tables.event, conditions, order, window.limit, window.offset)
    items: list[Event] = [
        {
            "position": row.position,
            "at": iso(row.at),
            **_of_task(row, row.attempt),
            "kind": told.kind,
            "name": told.name,
            "message": told.message,
            "passed": told.passed,
            "metadata": {key: {"kind": one.kind, "value": one.value} for key, one in told.metadata.items()},
        }
        for row in rows
        for told in [msgpack.decode(row.body, type=events.Event)]
    ]
    return {"items": items, "total": total}


@router.get("/{id}/logs", openapi_extra=VIEWER | OF_RUN)
def list_logs(
    database: Store, window: Window, id: str, task: str | None = None, attempt: AttemptNumber = None
) -> Page[Log]:
    """Oldest first. `task` is an id, or a label such as `load[3]`."""
    column = tables.attempt.c
    with database.read() as connection:
        stored = runs.find(connection, id)
        conditions = [column.run == stored.serial]
        if task is not None:
            conditions.append(history.of_tasks(tables.attempt, tasks_named(connection, stored, task)))
        if attempt is not None:
            conditions.append(column.number == attempt)
        order = [column.started_at, column.node, column.idx]
        rows, total = history.page(connection, tables.attempt, conditions, order, window.limit, window.offset)
    run = stored.record.info.id
    logs: list[Log] = [
        {
            **_of_task(row, row.number),
            "state": row.state,
            "error": row.error and error_object(msgpack.decode(row.error, type=ErrorInfo)),
            "file": path.name,
            "size": log_files.size_of(database.files, path),
        }
        for row in rows
        for path in [log_files.PATHS.log(AttemptId(run, row.node, row.idx, row.number))]
    ]
    path = log_files.PATHS.run_log(run)
    if task is None and (size := log_files.size_of(database.files, path)):
        if window.offset <= total < window.offset + window.limit:
            logs.append({**_OF_RUN, "state": None, "error": None, "file": path.name, "size": size})
        total += 1
    return {"items": logs, "total": total}


@router.get("/{id}/output", openapi_extra=VIEWER | OF_RUN)
def list_log_tails(
    database: Store, id: str, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Page[LogTail]:
    """The last 4 KiB that each attempt wrote, if any, in the order they began; then the run's own log.

    It covers the `limit` attempts that were last at work. `total` counts all attempts.
    """
    column = tables.attempt.c
    with database.read() as connection:
        stored = runs.find(connection, id)
        order = [column.ended_at.is_not(None), func.coalesce(column.ended_at, column.started_at).desc()]
        rows, total = history.page(connection, tables.attempt, [column.run == stored.serial], order, limit, 0)
    run = stored.record.info.id
    logs = [
        (
            _of_task(row, row.number),
            row.state,
            log_files.PATHS.log(AttemptId(run, row.node, row.idx, row.number)),
        )
        for row in sorted(rows, key=lambda row: (row.started_at, row.node, row.idx))
    ]
    tails: list[LogTail] = [
        {**of, "state": state, "file": path.name, **log_files.before(database.files, path, size, _TAIL)}
        for of, state, path in (*logs, (_OF_RUN, None, log_files.PATHS.run_log(run)))
        if (size := log_files.size_of(database.files, path))
    ]
    return {"items": tails, "total": total}


@router.get("/{id}/logs/{file}", openapi_extra=VIEWER | OF_RUN)
def read_log(
    database: Store,
    id: str,
    file: LogFile,
    offset: Annotated[int | None, Query(ge=0, le=2**53)] = None,
    limit: Annotated[int, Query(ge=4, le=PIECE)] = PIECE,
    backwards: bool = False,
) -> LogText:
    """Up to `limit` bytes of a `file` that the list of logs names. It is empty until something is written.

    They follow `offset`, or the file's start. With `backwards` they precede it, or the file's end.
    """
    path = _path(database, id, file)
    if backwards:
        return log_files.before(database.files, path, offset, limit)
    return log_files.after(database.files, path, offset or 0, limit)


@router.get("/{id}/logs/{file}/download", response_class=StreamingResponse, openapi_extra=VIEWER | OF_RUN)
def download_log(database: Store, id: str, file: LogFile) -> StreamingResponse:
    """The whole of it, as it was written."""
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(file, safe='')}"}
    return StreamingResponse(
        log_files.whole(database.files, _path(database, id, file)), 200, headers, "text/plain"
    )


def _path(database: Database, id: str, file: str) -> Path:
    with database.read() as connection:
        return log_files.PATHS.logs(runs.find(connection, id).record.info.id) / file


def _of_task(row: Row[Any], attempt: int | None) -> OfTask:
    if row.node is None:
        return _OF_RUN
    task = TaskRecord(row.node, row.idx, row.part_key)
    return {"task": task.node, "index": shown_index(task), "label": task.label, "attempt": attempt}
