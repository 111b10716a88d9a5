"""Workers on other machines, the attempts that are offered to them, and what they report.

An attempt has a ``job`` row from the turn that starts it until its end is reported. A worker claims it once.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec import msgpack
from sqlalchemy import ColumnElement, Connection, Update, bindparam, case, func, select

from cauce.model.messages import Ended, Recorded
from cauce.model.remote import Join, Offer
from cauce.model.runs import AttemptId
from cauce.store.coordination import leases, notices
from cauce.store.sealing import Sealer
from cauce.store.tables import job, report, worker

Report = Recorded | Ended

_attempts, _reports = msgpack.Decoder(AttemptId), msgpack.Decoder(Report)
_WORKER = worker.c[
    "serial", "name", "queues", "slots", "draining", "requests", "joined_at", "seen_at", "lease"
]
_JOB = job.c["id", "attempt", "version", "queue", "worker", "stop", "fault"]
_workers, _jobs = select(*_WORKER), select(*_JOB)
_by_digest = _workers.where(worker.c.digest == bindparam("digest"))
_with_jobs = (
    select(worker.c.digest, *_WORKER, *_JOB)
    .outerjoin_from(worker, job, job.c.worker == worker.c.serial)
    .where(worker.c.digest.in_(bindparam("digests", expanding=True)))
)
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
    lease: float
    """Seconds after that for which its tasks may be alive. Servers differ in what they grant."""


@dataclass(frozen=True)
class Job:
    id: str
    attempt: AttemptId
    version: str
    queue: str
    worker: int | None
    stop: bool
    fault: str | None
    """Why it fails, whatever its worker reports."""


def join(connection: Connection, digest: str, joining: Join, lease: float) -> None:
    """``digest`` is that of the worker's key. Joining again changes nothing."""
    if find(connection, digest) is None:
        now = leases.now(connection)
        row = {"digest": digest, "name": joining.name, "queues": msgpack.encode(joining.queues)}
        fresh = {"slots": joining.slots, "draining": False, "requests": 0, "joined_at": now, "seen_at": now}
        connection.execute(worker.insert(), row | fresh | {"lease": lease})
        notices.post(connection, notices.SCHEDULER, "workers")


def find(connection: Connection, digest: str) -> Worker | None:
    row = connection.execute(_by_digest, {"digest": digest}).first()
    return None if row is None else _worker(*row)


def with_jobs(connection: Connection, digests: Collection[str]) -> dict[str, tuple[Worker, dict[str, Job]]]:
    """Return those of these workers that are known, each with the jobs that it holds."""
    found: dict[str, tuple[Worker, dict[str, Job]]] = {}
    for digest, *row in connection.execute(_with_jobs, {"digests": list(digests)}).all():
        if digest not in found:
            found[digest] = _worker(*row[: len(_WORKER)]), {}
        if (id := row[len(_WORKER)]) is not None:
            found[digest][1][id] = _job(*row[len(_WORKER) :])
    return found


def listed(connection: Connection) -> list[Worker]:
    return [_worker(*row) for row in connection.execute(_workers.order_by(worker.c.name, worker.c.serial))]


def renew(
    connection: Connection,
    some: Collection[Worker],
    lease: float,
    *,
    requests: int = 0,
    draining: bool = False,
) -> None:
    """``requests`` is added to the number of each one's latest."""
    row = {"serials": [one.id for one in some], "lease": lease, "more": requests, "draining": draining}
    connection.execute(_renewal(connection.dialect.name), row)
    if any(draining != one.draining for one in some):
        notices.post(connection, notices.SCHEDULER, "workers")


def prolong(connection: Connection, one: Worker, lease: float) -> None:
    """Renew a server's own worker. Its tasks are not jobs, so it may have some under a longer lease."""
    renew(connection, [one], max(lease, one.lease))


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
    return dict(rows.all())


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
    connection: Connection, sealer: Sealer, claims: Mapping[str, Sequence[Worker]]
) -> list[tuple[int, str, AttemptId, bytes]]:
    """Each job's id comes with those who want it. Return the holder, id, attempt and offer of each grant."""
    rows = connection.execute(_claimable, {"ids": list(claims)}).all() if claims else []
    granted = []
    for id, attempt, queue, holder, body in rows:
        if one := next((one for one in claims[id] if holder in (None, one.id) and queue in one.queues), None):
            granted.append((one.id, id, _attempts.decode(attempt), sealer.unseal(body)))
    if holders := {id: holder for holder, id, *_ in granted}:
        if len({*holders.values()}) == 1:
            connection.execute(_update_jobs, {"ids": list(holders), "worker": granted[0][0]})
        else:
            connection.execute(
                _update_jobs.values(worker=case(holders, value=job.c.id)), {"ids": list(holders)}
            )
    return granted


def stop(connection: Connection, id: str, fault: str | None = None) -> None:
    connection.execute(_update_jobs, {"ids": [id], "stop": True} | ({"fault": fault} if fault else {}))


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


@cache
def _renewal(dialect: str) -> Update:
    return (
        worker.update()
        .where(worker.c.serial.in_(bindparam("serials", expanding=True)))
        .values(requests=worker.c.requests + bindparam("more"), seen_at=leases.clock_of(dialect))
    )


def _worker(id: int, name: str, queues: bytes, *others: Any) -> Worker:
    return Worker(id, name, msgpack.decode(queues), *others)


def _job(id: str, attempt: bytes, *others: Any) -> Job:
    return Job(id, _attempts.decode(attempt), *others)
