"""Workers on other machines, their queues and their load."""

from collections import Counter
from typing import Literal

from fastapi import APIRouter
from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from cauce.model.remote import DEFAULT_QUEUE
from cauce.model.states import State
from cauce.scheduler.graphs import graph_of
from cauce.server.objects.common import Time, iso
from cauce.server.routes.common import Store
from cauce.server.security.access import VIEWER
from cauce.store.coordination import facts, leases, workers
from cauce.store.coordination.facts import Capacity
from cauce.store.execution import runs
from cauce.store.tables import run, task

router = APIRouter(prefix="/api/workers", tags=["workers"])

_SILENT = 10.0


class Worker(TypedDict):
    """A `silent` one has not been heard from for 10 s, and goes when its lease ends."""

    id: int
    name: str
    state: Literal["working", "draining", "silent"]
    queues: list[str]
    slots: int
    running: int
    joined_at: Time
    seen_at: Time


class Queue(TypedDict):
    """A `local` one is run by the server, in its own slots. A worker's slots count for each of its queues."""

    name: str
    local: bool
    workers: int
    slots: int
    running: int
    queued: int


class Workers(TypedDict):
    """Without a `broker`, every queue is local."""

    broker: bool
    workers: list[Worker]
    queues: list[Queue]


@router.get("", openapi_extra=VIEWER)
def list_workers(database: Store) -> Workers:
    with database.read() as connection:
        listed, load, now = workers.listed(connection), workers.load(connection), leases.now(connection)
        capacity = facts.get(connection, Capacity) or Capacity(0, 0)
        running, queued = _tasks_by_queue(connection)
    local, slots = capacity.local_queues, workers.slots_by_queue(listed)
    names = {*running, *queued, *(name for one in listed for name in one.queues)}
    return {
        "broker": local is not None,
        "workers": [
            {
                "id": one.id,
                "name": one.name,
                "state": "silent"
                if now - one.seen_at > _SILENT
                else "draining"
                if one.draining
                else "working",
                "queues": one.queues,
                "slots": one.slots,
                "running": load.get(one.id, 0),
                "joined_at": iso(one.joined_at),
                "seen_at": iso(one.seen_at),
            }
            for one in listed
            # A server's own has no queues, and matters only while it holds a former leader's tasks.
            if one.queues or one.id in load
        ],
        "queues": [
            {
                "name": name,
                "local": (is_local := local is None or name in local),
                "workers": 0 if is_local else sum(name in one.queues and not one.draining for one in listed),
                "slots": capacity.slots if is_local else slots[name],
                "running": running[name],
                "queued": queued[name],
            }
            for name in sorted(names)
        ],
    }


def _tasks_by_queue(connection: Connection) -> tuple[Counter[str], Counter[str]]:
    """An attempt that no worker has claimed yet counts as queued."""
    running, queued = Counter[str](), Counter[str]()
    alike = (run.c.version, task.c.node, task.c.state)
    query = select(*alike, func.count()).join_from(run, task, task.c.run == run.c.serial)
    query = query.where(
        run.c.state == State.RUNNING, runs.SERVED, task.c.state.in_([State.QUEUED, State.RUNNING])
    )
    for version, node, state, count in connection.execute(query.group_by(*alike)).all():
        name = graph_of(connection, version).links[node].spec.queue or DEFAULT_QUEUE
        (queued if state == State.QUEUED else running)[name] += count
    unclaimed = Counter(job.queue for job in workers.unclaimed(connection))
    return running - unclaimed, queued + unclaimed
