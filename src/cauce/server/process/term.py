"""The parts that only one of a store's servers runs at a time: the scheduler, the catalog and the upkeep."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol

from cauce.executors import LastingExecutor
from cauce.executors.lasting import Lasting
from cauce.model.home import Home
from cauce.model.messages import Code
from cauce.model.settings import Settings
from cauce.scheduler.catalog import Catalog
from cauce.scheduler.cluster.ferry import LeadersFerry
from cauce.scheduler.cluster.spool import Spool, spooling
from cauce.scheduler.service.restarting import Serving
from cauce.server.alerts.delivery import AlertSender
from cauce.server.process.retention import Retention
from cauce.server.relay.keeping import Keeper
from cauce.store.coordination import bells, notices
from cauce.store.database import Database, Unwritable

_log = logging.getLogger("cauce")


class Part(Protocol):
    def run(self) -> None: ...

    def stop(self) -> None: ...


class Term:
    def __init__(self, stack: ExitStack, database: Database, settings: Settings, source: Path | Code) -> None:
        self.is_broken = False
        self._database = database
        self._settings = settings
        self._home = Home(settings.home)
        bell = stack.enter_context(bells.Bell(self._home, notices.SCHEDULER))
        self._catalog = Catalog(database, settings, source)
        self.loaded = self._catalog.loaded
        local = spooling(settings)
        executor: LastingExecutor = stack.enter_context(Lasting(local, bell.descriptor))
        if database.shared:
            spool = Spool(Home(local.home), database.files)
            executor = stack.enter_context(closing(LeadersFerry(executor, spool, database, settings)))
        self._serving = Serving(database, executor, settings)

    def run(self, stack: ExitStack, *, warm: bool = False) -> None:
        """Schedule until stopped. The other parts go on until the stack is closed.

        It is ``warm`` if a leader kept the stored workflows up to date until a moment ago.
        """
        upkeep = (kind(self._database, self._settings) for kind in (AlertSender, Retention, Keeper))
        for part in (self._catalog, *upkeep):
            stack.enter_context(self._running(part))
        self._serving.run(lambda: warm or self.loaded.is_set())

    def stop(self) -> None:
        """Once waits for what is running; twice does not. Safe in a signal handler or another thread."""
        self._serving.stops += 1
        bells.ring(self._home, notices.SCHEDULER)

    def abandon(self) -> None:
        self._serving.stops = 1
        self.stop()

    @contextmanager
    def _running(self, part: Part) -> Iterator[None]:
        """A server that went on without one of its parts would look well, and not be."""
        name = type(part).__name__

        def run() -> None:
            try:
                part.run()
            except Exception as error:
                if self._database.shared and isinstance(error, Unwritable):
                    _log.error("%s has lost the store, so this server steps down: %s", name, error)
                    return self.abandon()
                _log.exception("%s has failed, so the server stops.", name)
                self.is_broken = True
                self.stop()

        thread = threading.Thread(target=run, name=name)
        thread.start()
        try:
            yield
        finally:
            part.stop()
            thread.join()
