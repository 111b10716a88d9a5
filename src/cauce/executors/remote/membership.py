"""One lease of a worker's, from joining until it leaves or is given up."""

import logging
import time
from collections.abc import Callable
from typing import Literal

from cauce.executors.remote.api import Api, Refused, Unreachable
from cauce.executors.remote.background import Background
from cauce.executors.remote.job_host import JobHost
from cauce.executors.remote.outbox import gather
from cauce.model.messages import Ended
from cauce.model.remote import Reply, Request
from cauce.worker.loop import Loop

_log = logging.getLogger("cauce")

IDLE_SILENCE = 5.0
"""Seconds between the requests of a worker that has no job."""
_TICK = 0.2
_ASK_AGAIN = 0.005
_BACKLOG = 1 << 16
_MARGIN = 0.08
"""The part of a lease that is left when the tasks are killed, for their processes to be gone in."""


class Membership:
    """Call ``pump`` after each turn of the loop."""

    def __init__(
        self,
        api: Api,
        job_host: JobHost,
        loop: Loop,
        background: Background,
        lease: float,
        stop_grace: float,
        free: Callable[[], None],
    ) -> None:
        """``free`` is called for each id that was delivered and does not become a job."""
        self.is_draining = False
        self.end: Literal["left", "refused", "unheard"] | None = None
        self._loop, self._background = loop, background
        self._api, self._job_host, self._free = api, job_host, free
        self._lease, self._stop_grace = lease, stop_grace
        self._claims: dict[str, None] = {}
        self._request: Request | None = None
        self._number = 0
        self._told = "working"
        self._renewed_at = time.monotonic()
        self._is_due = True
        self._ask_at = self._ask_pause = 0.0
        self._is_unheard = False
        self._timer = loop.after(_TICK, self._tick)

    @property
    def _deadly(self) -> float:
        return self._lease * (1 - _MARGIN)

    @property
    def _patience(self) -> float:
        """Return after how long a silence tasks are asked to stop."""
        return max(self._deadly - self._stop_grace, self._lease / 2)

    def deliver(self, id: str) -> None:
        if (
            self.is_draining
            or id in self._claims
            or any(job.id == id for job in self._job_host.jobs.values())
        ):
            self._free()
        else:
            self._claims[id] = None

    def stop_all(self, fault: str) -> None:
        for job in list(self._job_host.jobs.values()):
            self._job_host.stop(job, fault)

    def pump(self) -> None:
        if self._request or self.end:
            return
        jobs = self._job_host.jobs.values()
        state: Literal["working", "draining", "leaving"] = (
            "working" if not self.is_draining else "draining" if jobs or self._claims else "leaving"
        )
        is_asking = bool(self._job_host.asks) and time.monotonic() >= self._ask_at
        if (
            self._is_due
            or self._claims
            or is_asking
            or state != self._told
            or any(job.reports for job in jobs)
        ):
            self._is_due, self._told, self._number = False, state, self._number + 1
            logs, reports = gather(jobs)
            # A question may be about what its task has reported.
            is_behind = any(job.reports and not job.has_ended for job in jobs)
            asks = [] if is_behind else list(self._job_host.asks.values())
            self._request = Request(self._number, list(self._claims), logs, reports, asks, state)
            self._try(self._request)

    def close(self) -> None:
        self._timer.cancel()
        self._job_host.close()
        for _ in self._claims:
            self._free()

    def _try(self, request: Request) -> None:
        # The server counts the lease from some moment after this one.
        sent_at = time.monotonic()
        self._background.run(
            lambda: self._api.post("exchange", request, Reply), lambda got: self._tried(request, sent_at, got)
        )

    def _tried(self, request: Request, sent_at: float, got: Reply | Exception) -> None:
        if self.end:
            return
        if isinstance(got, Refused):
            _log.warning("%s Its tasks are stopped.", got)
            self.end = "refused"
        elif isinstance(got, Unreachable):
            if not self._is_unheard:
                _log.warning("No server answers. %s", got)
            self._is_unheard = True
            self._loop.after(_TICK, lambda: self._try(request))
        elif isinstance(got, Exception):
            raise got
        elif time.monotonic() - sent_at > self._patience:
            # What it grants could not start, and may be another's by now.
            self._try(request)
        else:
            if self._is_unheard:
                _log.info("A server answers again.")
            self._request, self._is_unheard, self._renewed_at = None, False, sent_at
            self._lease = got.lease
            self._job_host.extend(sent_at + self._deadly)
            self._take(request, got)

    def _take(self, request: Request, reply: Reply) -> None:
        job_host = self._job_host
        for _, report in request.reports:
            if isinstance(report, Ended):
                job_host.forget(job_host.jobs[report.recorded.attempt])
        for id in request.claims:
            del self._claims[id]
        for _ in range(len(request.claims) - len(reply.grants)):
            self._free()
        for grant in reply.grants:
            job_host.take(grant)
        for job in [job for job in job_host.jobs.values() if job.id in reply.stops]:
            job_host.stop(job)
        asks = {ask.asker: ask for ask in request.asks}
        for answer in reply.answers:
            job_host.answer(asks.pop(answer.asker), answer)
        # They wait for a turn of the leader's, and there may be no leader just now.
        self._ask_pause = min(2 * self._ask_pause or _ASK_AGAIN, _TICK) if asks else 0.0
        self._ask_at = time.monotonic() + self._ask_pause
        if asks:
            self._loop.after(self._ask_pause, lambda: None)
        # A log that was too long for one request goes on at once.
        self._is_due |= bool(request.logs) and any(job.unsent > _BACKLOG for job in job_host.jobs.values())
        if request.state == "leaving":
            self.end = "left"
        else:
            job_host.warm()

    def _tick(self) -> None:
        self._timer = self._loop.after(_TICK, self._tick)
        silence, jobs = time.monotonic() - self._renewed_at, self._job_host.jobs.values()
        # Cancels come with replies, so a worker with jobs asks more often.
        pause = min(1, self._lease / 8) if jobs else min(IDLE_SILENCE, self._lease / 5)
        self._is_due |= silence > pause or any(job.unsent for job in jobs)
        if silence > self._patience:
            self.stop_all(
                f"The attempt was stopped, because its worker reached no server for {silence:.0f} s"
            )
        if self.is_draining and self._is_unheard and (silence > self._lease or not jobs):
            self.end = "unheard"
