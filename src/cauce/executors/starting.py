"""Starts worker processes on this machine."""

import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from cauce.model.settings import Settings, task_environment
from cauce.worker.channel import send


class _Blank(NamedTuple):
    """A worker that has yet to be told its settings."""

    process: "subprocess.Popen[bytes]"
    connection: socket.socket
    environment: dict[str, str]


_ahead: list[_Blank] = []


@contextmanager
def worker_ahead() -> Iterator[None]:
    """Have the next worker do its imports while this process does its own."""
    _ahead.append(_blank(task_environment(Settings())))
    try:
        yield
    finally:
        for unused in _ahead:
            unused.process.kill()
            unused.process.wait()
            unused.connection.close()
        _ahead.clear()


def start_worker(
    settings: Settings, holding: Sequence[int] = ()
) -> tuple["subprocess.Popen[bytes]", socket.socket]:
    """It ends with the connection, and keeps the descriptors in ``holding`` open until then."""
    environment = task_environment(settings)
    blank = _ahead.pop() if _ahead and _ahead[0].environment == environment else _blank(environment)
    # If it has died, the next read says so.
    with suppress(ConnectionError):
        send(blank.connection, settings, holding)
    return blank.process, blank.connection


def spawn(
    module: str,
    *arguments: object,
    environment: dict[str, str],
    descriptors: Sequence[int],
    errors: int | None = None,
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        pass_fds=descriptors,
        env=environment,
        # Ctrl-C is for the scheduler, which then stops tasks in order.
        start_new_session=True,
    )


def _blank(environment: dict[str, str]) -> _Blank:
    ours, theirs = socket.socketpair()
    with theirs:
        process = spawn(
            "cauce.worker", theirs.fileno(), environment=environment, descriptors=[theirs.fileno()]
        )
    return _Blank(process, ours, environment)
