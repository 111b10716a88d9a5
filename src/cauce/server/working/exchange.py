"""Takes a worker's requests. Any server can, with or without a leader, since all of it is in the store."""

import re
from collections.abc import Collection

from msgspec import Raw
from msgspec.structs import replace
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from cauce.engine.run import Run
from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, ChangeMemo, Ended, GetTasks, GetValues, ReportAssets, StartRun
from cauce.model.problems import Conflict, Refusal
from cauce.model.remote import Grant, Join, Reply, Request, Terms
from cauce.model.runs import AttemptId
from cauce.model.settings import Settings
from cauce.scheduler import launch, questions
from cauce.scheduler.graphs import graph_of_run
from cauce.store import runs, workers
from cauce.store.database import Database
from cauce.store.workers import Job, Report, Worker

ASSET_FILE = r"assets/(?!\.\.?/)[^/\0]+/(?!\.\.?\Z)[^/\0]+"
_RUNS_KEPT = 64


def value_file(run: str) -> str:
    """Return the pattern of the paths of a run's large values."""
    return rf"values/{run}/[0-9a-f]{{32}}"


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
            workers.join(connection, digest, joining)
        return Terms(
            settings.worker_lease,
            settings.local_queues,
            settings.lineage,
            settings.airflow_defaults,
            settings.value_store,
        )

    def held(self, digest: str) -> dict[str, Job]:
        with self._database.read() as connection:
            return workers.held(connection, _known(connection, digest))

    def take(self, digest: str, request: Request) -> Reply:
        files, sealer = self._database.files, self._database.sealer
        # First, so that whoever sees an attempt's end finds its whole log.
        logging = self.held(digest) if request.logs else {}
        for piece in request.logs:
            if job := logging.get(piece.job):
                files.write(_log_of(job.attempt), piece.offset, piece.data)
        with self._database.write() as connection:
            worker = _known(connection, digest)
            if request.number < worker.requests:
                raise Conflict("The worker has made a later request since.")
            workers.renew(connection, worker, request.number, draining=request.state != "working")
            held = workers.held(connection, worker)
            if request.number > worker.requests:
                workers.post(connection, sealer, self._accepted(request, held))
                asks = request.asks
            else:
                asks = [_without_effect(connection, ask) for ask in request.asks]
            answers = [one for ask in asks if (one := self._answer(connection, ask, held.values()))]
            claimed = workers.claim(connection, sealer, worker, request.claims)
            if request.state == "leaving" and not (held or claimed):
                workers.remove(connection, worker)
        grants = [
            Grant(id, Raw(offer), (files.size(_log_of(attempt)) or 0) if attempt.round else 0)
            for id, attempt, offer in claimed
        ]
        return Reply(
            self._settings.worker_lease, grants, [job.id for job in held.values() if job.stop], answers
        )

    def _accepted(self, request: Request, held: dict[str, Job]) -> list[tuple[str, Report]]:
        """Also take the jobs that end out of ``held``."""
        for id, report in request.reports:
            if id not in held or not self._is_about(held[id].attempt, report):
                raise HTTPException(403, "A worker may report only on the attempts that it holds.")
            if isinstance(report, Ended):
                del held[id]
        return request.reports

    def _is_about(self, attempt: AttemptId, report: Report) -> bool:
        """A value's path is later read and deleted, so it must not lead anywhere else."""
        recorded = report.recorded if isinstance(report, Ended) else report
        store = re.escape(f"{(self._settings.value_store or '').rstrip('/')}/")
        own = (
            f"({store})?{value_file(attempt.run)}" if self._settings.value_store else value_file(attempt.run)
        )
        return recorded.attempt == attempt and all(
            (one.node, one.index) == (attempt.node, attempt.index)
            and (one.file is None or re.fullmatch(own, one.file))
            and (one.format != "kept" or re.fullmatch(ASSET_FILE.encode(), one.data or b""))
            for one in recorded.values
        )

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


def _known(connection: Connection, digest: str) -> Worker:
    if (worker := workers.find(connection, digest)) is None:
        raise HTTPException(410, "This worker's lease has ended.")
    return worker


def _log_of(attempt: AttemptId) -> str:
    return str(Home("").log(attempt))
