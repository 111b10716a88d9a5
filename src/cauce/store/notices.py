"""How one process tells another that the store has changed under it.

A notice is committed with its change. The bell only shortens the wait: losing a ring costs time, never work.
"""

import os
import select
from contextlib import suppress
from typing import Literal, Self

from sqlalchemy import Connection, bindparam

from cauce.model.home import Home
from cauce.store.prepared import Prepared
from cauce.store.tables import notice

SCHEDULER, CATALOG, ALERTS = "scheduler", "catalog", "alerts"
"""The server's readers. Any other reader is the owner of a run."""

Kind = Literal["run", "workflow", "asset", "pools", "variable", "connection", "reload"]

_for_reader = notice.c.reader == bindparam("reader")
_read = Prepared(notice.select().with_only_columns(notice.c.kind, notice.c.subject).where(_for_reader))
_same = Prepared(
    notice.select().where(
        _for_reader, notice.c.kind == bindparam("kind"), notice.c.subject == bindparam("subject")
    )
)
_insert = Prepared(notice.insert().inline())
_delete = Prepared(notice.delete().where(_for_reader))


def post(connection: Connection, reader: str, kind: Kind, subject: str = "") -> None:
    row = {"reader": reader, "kind": kind, "subject": subject}
    # With no server to take them, the same notices would pile up.
    if not _same.all(connection, row):
        _insert.each(connection, [row])
    ring_after_commit(connection, reader)


def ring_after_commit(connection: Connection, reader: str) -> None:
    connection.info["bells"].add(reader)


def take(connection: Connection, reader: str) -> list[tuple[Kind, str]]:
    """Return and delete a reader's notices, each once. Call it in a write."""
    found = list(dict.fromkeys(_read.all(connection, {"reader": reader})))
    if found:
        _delete.each(connection, [{"reader": reader}])
    return found


def ring(home: Home, reader: str) -> None:
    # It fails if nobody listens, or if the bell is still full of rings.
    with suppress(OSError):
        descriptor = os.open(home.bell(reader), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, b".")
        finally:
            os.close(descriptor)


class Bell:
    """A named pipe that is readable after a ring."""

    def __init__(self, home: Home, reader: str) -> None:
        self._path = home.bell(reader)
        home.owners.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            os.mkfifo(self._path, 0o600)
        self.descriptor = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)

    def ring(self) -> None:
        """Safe in a signal handler or another thread."""
        with suppress(BlockingIOError):
            os.write(self.descriptor, b".")

    def wait(self, seconds: float | None) -> bool:
        """Say whether it has rung since the last wait."""
        poller = select.poll()
        poller.register(self.descriptor, select.POLLIN)
        rung = bool(poller.poll(None if seconds is None else 1000 * max(seconds, 0)))
        if rung:
            os.read(self.descriptor, 1 << 16)
        return rung

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self.descriptor)
