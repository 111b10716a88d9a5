"""What becomes of the attempts that were running when a scheduler took over.

Those that a former leader's local worker still has become jobs, held as on any other machine.
"""

import os
import socket
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.engine.run import Run
from cauce.executors import Holdings, Mark
from cauce.model.messages import FromWorker, Load, Prepare, RunAttempt, Start, ToWorker, failure
from cauce.model.remote import Join, Offer
from cauce.model.runs import Attempt, AttemptId
from cauce.model.states import State
from cauce.scheduler.cluster.offers import Offers
from cauce.store.catalog import versions
from cauce.store.coordination import workers
from cauce.store.coordination.workers import Worker
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.resources import variables
from cauce.store.sealing import Sealer
from cauce.store.tables import job


class Inheritance:
    """Lasts for the transaction in which a scheduler takes over."""

    def __init__(
        self,
        connection: Connection,
        sealer: Sealer,
        offers: Offers,
        committed: Mark | None,
        holdings: Holdings,
    ) -> None:
        """``committed`` names the worker of the scheduler before, and ``holdings`` are those of ours."""
        self.lost: list[FromWorker] = []
        """The ends of attempts that nobody has any more."""
        self._connection, self._sealer, self._offers = connection, sealer, offers
        self._reclaimed = _reclaim(connection, holdings.worker)
        self._held = holdings.jobs | offers.recover(connection)
        self._is_same_worker = committed is not None and committed.worker == holdings.worker
        self._former: Worker | None = None
        if committed and not self._is_same_worker:
            self._former = workers.find(connection, committed.worker)

    def account_for(
        self, stored: StoredRun, run: Run, jobs_of: Callable[[list[Attempt]], Iterable[RunAttempt]]
    ) -> list[Attempt]:
        """See to a run's attempts that nobody is known to hold, and return those that are still to start."""
        unbegun: list[Attempt] = []
        elsewhere: list[Attempt] = []
        for task in run.progress.tasks():
            if task.state is State.RUNNING and (attempt := run.attempt(task)).id not in self._held:
                # Our worker would have it, had the crash not come between the commit and the order.
                is_ours = self._is_same_worker or attempt.id in self._reclaimed
                (unbegun if is_ours else elsewhere).append(attempt)
        if self._former and elsewhere:
            jobs = list(jobs_of(elsewhere))
            self._offers.expect(_leave_with(self._connection, self._sealer, self._former, stored, jobs))
        else:
            why = "The attempt was lost, because the worker that ran it is gone"
            self.lost += (failure(Start(run.id, RunAttempt(attempt)), why) for attempt in elsewhere)
        return unbegun

    def strays(self, resumed: Container[str]) -> list[AttemptId]:
        """Return the attempts that are held for a run which was given up."""
        return [one for one in self._held if isinstance(one, AttemptId) and one.run not in resumed]


def enrol(connection: Connection, name: str, lease: float) -> None:
    """Begin or renew the lease of a server's own worker, which takes from no queue."""
    workers.join(connection, name, Join(f"server on {socket.gethostname()}", (), 0), lease)
    worker = workers.find(connection, name)
    assert worker is not None
    workers.prolong(connection, worker, lease)


def forget_if_idle(connection: Connection, worker: Worker) -> None:
    if not workers.held(connection, worker):
        workers.remove(connection, worker)


def _reclaim(connection: Connection, name: str) -> set[AttemptId]:
    """Take back, and return, what this leader's worker has been running for another leader."""
    if (worker := workers.find(connection, name)) is None:
        return set()
    attempts = {one.attempt for one in workers.held(connection, worker).values()}
    connection.execute(job.delete().where(job.c.worker == worker.id))
    return attempts


def _leave_with(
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
