"""Forks Cauce's processes from servers that have done their imports, which are most of a short one's cost.

Each is still a process of its own that runs the real ``__main__``, with the streams, folder, environment and
session that it was given. But its parent is the fork server, its modules were imported in another order, it
shares a hash seed with others, and its interpreter is not finalized. Mark a test that could tell as ``cold``.
"""

import marshal
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

COMMAND, WORKER = "command", "worker"
SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
ROOM = 32_000
"""Bytes, for a process's arguments and again for its environment."""

_LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]
_UNDERSTOOD = {"stdin", "stdout", "stderr", "text", "bufsize", "cwd", "env", "pass_fds", "start_new_session"}
_Popen = subprocess.Popen


class Request(NamedTuple):
    command: list[bytes]
    environment: list[bytes]
    folder: str
    descriptors: list[int]
    new_session: bool
    ignored: list[int]
    limits: dict[int, tuple[int, int]]


@contextmanager
def fork_servers(folder):
    """Yield a stand-in for ``subprocess.Popen``."""
    root = str(Path(__file__).parents[2])
    # With a test's own home, they would be killed as that test's processes.
    environment = {name: text for name, text in os.environ.items() if name != "CAUCE_HOME"}
    environment |= {"PYTHONPATH": root, "PADDING": " " * ROOM}
    with ExitStack() as stack:
        for kind in (COMMAND, WORKER):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(f"{folder}/{kind}")
                listener.listen()
                arguments = [folder, kind, str(listener.fileno()), " " * ROOM]
                server = _Popen(
                    [sys.executable, "-P", "-m", "tests.support.fork_server", *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[listener.fileno()],
                    env=environment,
                    start_new_session=True,
                )
            stack.enter_context(server)
        yield popen_for(folder)


def popen_for(folder):
    settled = _read_at_start(os.environ)

    class Popen(_Popen):
        def __new__(cls, args, *more, **options):
            environment = os.environ if options.get("env") is None else options["env"]
            if (
                isinstance(args, list)
                and args[:3] == [sys.executable, "-P", "-m"]
                and args[3].partition(".")[0] == "cauce"
                and not more
                and options.keys() <= _UNDERSTOOD
                and _read_at_start(environment) == settled
                and max(sum(map(len, words)) + len(words) for words in _words(args, environment)) < ROOM
            ):
                kind = WORKER if args[3].startswith("cauce.worker") else COMMAND
                return _Forked(f"{folder}/{kind}", args, environment, options)
            return super().__new__(cls)

    return Popen


def _read_at_start(environment):
    """Return the variables that only a new interpreter would heed."""
    starts = ("PYTHON", "LANG", "LC_", "LD_", "TZ")
    return {
        name: text for name, text in environment.items() if name.startswith(starts) and name != "PYTHONPATH"
    }


def _words(args, environment):
    entries = [b"%s=%s" % (os.fsencode(name), os.fsencode(text)) for name, text in environment.items()]
    return list(map(os.fsencode, args)), entries


class _Forked(_Popen):
    """``Popen`` makes the pipes. The fork server starts the process, and sends its status at its end."""

    def __init__(self, address, args, environment, options):
        self._address, self._words, self._options = address, _words(args, environment), options
        self._reading = threading.Lock()
        super().__init__(args, **options)

    def _execute_child(self, *arguments):
        pipes = arguments[10:16]
        streams = {0: pipes[0], 1: pipes[3], 2: pipes[5]}
        given = {number: number if theirs == -1 else theirs for number, theirs in streams.items()}
        given |= {number: number for number in self._options.get("pass_fds", ())}
        request = Request(
            *self._words,
            folder=str(Path(self._options.get("cwd") or "").absolute()),
            descriptors=list(given),
            new_session=self._options.get("start_new_session", False),
            ignored=[int(number) for number in SIGNALS if signal.getsignal(number) is signal.SIG_IGN],
            limits={limit: resource.getrlimit(limit) for limit in _LIMITS},
        )
        self._line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._line.connect(self._address)
        socket.send_fds(self._line, [marshal.dumps(tuple(request))], list(given.values()))
        self.pid = int(self._line.recv(32))
        self._close_pipe_fds(*pipes)

    def _internal_poll(self, _deadstate=None):
        return self._status(0)

    def _wait(self, timeout):
        if self._status(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def _status(self, timeout):
        # While another thread waits, the process is alive.
        if self._reading.acquire(timeout=-1 if timeout is None else max(timeout, 0)):
            try:
                if self.returncode is None:
                    poller = select.poll()
                    poller.register(self._line, select.POLLIN)
                    if poller.poll(None if timeout is None else 1000 * max(timeout, 0)):
                        with self._line:
                            self.returncode = int(self._line.recv(32))
            finally:
                self._reading.release()
        return self.returncode
