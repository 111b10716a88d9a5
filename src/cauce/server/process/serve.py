"""``cauce serve``: starts the server's parts, and stops them in order."""

import logging
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cauce.model.home import Home
from cauce.model.messages import Code
from cauce.model.problems import Refusal
from cauce.model.settings import Settings
from cauce.server.process.listening import Api
from cauce.server.process.term import Term
from cauce.server.security.links import owner_link
from cauce.store.coordination.owners import SERVER, Owner
from cauce.store.database import Database, Unwritable

if TYPE_CHECKING:
    from cauce.server.process.standby import Standby

_log = logging.getLogger("cauce")


def serve(source: Path | Code, settings: Settings, *, link: bool) -> int:
    """Return the exit status."""
    home = Home(settings.home)
    with ExitStack() as stack:
        stack.enter_context(Owner(home, SERVER))
        database = stack.enter_context(Database.of(settings))
        server = (
            _standby(database, settings, source)
            if database.shared
            else Term(stack, database, settings, source)
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: server.stop()))
        api = stack.enter_context(Api(database, settings, settings.host, settings.port, server.loaded))
        path = source.file if isinstance(source, Code) else source
        store = f" and the store {database.label}" if database.shared else ""
        _log.info("Serving %s at %s, with the home %s%s", path, api.url, home.path, store)
        if link:
            # With a full disk the server must still start, and wait for room.
            with suppress(Unwritable):
                url = owner_link(database, settings.public_url or api.url)
                print(f"Sign in with this link, which works once: {url}", flush=True)
        if isinstance(server, Term):
            server.run(stack)
        else:
            server.run(api.url)
    _log.info("Stopped.")
    return int(server.is_broken)


def _standby(database: Database, settings: Settings, source: Path | Code) -> "Standby":
    from cauce.server.process.standby import Standby

    # A standby with the wrong key would fail only when it is needed.
    try:
        with database.write():
            database.sealer.seal(b"")
    except Unwritable as error:
        raise Refusal(f"This server cannot join the store in {database.label}: {error}.") from None
    return Standby(database, settings, source)
