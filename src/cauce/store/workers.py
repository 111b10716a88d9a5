"""Workers on other machines, the attempts that are offered to them, and what they report.

An attempt has a ``job`` row from the turn that starts it until its end is reported. A worker claims it once.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import msgpack
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from cauce.model.messages import Ended, Recorded
from cauce.model.remote import Join, Offer
from cauce.model.runs import AttemptId
from cauce.store import leases, notices
from cauce.store.sealing import Sealer
from cauce.store.tables import job, report, worker

Report = Recorded | Ended

_attempts, _reports = msgpack.Decoder(AttemptId), msgpack.Decoder(Report)
_workers = select(
    *worker.c["serial", "name", "queues", "slots", "draining", "requests", "joined_at", "seen_at"]
)
_by_digest = _workers.where(worker.c.digest == bindparam("digest"))
_renew = worker.update().where(worker.c.serial == bindparam("at_serial"))
_jobs = select(*job.c["id", "attempt", "version", "queue", "worker", "stop"])
_held = _jobs.where(job.c.worker == bindparam("worker"))
_named = job.c.id.in_(bindparam("ids", expanding=True))
_claimable = select(*job.c["id", "attempt", "queue", "worker", "body"]).where(_named)
_update_jobs, _delete_jobs = job.update().where(_named), job.delete().where(_named)
_pending = select(report.c.body).order_by(report.c.serial)


@dataclass(frozen=True)
class Worker:
    id: int
    name: str
    queues: list[str]
    slots: int
    draining: bool
    requests: int
    """The number of its latest request."""
    joined_at: float
    seen_at: float
    """By the database's clock."""


@dataclass(frozen=True)
class Job:
    id: str
    attempt: AttemptId
    version: str
    queue: str
    worker: int | None
    stop: bool


def join(connection: Connection, digest: str, joining: Join) -> None:
    """``digest`` is that of the worker's key. Joining again changes nothing."""
    if find(connection, digest) is None:
        now = leases.now(connection)
        row = {"digest": digest, "name": joining.name, "queues": msgpack.encode(joining.queues)}
        fresh = {"slots": joining.slots, "draining": False, "requests": 0, "joined_at": now, "seen_at": now}
        connection.execute(worker.insert(), row | fresh)
        notices.post(connection, notices.SCHEDULER, "workers")


def find(connection: Connection, digest: str) -> Worker | None:
    row = connection.execute(_by_digest, {"digest": digest}).first()
    return None if row is None else _worker(*row)


def listed(connection: Connection) -> list[Worker]:
    return [_worker(*row) for row in connection.execute(_workers.order_by(worker.c.name, worker.c.serial))]


def renew(connection: Connection, one: Worker, request: int, *, draining: bool) -> None:
    row = {"requests": request, "seen_at": leases.now(connection), "draining": draining}
    connection.execute(_renew, row | {"at_serial": one.id})
    if draining != one.draining:
        notices.post(connection, notices.SCHEDULER, "workers")


def remove(connection: Connection, one: Worker) -> None:
    """Call it once the worker holds no job."""
    connection.execute(worker.delete().where(worker.c.serial == one.id))
    notices.post(connection, notices.SCHEDULER, "workers")


def slots_by_queue(among: Iterable[Worker]) -> Counter[str]:
    """A worker's slots count for each of its queues."""
    slots: Counter[str] = Counter()
    for one in among:
        slots.update(dict.fromkeys(() if one.draining else one.queues, one.slots))
    return slots


def load(connection: Connection) -> dict[int | None, int]:
    """Return how many jobs each worker holds."""
    rows = connection.execute(select(job.c.worker, func.count()).group_by(job.c.worker))
    return dict(rows.tuples().all())


def offer(connection: Connection, sealer: Sealer, offers: Sequence[tuple[str, str, Offer]]) -> None:
    """Each comes after its id and its queue. It is sealed, since it holds the run's config."""
    rows = [
        {"id": id, "attempt": msgpack.encode(one.job.attempt.id), "version": one.version, "queue": queue}
        | {"stop": False, "body": sealer.seal(msgpack.encode(one))}
        for id, queue, one in offers
    ]
    if rows:
        connection.execute(job.insert(), rows)


def jobs(connection: Connection, *conditions: ColumnElement[bool]) -> list[Job]:
    return [_job(*row) for row in connection.execute(_jobs.where(*conditions))]


def unclaimed(connection: Connection) -> list[Job]:
    return jobs(connection, job.c.worker.is_(None))


def held(connection: Connection, one: Worker) -> dict[str, Job]:
    return {row.id: _job(*row) for row in connection.execute(_held, {"worker": one.id})}


def claim(
    connection: Connection, sealer: Sealer, one: Worker, ids: Collection[str]
) -> list[tuple[str, AttemptId, bytes]]:
    """Return the id, the attempt and the encoded offer of each job that is now this worker's."""
    rows = connection.execute(_claimable, {"ids": list(ids)}).all() if ids else []
    granted = [row for row in rows if row.worker in (None, one.id) and row.queue in one.queues]
    if granted:
        connection.execute(_update_jobs, {"ids": [row.id for row in granted], "worker": one.id})
    return [(row.id, _attempts.decode(row.attempt), sealer.unseal(row.body)) for row in granted]


def stop(connection: Connection, id: str) -> None:
    connection.execute(_update_jobs, {"ids": [id], "stop": True})


def post(connection: Connection, sealer: Sealer, reports: Sequence[tuple[str, Report]]) -> None:
    """Leave jobs' reports for the scheduler. A job's end is its last."""
    if not reports:
        return
    rows = [{"job": id, "body": sealer.seal(msgpack.encode(one))} for id, one in reports]
    connection.execute(report.insert(), rows)
    if ended := [id for id, one in reports if isinstance(one, Ended)]:
        connection.execute(_delete_jobs, {"ids": ended})
    notices.ring_after_commit(connection, notices.SCHEDULER)


def reporting(connection: Connection) -> set[str]:
    """Return the jobs with reports that the scheduler has yet to take."""
    return set(connection.scalars(select(report.c.job)))


def take_reports(connection: Connection, sealer: Sealer) -> list[Report]:
    """Return and delete them. Call it in a write."""
    bodies = connection.scalars(_pending).all()
    if bodies:
        connection.execute(report.delete())
    return [_reports.decode(sealer.unseal(body)) for body in bodies]


def _worker(id: int, name: str, queues: bytes, *others: Any) -> Worker:
    return Worker(id, name, msgpack.decode(queues), *others)


def _job(id: str, attempt: bytes, *others: Any) -> Job:
    return Job(id, _attempts.decode(attempt), *others)
