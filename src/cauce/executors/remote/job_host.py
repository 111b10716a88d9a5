"""Gets the jobs that a worker holds done: their code, their process and their files."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from cauce.executors.remote.api import Api, Refused, Unreachable
from cauce.executors.remote.background import Background
from cauce.executors.remote.mirror import Mirror
from cauce.executors.remote.outbox import Job
from cauce.executors.remote.runner import Runner
from cauce.model.home import Home
from cauce.model.messages import (
    Answer,
    Ask,
    Code,
    Ended,
    FetchFile,
    FromWorker,
    GetConnection,
    GetVariable,
    Lease,
    Load,
    Prepare,
    Recorded,
    Release,
    SendFile,
    Start,
    Stop,
    ToWorker,
    VariableChanged,
    connection_key,
    failure,
)
from cauce.model.remote import Grant, Offer
from cauce.model.runs import AttemptId
from cauce.model.settings import Settings
from cauce.model.states import State
from cauce.worker.loop import Loop, Timer

T = TypeVar("T")

_offers = msgpack.Decoder(Offer)
_BETWEEN_TRIES = 0.5
_RUN_KEPT = 30.0


@dataclass(eq=False)
class _Hosted:
    """A run that has had a job here lately."""

    version: str
    is_loaded: bool = False
    is_fetching: bool = False
    jobs: list[Job] = field(default_factory=list)
    expiry: Timer | None = None


class JobHost:
    def __init__(
        self,
        settings: Settings,
        loop: Loop,
        background: Background,
        api: Api,
        mirror: Mirror,
        free: Callable[[], None],
    ) -> None:
        """``free`` is called at each job's end."""
        self.jobs: dict[AttemptId, Job] = {}
        """Each stays until the server has its end."""
        self.asks: dict[int, Ask] = {}
        self._settings, self._home = settings, Home(settings.home)
        self._loop, self._background = loop, background
        self._api, self._mirror, self._free = api, mirror, free
        self._until = 0.0
        self._runner: Runner | None = None
        self._runs: dict[str, _Hosted] = {}
        self._variables = 0
        self._keys_read: set[str] = set()

    def extend(self, until: float) -> None:
        """Let tasks run until this reading of ``time.monotonic``."""
        self._until = until
        self._send(Lease(until))

    def take(self, grant: Grant) -> None:
        offer = _offers.decode(grant.offer)
        attempt, run = offer.job.attempt.id, offer.run.id
        job = self.jobs[attempt] = Job(grant.job, offer, self._home.log(attempt), grant.logged)
        hosted = self._runs.setdefault(run, _Hosted(offer.version))
        if hosted.expiry:
            hosted.expiry.cancel()
        hosted.jobs.append(job)
        self._advance(run, hosted)

    def stop(self, job: Job, fault: str | None = None) -> None:
        if job.has_ended or job.is_stopping:
            return
        job.is_stopping = True
        if job.has_begun:
            self._send(Stop(job.offer.job.attempt.id, fault))
        else:
            self._fail(job, fault or "", State.FAILED if fault else State.CANCELLED)

    def answer(self, ask: Ask, answer: Answer) -> None:
        if self.asks.get(ask.asker) is ask:
            del self.asks[ask.asker]
            self._send(answer)

    def forget(self, job: Job) -> None:
        del self.jobs[job.offer.job.attempt.id]
        job.log.unlink(missing_ok=True)

    def close(self) -> None:
        """Kill whatever is running."""
        running = [job for job in self.jobs.values() if not job.has_ended]
        if self._runner:
            self._runner.dismiss(0 if running else self._settings.stop_grace)
        self._runner = None
        for job in running:
            self._fail(job, "")
        for run in list(self._runs):
            self._release(run)

    def warm(self) -> Runner:
        if self._runner is None:
            self._runner = Runner(self._settings, self._loop, self._until, self._on_message, self._on_death)
        return self._runner

    def _advance(self, run: str, hosted: _Hosted) -> None:
        for job in [job for job in hosted.jobs if not job.has_begun]:
            if hosted.is_loaded and job.offer.version == hosted.version:
                self._begin(job)
            elif not hosted.is_fetching:
                hosted.version, hosted.is_loaded, hosted.is_fetching = job.offer.version, False, True
                fetch = partial(self._mirror.fetch, self._api, hosted.version)
                self._persist(fetch, partial(self._fetched, run, hosted))

    def _fetched(self, run: str, hosted: _Hosted, code: Code | Exception) -> None:
        hosted.is_fetching = False
        if isinstance(code, Exception):
            for job in [job for job in hosted.jobs if not job.has_begun]:
                self._fail(job, f"The worker could not get the workflow's files: {code}")
        elif hosted.jobs:
            self.warm().send(Load(run, code, lazy=True))
            hosted.is_loaded = True
            self._advance(run, hosted)

    def _begin(self, job: Job) -> None:
        offer, job.has_begun = job.offer, True
        if offer.variables != self._variables:
            keys, self._keys_read, self._variables = self._keys_read, set(), offer.variables
            for key in keys:
                self._send(VariableChanged(key))
        self._send(Prepare(offer.run))
        self._send(Start(offer.run.id, offer.job, away=True))

    def _on_message(self, message: FromWorker) -> None:
        match message:
            case Recorded(attempt) if (job := self.jobs.get(attempt)) and not job.has_ended:
                job.reports.append(message)
            case Ended(Recorded(attempt), outcome, _, footprint) if job := self.jobs.get(attempt):
                error, footprint = (
                    self._mirror.as_on_server(outcome.error),
                    self._mirror.as_on_server(footprint),
                )
                self._end(job, replace(message, outcome=replace(outcome, error=error), footprint=footprint))
            case Ask(asker, FetchFile() | SendFile() as question):
                self._persist(partial(self._move, question), partial(self._moved, asker))
            case Ask(asker, question):
                self.asks[asker] = message
                if isinstance(question, GetVariable):
                    self._keys_read.add(question.key)
                elif isinstance(question, GetConnection):
                    self._keys_read.add(connection_key(question.id))

    def _move(self, question: FetchFile | SendFile) -> None:
        if isinstance(question, SendFile):
            self._api.upload(
                "value", self._home.path / question.source, run=question.run, path=question.target
            )
            return
        try:
            self._api.download(
                "value", self._home.path / question.target, run=question.run, path=question.source
            )
        except Refused as refusal:
            if refusal.status != 404:
                raise

    def _moved(self, asker: int, error: Exception | None) -> None:
        self._send(
            Answer(
                asker, refusal=f"A value could not be moved to or from the server: {error}" if error else None
            )
        )

    def _persist(self, work: Callable[[], T], then: Callable[[T | Exception], None]) -> None:
        """Try again while no server answers, for as long as a lease may outlast that."""
        give_up_at = max(self._until, time.monotonic()) + _RUN_KEPT

        def tried(result: T | Exception) -> None:
            if isinstance(result, Unreachable) and time.monotonic() < give_up_at:
                self._loop.after(_BETWEEN_TRIES, lambda: self._background.run(work, tried))
            else:
                then(result)

        self._background.run(work, tried)

    def _on_death(self) -> None:
        self._runner = None
        self.asks.clear()
        cause = "its lease ran out" if time.monotonic() >= self._until else "its process died"
        for hosted in self._runs.values():
            hosted.is_loaded = False
            for job in list(hosted.jobs):
                self._fail(job, f"The attempt was lost with its worker, when {cause}")

    def _fail(self, job: Job, why: str, state: State = State.FAILED) -> None:
        ended = failure(Start(job.offer.run.id, job.offer.job), why, state)
        assert isinstance(ended, Ended)
        self._end(job, ended)

    def _end(self, job: Job, ended: Ended) -> None:
        if job.has_ended:
            return
        job.end(ended)
        self._free()
        hosted = self._runs[run := job.offer.run.id]
        hosted.jobs.remove(job)
        if not hosted.jobs:
            hosted.expiry = self._loop.after(_RUN_KEPT, lambda: self._expire(run, hosted))

    def _expire(self, run: str, hosted: _Hosted) -> None:
        # Logs may be waiting for a server that is down.
        if any(attempt.run == run for attempt in self.jobs):
            hosted.expiry = self._loop.after(_RUN_KEPT, lambda: self._expire(run, hosted))
        else:
            self._release(run)

    def _release(self, run: str) -> None:
        if expiry := self._runs.pop(run).expiry:
            expiry.cancel()
        self._send(Release(run))
        for folder in (self._home.values(run), self._home.logs(run)):
            shutil.rmtree(folder, ignore_errors=True)

    def _send(self, message: ToWorker) -> None:
        if self._runner:
            self._runner.send(message)
