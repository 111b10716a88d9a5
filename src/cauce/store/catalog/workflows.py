"""The workflows in the server's folder, and how far each of their starters has got."""

from collections import defaultdict
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from msgspec import msgpack
from sqlalchemy import Connection, func, select

from cauce.model.messages import Code
from cauce.model.problems import NotFound, suggest
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import AnyStarter
from cauce.store.catalog import handover, versions
from cauce.store.coordination import notices
from cauce.store.lineage import retiring
from cauce.store.queries import digest
from cauce.store.tables import asset_event, run_key, starter, workflow

_starters = msgpack.Decoder(tuple[AnyStarter, ...])


@dataclass(frozen=True)
class StoredStarter:
    spec: AnyStarter
    workflow: str
    paused: bool
    since: float
    """When it was first seen, or last switched on."""
    confirmed: bool
    """Its catch-up needs no confirmation."""
    last_tick: datetime | None
    last_event: int
    """The newest asset event that it has dealt with."""
    cursor: str | None
    last_key: str | None
    evaluated_at: float | None
    skipped: str | None
    error: str | None


@dataclass(frozen=True)
class StoredWorkflow:
    id: str
    file: str
    present: bool
    version: str
    task_count: int
    changed_at: float
    paused: bool
    starters: list[StoredStarter]


_PROGRESS = [field.name for field in fields(StoredStarter)][1:]


def listed(
    connection: Connection, id: str | None = None, *, absent_too: bool = False
) -> list[StoredWorkflow]:
    query, progress_query = select(workflow).order_by(workflow.c.id), select(starter)
    if id is not None:
        query, progress_query = (
            query.where(workflow.c.id == id),
            progress_query.where(starter.c.workflow == id),
        )
    progress: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in connection.execute(progress_query):
        progress[row.workflow][row.name] = [getattr(row, name) for name in _PROGRESS]
    found = []
    for row in connection.execute(query if absent_too else query.where(workflow.c.present)):
        starters = [StoredStarter(one, *progress[row.id][one.name]) for one in _starters.decode(row.starters)]
        paused = all(one.paused for one in starters) if starters else bool(row.paused)
        found.append(
            StoredWorkflow(
                row.id, row.file, row.present, row.version, row.task_count, row.changed_at, paused, starters
            )
        )
    return found


def get(connection: Connection, id: str) -> StoredWorkflow | None:
    """It may no longer be present."""
    return next(iter(listed(connection, id, absent_too=True)), None)


def find(connection: Connection, id: str) -> StoredWorkflow:
    if (found := get(connection, id)) and found.present:
        return found
    if found:
        raise NotFound(f"{id!r} is no longer in the server's folder. It was in {found.file}.")
    known = connection.scalars(select(workflow.c.id).where(workflow.c.present))
    raise NotFound(f"The server has no workflow {id!r}.{suggest(id, known)} `cauce dags list` shows them.")


def register(connection: Connection, spec: WorkflowSpec, code: Code, now: float) -> None:
    """Make this the workflow's current version. What its starters have done so far stands."""
    handed = handover.get(connection, spec.id)
    spec = handed.aligned(spec)
    row = {
        "file": code.file,
        "present": True,
        "version": versions.save(connection, spec, code, now),
        "starters": msgpack.encode(spec.starters),
        "task_count": len(spec.nodes),
    }
    old = connection.execute(select(workflow).where(workflow.c.id == spec.id)).first()
    if old is None:
        connection.execute(
            workflow.insert(), row | {"id": spec.id, "changed_at": now, "paused": handed.paused}
        )
    elif any(getattr(old, name) != value for name, value in row.items()):
        connection.execute(workflow.update().where(workflow.c.id == spec.id), row | {"changed_at": now})
    else:
        return
    if old is None or old.version != row["version"]:
        retiring.keep_only(connection, spec.id, {node.id for node in spec.nodes}, now)
    if old and not (old.present and old.starters == row["starters"]):
        # A catch-up was confirmed for the schedule as it was.
        connection.execute(starter.update().where(starter.c.workflow == spec.id), {"confirmed": False})
    known = set(connection.scalars(select(starter.c.name).where(starter.c.workflow == spec.id)))
    for new in (one for one in spec.starters if one.name not in known):
        # A pause holds for what is added later. Switching on does not.
        paused = new.paused_at_first or bool(old and old.paused)
        if old is None and handed.paused is not None:
            paused = handed.paused
        address = {"workflow": spec.id, "name": new.name, "last_tick": handed.last_tick}
        connection.execute(starter.insert(), address | _switched(connection, paused, now))
    notices.post(connection, notices.SCHEDULER, "workflow", spec.id)


def take_over(connection: Connection, stored: StoredWorkflow) -> None:
    """Have a workflow that was registered before its handover go on from that too."""
    handed = handover.get(connection, stored.id)
    if handed.last_tick is None:
        return
    behind = starter.c.last_tick.is_(None) | (starter.c.last_tick < handed.last_tick)
    connection.execute(
        starter.update().where(starter.c.workflow == stored.id, behind), {"last_tick": handed.last_tick}
    )
    starters = msgpack.encode([handed.align(one.spec) for one in stored.starters])
    connection.execute(workflow.update().where(workflow.c.id == stored.id), {"starters": starters})
    notices.post(connection, notices.SCHEDULER, "workflow", stored.id)


def withdraw(connection: Connection, id: str) -> None:
    connection.execute(workflow.update().where(workflow.c.id == id), {"present": False})
    notices.post(connection, notices.SCHEDULER, "workflow", id)


def set_paused(connection: Connection, id: str, paused: bool, now: float, name: str | None = None) -> None:
    """Pause or switch on one starter, or all."""
    chosen = [starter.c.workflow == id, starter.c.paused != paused]
    if name is None:
        connection.execute(workflow.update().where(workflow.c.id == id), {"paused": paused})
    else:
        chosen.append(starter.c.name == name)
    connection.execute(starter.update().where(*chosen), _switched(connection, paused, now))
    notices.post(connection, notices.SCHEDULER, "workflow", id)


def advance(connection: Connection, stored: StoredStarter, **progress: Any) -> None:
    address = (starter.c.workflow == stored.workflow, starter.c.name == stored.spec.name)
    connection.execute(starter.update().where(*address), progress)


def claim_key(connection: Connection, stored: StoredStarter, key: str) -> bool:
    """Note a run key. Return False if this starter has used it before."""
    row = {"workflow": stored.workflow, "starter": stored.spec.name, "digest": digest(key)}
    if connection.execute(select(run_key).filter_by(**row)).first():
        return False
    connection.execute(run_key.insert(), row)
    return True


def _switched(connection: Connection, paused: bool, now: float) -> dict[str, Any]:
    # Assets that were updated while it was off start nothing.
    newest = connection.scalar(select(func.max(asset_event.c.serial))) or 0
    return {"paused": paused, "since": now, "confirmed": False, "last_event": newest}
