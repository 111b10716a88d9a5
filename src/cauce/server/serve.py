"""``cauce serve``: starts the server's parts, and stops them in order."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from cauce.executors.lasting import Lasting
from cauce.model.home import Home
from cauce.model.messages import Code
from cauce.model.settings import Settings
from cauce.scheduler.catalog import Catalog
from cauce.scheduler.serving import Serving
from cauce.server.alerts import AlertSender
from cauce.server.links import owner_link
from cauce.server.listening import Api
from cauce.server.relay.keeping import Keeper
from cauce.server.retention import Retention
from cauce.store import bells, notices
from cauce.store.database import Database, Unwritable
from cauce.store.owners import SERVER, Owner

_log = logging.getLogger("cauce")


class Part(Protocol):
    def run(self) -> None: ...

    def stop(self) -> None: ...


def serve(source: Path | Code, settings: Settings, *, link: bool) -> int:
    """Return the exit status."""
    home = Home(settings.home)
    broken: list[Part] = []
    with ExitStack() as stack:
        stack.enter_context(Owner(home, SERVER))
        database = stack.enter_context(Database(home))
        bell = stack.enter_context(bells.Bell(home, notices.SCHEDULER))
        catalog = Catalog(database, settings, source)
        serving = Serving(database, stack.enter_context(Lasting(settings, bell.descriptor)), settings)

        def stop(*_: object) -> None:
            serving.stops += 1
            bell.ring()

        def give_up(part: Part) -> None:
            broken.append(part)
            stop()

        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, stop))
        api = stack.enter_context(Api(database, settings, settings.host, settings.port, catalog.loaded))
        path = source.file if isinstance(source, Code) else source
        _log.info("Serving %s at %s, with the home %s", path, api.url, home.path)
        if link:
            # With a full disk the server must still start, and wait for room.
            with suppress(Unwritable):
                url = owner_link(database, settings.public_url or api.url)
                print(f"Sign in with this link, which works once: {url}", flush=True)
        upkeep = (AlertSender(database, settings), Retention(database, settings), Keeper(database, settings))
        for part in (catalog, *upkeep):
            stack.enter_context(_running(part, give_up))
        serving.run(catalog.loaded.is_set)
    _log.info("Stopped.")
    return int(bool(broken))


@contextmanager
def _running(part: Part, give_up: Callable[[Part], None]) -> Iterator[None]:
    """A server that went on without one of its parts would look well, and not be."""

    def run() -> None:
        try:
            part.run()
        except Exception:
            _log.exception("%s has failed, so the server stops.", type(part).__name__)
            give_up(part)

    thread = threading.Thread(target=run, name=type(part).__name__)
    thread.start()
    try:
        yield
    finally:
        part.stop()
        thread.join()
