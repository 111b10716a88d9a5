"""The server's worker: one for each home, found through a socket there, and outliving the scheduler."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Self

from msgspec import json, msgpack

import cauce
from cauce.executors import Holdings, Mark, WorkerGone
from cauce.executors.line import Line
from cauce.executors.starting import spawn
from cauce.model.home import Home
from cauce.model.messages import Ended, FromWorker, Message, Recorded, Returned, Start, ToWorker
from cauce.model.settings import Settings, task_environment
from cauce.worker.attaching import Acknowledge, Attach, Attached, JobKey, Quarters, job_key, try_lock
from cauce.worker.channel import frame

_decoder = msgpack.Decoder(FromWorker | Attached)
_PATIENCE = 60.0
_KNOCK = 1.0
_TRIES = 5
_LONGEST_ADDRESS = 100


class Lasting:
    """A ``LastingExecutor``. Anything written to ``bell`` makes ``receive`` return, and is thrown away.

    A worker that was started with other code, settings or environment is let go once it has no job.
    ``receive`` then raises ``WorkerGone``, and the next ``attach`` finds a new one under the same name.
    ``attach`` raises it too, if no worker can be started.
    """

    def __init__(self, settings: Settings, bell: int) -> None:
        self._settings = settings
        self._bell = bell
        self._quarters = Quarters(Home(settings.home))
        self._build = _build(settings)
        self._process: subprocess.Popen[bytes] | None = None
        self._early: socket.socket | None = None
        self._line: Line[FromWorker] | None = None
        self._worker, self._reports = "", 0
        self._unsent: list[Message] = []
        self._jobs: set[JobKey] = set()
        self._is_stale = False
        self._replace_after = 0.0

    def __enter__(self) -> Self:
        # So that the worker starts while the scheduler does.
        with suppress(OSError):
            self._early = self._connect()
        return self

    def __exit__(self, *_: object) -> None:
        """Leave the worker only if it has jobs."""
        is_ours_alone = self._line is not None or self._process is not None
        if self._early:
            self._early.close()
        self._hang_up()
        if is_ours_alone and not self._jobs:
            self._await_exit()

    @property
    def mark(self) -> Mark:
        return Mark(self._worker, self._reports)

    def attach(self, committed: Mark | None) -> Holdings:
        self._write(())
        try:
            line, attached = self._greet(
                Attach(committed.worker, committed.reports) if committed else Attach()
            )
        except OSError as error:
            raise WorkerGone(f"No worker can be reached in {self._quarters.folder}: {error}.") from None
        finally:
            # Only now, or an idle worker would leave, and its warm processes with it.
            self._hang_up()
        self._line = line
        self._worker, self._reports, self._jobs = attached.worker, attached.reports, set(attached.jobs)
        self._is_stale = attached.build != self._build
        return Holdings(attached.worker, frozenset(attached.jobs), frozenset(attached.templates))

    def acknowledge(self) -> None:
        self._unsent = [Acknowledge(self._reports)]

    def send(self, messages: Sequence[ToWorker]) -> None:
        self._jobs.update(job_key(message) for message in messages if isinstance(message, Start))
        self._write(messages)

    def receive(self, timeout: float | None) -> list[FromWorker]:
        if self._line is None:
            raise WorkerGone("No worker is attached.")
        if self._is_stale and not self._jobs and time.monotonic() >= self._replace_after:
            self._hang_up()
            self._await_exit()
            # It stays if the disk is full.
            self._replace_after = time.monotonic() + _PATIENCE
            raise WorkerGone("The worker of an earlier server has finished its jobs, and is being replaced.")
        self._write(())
        try:
            messages = self._line.receive(timeout)
        except EOFError:
            self._hang_up()
            self._jobs.clear()
            raise WorkerGone("The worker has died.") from None
        for message in messages:
            self._reports += isinstance(message, Recorded | Ended | Returned)
            if isinstance(message, Ended | Returned):
                self._jobs.discard(job_key(message))
        return messages

    def _write(self, messages: Sequence[Message]) -> None:
        messages, self._unsent = [*self._unsent, *messages], []
        if messages and self._line:
            self._line.send(messages)

    def _hang_up(self) -> None:
        self._write(())
        if self._line:
            self._line.close()
            self._line = None

    def _greet(self, attach: Attach) -> tuple[Line[FromWorker], Attached]:
        # A worker that was leaving just then hangs up.
        for _ in range(_TRIES):
            connection, self._early = self._early or self._connect(), None
            line: Line[FromWorker] = Line(connection, _decoder, [self._bell])
            try:
                connection.settimeout(_PATIENCE)
                line.send([attach])
                attached: object = line.channel.receive()
            except (EOFError, TimeoutError):
                line.close()
            else:
                assert isinstance(attached, Attached)
                connection.settimeout(None)
                return line, attached
        raise WorkerGone(f"The worker does not answer. {self._quarters.errors} may say why.")

    def _connect(self) -> socket.socket:
        quarters = self._quarters
        Home(self._settings.home).create()
        quarters.folder.mkdir(mode=0o700, exist_ok=True)
        deadline = time.monotonic() + _PATIENCE
        with quarters.lock.open("ab") as lock, _address(quarters.socket) as address:
            while not try_lock(lock.fileno()):
                try:
                    return _connected(address)
                except (FileNotFoundError, ConnectionError):
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)
            return self._start_worker(lock.fileno(), address)

    def _start_worker(self, lock: int, address: str) -> socket.socket:
        """Listen and connect for it, so that there is no moment to wait for."""
        quarters = self._quarters
        self._reap()
        quarters.socket.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, quarters.errors.open("ab") as errors:
            listener.bind(address)
            quarters.socket.chmod(0o600)
            listener.listen()
            connection = _connected(address)
            self._process = spawn(
                "cauce.worker.lasting",
                json.encode(self._settings).decode(),
                listener.fileno(),
                self._build,
                environment=task_environment(self._settings),
                descriptors=[listener.fileno(), lock],
                errors=errors.fileno(),
            )
        return connection

    def _await_exit(self) -> None:
        """Give up on a worker that cannot write its reports down."""
        deadline = time.monotonic() + self._settings.stop_grace + 1
        with suppress(OSError), self._quarters.lock.open("rb") as lock:
            while time.monotonic() < deadline:
                if try_lock(lock.fileno()):
                    return self._reap()
                time.sleep(0.005)
        return None

    def _reap(self) -> None:
        """Call with the lock held, which shows that any worker started here is gone or going."""
        if self._process:
            self._process.wait()
            self._process = None


def tell_worker(home: Home, *messages: ToWorker) -> bool:
    """Send the home's worker something without attaching to it. Return False if there is none."""
    try:
        with _address(Quarters(home).socket) as address, _connected(address, _KNOCK) as connection:
            connection.sendall(b"".join(map(frame, messages)))
    except (TimeoutError, BlockingIOError):
        return True
    except OSError:
        return False
    return True


def _connected(address: str, timeout: float | None = None) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(address)
        return connection.dup()


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's address has about a hundred bytes, so a longer path is reached by a short cut."""
    if len(bytes(path)) <= _LONGEST_ADDRESS:
        yield str(path)
    elif sys.platform == "linux":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{path.name}"
        finally:
            os.close(folder)
    else:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(dir="/tmp") as short:
            Path(short, "to").symlink_to(path.parent)
            yield f"{short}/to/{path.name}"


def _build(settings: Settings) -> str:
    files = {str(path): path.stat().st_mtime_ns for path in Path(cauce.__file__).parent.rglob("*.py")}
    facts = (sys.executable, sorted(files.items()), settings, sorted(task_environment(settings).items()))
    return sha256(ascii(facts).encode()).hexdigest()
