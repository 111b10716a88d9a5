"""Attempts that a former leader's local worker still has become jobs, held as on any other machine."""

import os
import socket
from collections.abc import Iterator, Sequence

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.messages import Load, Prepare, RunAttempt, Start, ToWorker
from cauce.model.remote import Join, Offer
from cauce.model.runs import AttemptId
from cauce.store import runs, variables, versions, workers
from cauce.store.runs import StoredRun
from cauce.store.sealing import Sealer
from cauce.store.tables import job
from cauce.store.workers import Worker


def enrol(connection: Connection, name: str) -> None:
    """Begin or renew the lease of a server's own worker, which takes from no queue."""
    workers.join(connection, name, Join(f"server on {socket.gethostname()}", (), 0))
    worker = workers.find(connection, name)
    assert worker is not None
    workers.renew(connection, worker, worker.requests, draining=False)


def forget_if_idle(connection: Connection, worker: Worker) -> None:
    if not workers.held(connection, worker):
        workers.remove(connection, worker)


def reclaim(connection: Connection, name: str) -> set[AttemptId]:
    """Take back, and return, what this leader's worker has been running for another leader."""
    if (worker := workers.find(connection, name)) is None:
        return set()
    attempts = {one.attempt for one in workers.held(connection, worker).values()}
    connection.execute(job.delete().where(job.c.worker == worker.id))
    return attempts


def leave_with(
    connection: Connection, sealer: Sealer, worker: Worker, stored: StoredRun, jobs: Sequence[RunAttempt]
) -> dict[AttemptId, str]:
    """Return the id of each attempt's new job."""
    ids = {one.attempt.id: os.urandom(16).hex() for one in jobs}
    info = runs.with_history(connection, stored.unsealed(sealer)).info
    offers = [(ids[one.attempt.id], "", Offer(one, info, stored.version, 0)) for one in jobs]
    workers.offer(connection, sealer, offers)
    connection.execute(job.update().where(job.c.id.in_(ids.values())), {"worker": worker.id})
    return ids


def orders(connection: Connection, sealer: Sealer, ids: Sequence[str]) -> Iterator[ToWorker]:
    """Yield what starts these jobs."""
    for body in connection.scalars(select(job.c.body).where(job.c.id.in_(ids))).all():
        offer = msgpack.decode(sealer.unseal(body), type=Offer)
        yield Load(offer.run.id, versions.code_of(connection, offer.version), lazy=True)
        yield Prepare(offer.run, variables.every(connection, sealer))
        yield Start(offer.run.id, offer.job)
