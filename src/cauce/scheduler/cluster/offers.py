"""The scheduler's side of workers on other machines: it offers attempts, and gives up on silent workers."""

import logging
import os
import time
from collections.abc import Mapping
from functools import cache
from math import inf

from sqlalchemy import Connection, select

from cauce.engine.claims import remote_queue
from cauce.engine.core import Engine
from cauce.engine.run import Run
from cauce.executors.broker import Publisher
from cauce.model.errors import ErrorInfo
from cauce.model.messages import Ended, Recorded, RunAttempt, Start, Stop, ToWorker, VariableChanged
from cauce.model.remote import Offer
from cauce.model.runs import AttemptId, Outcome
from cauce.model.settings import Settings
from cauce.model.states import State
from cauce.store import tables
from cauce.store.coordination import leases, workers
from cauce.store.coordination.workers import Job, Report, Worker
from cauce.store.sealing import Sealer

_log = logging.getLogger("cauce")

_BETWEEN_SWEEPS = 0.5
_PER_HUNDRED_WORKERS = 0.03
"""Seconds between two sweeps at the least, as each reads every worker."""
_BETWEEN_OFFERS = 3.0
_GRACE = 0.25
"""The part of a lease that a new scheduler waits in any case: the silence may have been the servers'."""


class Offers:
    def __init__(self, sealer: Sealer, settings: Settings, publisher: Publisher | None) -> None:
        """With no publisher, it only sees to the end of what an earlier scheduler offered."""
        self._sealer = sealer
        self._publisher = publisher
        self.local_queues = settings.local_queues if publisher else None
        self.stranded = 0
        """How many attempts wait in a queue whose workers have gone."""
        self._jobs: dict[AttemptId, str] = {}
        self._reports: list[Report] = []
        self._heard: dict[int, tuple[float, float]] = {}
        """By worker, its latest renewal, and a moment on this process's clock that is not before it."""
        self._published: dict[str, tuple[str, float]] = {}
        """The queue of each offer that was unclaimed at the last sweep or is newer, and when it went."""
        self._moved: dict[str, tuple[float, float]] = {}
        """By queue, the last sweep that found offers taken, and when the oldest of those went."""
        self._unpublished: list[tuple[str, str]] = []
        self._variables = time.time_ns()
        self._sweep_at = self._earliest_sweep = 0.0

    def recover(self, connection: Connection) -> set[AttemptId]:
        """Return the attempts that are offered or held, or whose end is reported and not yet taken."""
        self._jobs = {job.attempt: job.id for job in workers.jobs(connection)}
        self._reports = workers.take_reports(connection, self._sealer)
        return {*self._jobs, *(one.recorded.attempt for one in self._reports if isinstance(one, Ended))}

    def expect(self, jobs: Mapping[AttemptId, str]) -> None:
        """Await the ends of jobs that a worker holds already."""
        self._jobs |= jobs

    def workers_changed(self) -> None:
        self._sweep_at = self._earliest_sweep

    def collect(self, connection: Connection, engine: Engine) -> list[Report]:
        """Return what has been reported, and tell the engine what room there is."""
        if self._publisher or self._jobs:
            if time.monotonic() >= self._sweep_at:
                self._sweep(connection, engine)
            self._reports += workers.take_reports(connection, self._sealer)
        reports, self._reports = self._reports, []
        for report in reports:
            if isinstance(report, Ended):
                self._jobs.pop(report.recorded.attempt, None)
        return reports

    def divert(
        self, connection: Connection, orders: list[ToWorker], runs: Mapping[str, Run]
    ) -> list[ToWorker]:
        """Write down the orders that are for other machines, and return the rest."""
        if not (self._publisher or self._jobs):
            return orders

        @cache
        def version(run: str) -> str:
            query = select(tables.run.c.version).where(tables.run.c.id == run)
            return str(connection.execute(query).scalar_one())

        if any(isinstance(order, VariableChanged) for order in orders):
            self._variables += 1
        local, offers, stops = [], [], []
        for order in orders:
            match order:
                case Start(run, RunAttempt(attempt) as job) if queue := remote_queue(
                    runs[run].progress.graph.links[attempt.id.node].spec, self.local_queues
                ):
                    id = self._jobs[attempt.id] = os.urandom(16).hex()
                    offers.append(
                        (id, queue, Offer(job, runs[run].record.info, version(run), self._variables))
                    )
                    self._unpublished.append((id, queue))
                case Stop(attempt) if attempt in self._jobs:
                    stops.append(self._jobs[attempt])
                case _:
                    local.append(order)
        workers.offer(connection, self._sealer, offers)
        for id in stops:
            self._stop(connection, id)
        return local

    def publish(self) -> None:
        """Call it after the commit."""
        offers, self._unpublished = self._unpublished, []
        if self._publisher and offers:
            now = time.monotonic()
            self._published |= {id: (queue, now) for id, queue in offers}
            self._publisher.send(offers)

    def _stop(self, connection: Connection, id: str) -> None:
        for job in workers.jobs(connection, tables.job.c.id == id):
            if job.worker is None:
                self._end(connection, [job], Outcome(State.CANCELLED))
            else:
                workers.stop(connection, id)

    def _sweep(self, connection: Connection, engine: Engine) -> None:
        listed, clock, now = workers.listed(connection), leases.now(connection), time.monotonic()
        self._earliest_sweep = now + _PER_HUNDRED_WORKERS * (len(listed) // 100)
        self._sweep_at = max(now + _BETWEEN_SWEEPS, self._earliest_sweep)
        self._heard = {one.id: (one.seen_at, self._last_heard(one, clock, now)) for one in listed}
        alive = []
        for one in listed:
            if now - self._heard[one.id][1] <= one.lease:
                alive.append(one)
                continue
            _log.warning("The worker %s has been silent for %g s, and is given up.", one.name, one.lease)
            why = f"The attempt was lost, because the worker {one.name} was silent for {one.lease:g} s"
            self._end(connection, list(workers.held(connection, one).values()), _failed(why))
            workers.remove(connection, one)
        slots, waiting = workers.slots_by_queue(alive), workers.unclaimed(connection)
        engine.size_queues(slots)
        self.stranded = sum(not slots[job.queue] for job in waiting)
        if not self._publisher:
            self._end(connection, waiting, _failed("No worker had taken it, and no broker is set any more"))
        elif overdue := self._overdue(waiting, now):
            # A worker with room would have taken it by now, had the broker not lost it.
            load = workers.load(connection)
            idle = workers.slots_by_queue(one for one in alive if load.get(one.id, 0) < one.slots)
            self._unpublished += ((job.id, job.queue) for job in overdue if idle[job.queue])

    def _overdue(self, waiting: list[Job], now: float) -> list[Job]:
        """Leave out those behind a line that is moving: more messages would only slow it."""
        ids, published = {job.id for job in waiting}, self._published
        self._published = {id: entry for id, entry in published.items() if id in ids}
        for queue, at in sorted((published[id] for id in published.keys() - ids), reverse=True):
            self._moved[queue] = now, at

        def is_overdue(job: Job) -> bool:
            _, at = published.get(job.id, ("", -inf))
            moved_at, front = self._moved.get(job.queue, (-inf, inf))
            return now - at > _BETWEEN_OFFERS and (at < front or now - moved_at > _BETWEEN_OFFERS)

        return list(filter(is_overdue, waiting))

    def _last_heard(self, one: Worker, clock: float, now: float) -> float:
        """Once a worker is known, no clock that can be set has a say."""
        if one.id not in self._heard:
            return now - min(max(clock - one.seen_at, 0), (1 - _GRACE) * one.lease)
        seen_at, heard_at = self._heard[one.id]
        return heard_at if seen_at == one.seen_at else now

    def _end(self, connection: Connection, jobs: list[Job], outcome: Outcome) -> None:
        ends = [(job.id, Ended(Recorded(job.attempt), outcome, concluded=False)) for job in jobs]
        workers.post(connection, self._sealer, ends)


def _failed(why: str) -> Outcome:
    return Outcome(State.FAILED, error=ErrorInfo(why))
