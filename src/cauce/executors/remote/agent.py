"""Holds the worker's credentials, joins the servers, and joins again when a lease is lost."""

import logging
import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from cauce.executors.broker import Consumer
from cauce.executors.remote.api import Api, Unreachable
from cauce.executors.remote.background import Background
from cauce.executors.remote.job_host import JobHost
from cauce.executors.remote.membership import Membership
from cauce.executors.remote.mirror import Mirror
from cauce.model.api_url import ApiUrl
from cauce.model.home import Home
from cauce.model.remote import Join, Terms
from cauce.model.settings import Settings
from cauce.worker.attaching import try_lock
from cauce.worker.loop import Loop

_log = logging.getLogger("cauce")

_BETWEEN_TRIES = 1.0


class Agent:
    def __init__(self, settings: Settings, urls: Sequence[ApiUrl], token: str, joining: Join) -> None:
        assert settings.broker_url is not None
        self._settings, self._urls, self._token, self._joining = settings, urls, token, joining
        self._loop = Loop()
        self._background = Background(self._loop)
        self._consumer = Consumer(settings.broker_url, joining.queues, joining.slots, self._deliver)
        self._membership: Membership | None = None
        self._stops = 0

    def run(self) -> int:
        """Work until a signal, and return the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._background.soon(self._stop))
        # Any thread may get the signal, and only the loop's acts on it.
        signal.set_wakeup_fd(self._background.bell, warn_on_full_buffer=False)
        with _quarters(Home(self._settings.home)) as quarters, self._consumer:
            mirror = Mirror(quarters / "folder")
            while terms := self._join(api := Api(self._urls, self._token)):
                membership = self._membership = self._begin(api, terms, quarters, mirror)
                try:
                    while not membership.end:
                        membership.pump()
                        self._loop.turn()
                finally:
                    self._membership = None
                    membership.close()
                if self._stops:
                    return int(membership.end != "left")
        return 0

    def _join(self, api: Api) -> Terms | None:
        results: list[Terms | Exception] = []

        def ask() -> None:
            self._background.run(lambda: api.post("join", self._joining, Terms), results.append)

        ask()
        for tries in count():
            while not (results or self._stops):
                self._loop.turn()
            if self._stops:
                break
            if isinstance(got := results.pop(), Terms):
                return got
            if not isinstance(got, Unreachable):
                raise got
            if not tries:
                _log.warning("Waiting for a server. %s", got)
            self._loop.after(_BETWEEN_TRIES, ask)
        return None

    def _begin(self, api: Api, terms: Terms, quarters: Path, mirror: Mirror) -> Membership:
        name, queues, slots = self._joining.name, self._joining.queues, self._joining.slots
        _log.info("Working as %s, with %d slots, for %s.", name, slots, ", ".join(queues))
        for queue in set(queues) & set(terms.local_queues):
            _log.warning("No task will come from %s: it is among the server's local_queues.", queue)
        home = Home(str(quarters / "home"))
        for leftovers in (home.logs(""), home.values("")):
            shutil.rmtree(leftovers, ignore_errors=True)
        settings = replace(
            self._settings,
            home=str(home.path),
            slots=slots,
            lineage=terms.lineage,
            airflow_defaults=terms.airflow_defaults,
            value_store=terms.value_store,
        )
        free = self._consumer.free
        job_host = JobHost(settings, self._loop, self._background, api, mirror, free)
        return Membership(api, job_host, self._loop, self._background, terms.lease, settings.stop_grace, free)

    def _deliver(self, id: str) -> None:
        # One that is dropped is offered again.
        self._background.soon(
            lambda: self._membership.deliver(id) if self._membership else self._consumer.free()
        )

    def _stop(self) -> None:
        self._stops += 1
        self._consumer.close()
        if self._membership and self._stops == 1:
            self._membership.is_draining = True
            _log.info("Draining: no more tasks are taken. Signal again to stop those that are running.")
        elif self._membership:
            self._membership.stop_all("The attempt was stopped, because its worker was shut down")


@contextmanager
def _quarters(home: Home) -> Iterator[Path]:
    """Yield the first of the home's folders for workers that no other is using."""
    for number in count(1):
        folder = home.path / "workers" / str(number)
        with home.preparing():
            folder.mkdir(parents=True, exist_ok=True)
            lock = (folder / "lock").open("ab")
        with lock:
            if try_lock(lock.fileno()):
                yield folder.resolve()
                return
