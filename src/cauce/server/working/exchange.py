"""Takes a worker's requests. Any server can, with or without a leader, since all of it is in the store."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Raw
from msgspec.structs import replace
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from cauce.engine.run import Run
from cauce.model.errors import ErrorInfo
from cauce.model.home import Home
from cauce.model.messages import (
    Answer,
    Ask,
    ChangeMemo,
    Ended,
    GetTasks,
    GetValues,
    Recorded,
    ReportAssets,
    StartRun,
)
from cauce.model.problems import Conflict, Refusal
from cauce.model.remote import Grant, Join, LogPiece, Reply, Request, Terms
from cauce.model.runs import AttemptId, Outcome
from cauce.model.settings import Settings
from cauce.model.states import State
from cauce.scheduler import launch, questions
from cauce.scheduler.graphs import graph_of_run
from cauce.server.working import rights
from cauce.store.coordination import workers
from cauce.store.coordination.workers import Job, Report, Worker
from cauce.store.database import Database, Unwritable
from cauce.store.execution import runs

_RUNS_KEPT = 64
_UNKNOWN = "This worker's lease has ended."


@dataclass
class _Visit:
    """One worker's request, while it is being taken."""

    worker: Worker
    held: dict[str, Job]
    request: Request
    stops: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    grants: list[tuple[str, AttemptId, bytes]] = field(default_factory=list)
    lease: float = 0.0

    @property
    def is_repeated(self) -> bool:
        return self.request.number == self.worker.requests


