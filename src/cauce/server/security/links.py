"""The link that ``cauce serve`` prints. Making one imports no web framework."""

import time

from cauce.store.access import sessions
from cauce.store.database import Database


def link(url: str, code: str) -> str:
    """A browser sends a fragment to no server, so the code is in no proxy's log."""
    return f"{url.rstrip('/')}/sign-in#{code}"


def owner_link(database: Database, url: str) -> str:
    """Return a link that signs the home's owner in as an admin, once. Raises ``Unwritable``."""
    with database.write() as connection:
        return link(url, sessions.new_code(connection, None, time.time()))
