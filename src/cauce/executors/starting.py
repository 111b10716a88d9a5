"""Starts worker processes on this machine."""

import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from cauce.model.settings import Settings, task_environment
from cauce.worker.channel import send

Started = tuple["subprocess.Popen[bytes]", socket.socket]

_ahead: list[Started] = []


@contextmanager
def worker_ahead() -> Iterator[None]:
    """Have the next worker do its imports while this process does its own."""
    _ahead.append(_start_blank())
    try:
        yield
    finally:
        while _ahead:
            process, connection = _ahead.pop()
            with process, connection:
                process.kill()


def start_worker(settings: Settings, holding: int | None = None) -> Started:
    """It ends with the connection, and keeps the descriptor ``holding`` open until then."""
    process, connection = _ahead.pop() if _ahead else _start_blank()
    # If it has died, the next read says so.
    with suppress(ConnectionError):
        send(connection, settings, [] if holding is None else [holding])
    return process, connection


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


def _start_blank() -> Started:
    ours, theirs = socket.socketpair()
    with theirs:
        number, environment = theirs.fileno(), task_environment(Settings())
        return spawn("cauce.worker", number, environment=environment, descriptors=[number]), ours