class Exchange:
    """A worker is known by the digest of a key that it chose, and that no listing shows."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._runs: dict[tuple[str, int], Run] = {}

    def join(self, digest: str, joining: Join) -> Terms:
        settings = self._settings
        if settings.broker_url is None:
            raise Conflict(
                "The server has no broker, so it runs every task itself. Give it CAUCE_BROKER_URL."
            )
        if set(joining.queues) <= set(settings.local_queues):
            raise Conflict(
                f"The server runs the queue {joining.queues[0]!r} itself. Name another, or take it out of "
                "the server's setting local_queues, as CAUCE_LOCAL_QUEUES=local does for 'default'."
            )
        with self._database.write() as connection:
            workers.join(connection, digest, joining, settings.worker_lease)
        return Terms(
            settings.worker_lease,
            settings.local_queues,
            settings.lineage,
            settings.airflow_defaults,
            settings.value_store,
        )

    def held(self, digest: str) -> dict[str, Job]:
        with self._database.read() as connection:
            if not (known := workers.with_jobs(connection, [digest])):
                raise HTTPException(410, _UNKNOWN)
        return known[digest][1]

    def log(self, digest: str, pieces: Sequence[LogPiece]) -> None:
        """Call it before ``take``, so that whoever sees an attempt's end finds its whole log."""
        held = self.held(digest)
        for piece in pieces:
            if job := held.get(piece.job):
                self._database.files.write(_log_of(job.attempt), piece.offset, piece.data)

    def take(self, digest: str, request: Request) -> Reply:
        if isinstance(reply := self.take_all({digest: request})[digest], Exception):
            raise reply
        return reply

    def take_all(self, requests: Mapping[str, Request]) -> dict[str, Reply | Exception]:
        """Take several workers' requests, but for their logs, in one commit."""
        try:
            return self._take_all(requests)
        except Exception as error:
            if isinstance(error, Unwritable) or len(requests) == 1:
                return dict.fromkeys(requests, error)
        # One worker's oddity must not cost the others their leases.
        return {digest: self.take_all({digest: one})[digest] for digest, one in requests.items()}

    def _take_all(self, requests: Mapping[str, Request]) -> dict[str, Reply | Exception]:
        replies: dict[str, Reply | Exception] = {}
        visits: dict[str, _Visit] = {}
        with self._database.write() as connection:
            known = workers.with_jobs(connection, requests)
            for digest, request in requests.items():
                if digest not in known:
                    replies[digest] = HTTPException(410, _UNKNOWN)
                elif request.number < known[digest][0].requests:
                    replies[digest] = Conflict("The worker has made a later request since.")
                else:
                    visits[digest] = _Visit(*known[digest], request)
            self._attend(connection, visits.values())
        return replies | {digest: self._reply(visit) for digest, visit in visits.items()}

    def _attend(self, connection: Connection, visits: Collection[_Visit]) -> None:
        sealer = self._database.sealer
        workers.post(
            connection, sealer, [one for visit in visits for one in self._accepted(connection, visit)]
        )
        claims: dict[str, list[Worker]] = defaultdict(list)
        renewals: dict[tuple[float, int, bool], list[Worker]] = defaultdict(list)
        for visit in visits:
            worker, request = visit.worker, visit.request
            # This reply may be lost, and its tasks then live for as long as another server allowed.
            visit.lease = max(self._settings.worker_lease, worker.lease if visit.held else 0)
            renewals[visit.lease, request.number - worker.requests, request.state != "working"].append(worker)
            for id in request.claims:
                claims[id].append(worker)
            for ask in request.asks:
                ask = _without_effect(connection, ask) if visit.is_repeated else ask
                if answer := self._answer(connection, ask, visit.held.values()):
                    visit.answers.append(answer)
        for (lease, more, draining), some in renewals.items():
            workers.renew(connection, some, lease, requests=more, draining=draining)
        by_worker = {visit.worker.id: visit for visit in visits}
        for holder, id, attempt, offer in workers.claim(connection, sealer, claims):
            by_worker[holder].grants.append((id, attempt, offer))
        for visit in visits:
            if visit.request.state == "leaving" and not (visit.held or visit.grants):
                workers.remove(connection, visit.worker)

    def _accepted(self, connection: Connection, visit: _Visit) -> list[tuple[str, Report]]:
        """Also take the jobs that end out of ``held``. A report that is refused fails its own job alone."""
        accepted: list[tuple[str, Report]] = []
        for id, report in visit.request.reports:
            if (job := visit.held.get(id)) is None:
                visit.stops.append(id)
                continue
            if visit.is_repeated:
                continue
            flaw = rights.flaw_in(connection, job, report, self._settings.value_store)
            if flaw and not job.fault:
                # It ends only once its process has, or a retry could overlap with it.
                fault = f"The server refused a report of its worker's, because {flaw}"
                job = visit.held[id] = dataclasses.replace(job, stop=True, fault=fault)
                workers.stop(connection, id, fault)
            if isinstance(report, Ended):
                del visit.held[id]
            if not job.fault:
                accepted.append((id, report))
            elif isinstance(report, Ended):
                failed = Outcome(State.FAILED, error=ErrorInfo(job.fault))
                accepted.append((id, Ended(Recorded(job.attempt), failed, concluded=False)))
        return accepted

    def _reply(self, visit: _Visit) -> Reply:
        files = self._database.files
        grants = [
            Grant(id, Raw(offer), (files.size(_log_of(attempt)) or 0) if attempt.round else 0)
            for id, attempt, offer in visit.grants
        ]
        stops = [*visit.stops, *(job.id for job in visit.held.values() if job.stop)]
        return Reply(visit.lease, grants, stops, visit.answers)

    def _answer(self, connection: Connection, ask: Ask, held: Collection[Job]) -> Answer | None:
        question, known = ask.question, {}
        about = question.run if isinstance(question, GetValues | GetTasks | ChangeMemo) else None
        if not (jobs := {job.id for job in held if about in (None, job.attempt.run)}):
            return Answer(ask.asker, refusal="The attempt has ended.")
        # It may be about a value that its task has just recorded.
        if isinstance(question, GetValues) and jobs & workers.reporting(connection):
            return None
        if about:
            try:
                known[about] = self._run(connection, about, ask)
            except Refusal as refusal:
                return Answer(ask.asker, refusal=str(refusal))
        if isinstance(question, GetValues) and not rights.may_pull(
            connection, known[question.run].progress.graph, question.query
        ):
            return Answer(ask.asker, refusal="A worker gets other runs' values only from a DAG, for a DAG.")
        return questions.answer(connection, self._database.sealer, known, ask)

    def _run(self, connection: Connection, id: str, ask: Ask) -> Run:
        """Each copy of a mapped task may ask, so all the run's tasks are read only if they matter."""
        stored = runs.find(connection, id)
        run = self._runs.pop((id, stored.generation), None)
        match ask.question:
            case GetTasks():
                run = None
            case GetValues(_, query) if run and query.nth is not None:
                nodes = (run.progress.nodes.get(name) for name in query.nodes or ())
                run = run if all(node and node.tasks and not node.open for node in nodes) else None
        run = run or Run(
            stored.record, graph_of_run(connection, stored), runs.tasks(connection, stored.serial)
        )
        self._runs[id, stored.generation] = run
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]
        return run


def _without_effect(connection: Connection, ask: Ask) -> Ask:
    """For a request that was taken before. Other questions come to the same if they are answered twice."""
    match ask.question:
        case ReportAssets():
            return replace(ask, question=ReportAssets(()))
        case StartRun(new) if new.reset and new.name:
            if stored := launch.named(connection, new.workflow, new.name):
                return replace(ask, question=StartRun(replace(new, id=stored.record.info.id)))
    return ask


def _log_of(attempt: AttemptId) -> str:
    return str(Home("").log(attempt))
