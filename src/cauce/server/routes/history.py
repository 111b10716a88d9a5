"""What a run recorded: its events and its logs."""

import codecs
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi import Path as InPath
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model.events import EventKind
from cauce.model.problems import NotFound, suggest
from cauce.model.runs import TaskRecord
from cauce.model.states import State
from cauce.server.access import OF_RUN, VIEWER
from cauce.server.objects import Page, Time, iso
from cauce.server.routes.common import Store, Window
from cauce.server.run_objects import TaskError, error_object, shown_index
from cauce.store import runs

router = APIRouter(prefix="/api/runs", tags=["runs"])

_PIECE = 1 << 20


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


class LogText(TypedDict):
    """Read on from `next_offset`, until that reaches `size`."""

    text: str
    next_offset: int
    size: int


class _Tasks(dict[tuple[str, int], TaskRecord]):
    def __init__(self, connection: Connection, serial: int) -> None:
        super().__init__(((task.node, task.index), task) for task in runs.tasks(connection, serial))

    def of(self, node: str | None, index: int, attempt: int | None) -> OfTask:
        if node is None:
            return _OF_RUN
        # Clearing may have dropped a mapped copy.
        task = self.get((node, index)) or TaskRecord(node, index)
        return {"task": node, "index": shown_index(task), "label": task.label, "attempt": attempt}


_OF_RUN = OfTask(task=None, index=None, label=None, attempt=None)


@router.get("/{id}/events", openapi_extra=VIEWER | OF_RUN)
def list_events(database: Store, window: Window, id: str) -> Page[Event]:
    """Oldest first."""
    with database.read() as connection:
        serial = runs.find(connection, id).serial
        tasks, page = _Tasks(connection, serial), window.of(runs.events(connection, serial))
    items: list[Event] = [
        {
            "at": iso(logged.at),
            **tasks.of(logged.node, logged.index, logged.attempt),
            "kind": event.kind,
            "name": event.name,
            "message": event.message,
            "passed": event.passed,
            "metadata": {key: {"kind": one.kind, "value": one.value} for key, one in event.metadata.items()},
        }
        for logged in page["items"]
        for event in [logged.event]
    ]
    return {"items": items, "total": page["total"]}


@router.get("/{id}/logs", openapi_extra=VIEWER | OF_RUN)
def list_logs(
    database: Store, window: Window, id: str, task: str | None = None, attempt: int | None = None
) -> Page[Log]:
    """Oldest first. `task` is an id, or a label such as `load[3]`."""
    assert database.home is not None
    with database.read() as connection:
        stored = runs.find(connection, id)
        tasks, attempts = _Tasks(connection, stored.serial), runs.attempts(connection, stored)
    names = {name for one in tasks.values() for name in (one.node, one.label)}
    if task is not None and task not in names:
        raise NotFound(f"The run has no task {task!r}.{suggest(task, names)} `cauce runs show` lists them.")
    logs: list[Log] = []
    for one in attempts:
        of = tasks.of(one.id.node, one.id.index, one.id.number)
        if task in (None, of["task"], of["label"]) and attempt in (None, one.id.number):
            path, error = database.home.log(one.id), error_object(one.error) if one.error else None
            logs.append({**of, "state": one.state, "error": error, "file": path.name, "size": _size(path)})
    path = database.home.run_log(stored.record.info.id)
    if task is None and (size := _size(path)):
        logs.append({**_OF_RUN, "state": None, "error": None, "file": path.name, "size": size})
    return window.of(logs)


@router.get("/{id}/logs/{file}", openapi_extra=VIEWER | OF_RUN)
def read_log(
    database: Store,
    id: str,
    file: Annotated[str, InPath(pattern=r"^[!-.0-~]+\.log$", max_length=255)],
    offset: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=4, le=_PIECE)] = _PIECE,
) -> LogText:
    """Up to `limit` bytes of a `file` that the list of logs names. It is empty until something is written."""
    assert database.home is not None
    with database.read() as connection:
        path = database.home.logs(runs.find(connection, id).record.info.id) / file
    data = b""
    with suppress(FileNotFoundError), path.open("rb") as opened:
        opened.seek(min(offset, _size(path)))
        data = opened.read(limit)
    # A character that the limit has cut in two is left for the next piece.
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(data, final=len(data) < limit)
    return {"text": text, "next_offset": offset + len(data) - len(decoder.getstate()[0]), "size": _size(path)}


def _size(path: Path) -> int:
    """An attempt that wrote nothing has no file."""
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0
