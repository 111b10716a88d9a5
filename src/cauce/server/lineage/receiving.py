"""Hands posted events to the clerk: a process that reads and stores them, and runs only while they come.

In the server's own process that work would share one processor with the API and the scheduler, and hold the
store's write lock while it waited for them.
"""

import asyncio
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

from msgspec import Struct, msgpack

from cauce.model.settings import Settings
from cauce.store.settings import packed

_LINGER = 300.0
_GROUP_BYTES = 1 << 20


class Post(Struct, array_like=True):
    body: bytes
    is_zipped: bool
    is_batch: bool


Verdict = tuple[int, str] | None
"""The status and the cause of a refusal, or None if all is durable."""


_Waiting = tuple[Post, asyncio.Future[Verdict]]


class Receiver:
    """Posts that arrive together share a commit. Use it from one event loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waiting: SimpleQueue[_Waiting | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._clerk: tuple[subprocess.Popen[bytes], Connection] | None = None

    async def take(self, post: Post) -> Verdict:
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._waiting.put((post, verdict))
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name="lineage")
            self._thread.start()
        return await verdict

    def close(self) -> None:
        if self._thread:
            self._waiting.put(None)
            self._thread.join()

    def _work(self) -> None:
        while group := self._next_group():
            verdicts = self._exchange([post for post, _ in group])
            # The loop is closed if the server gave up waiting.
            with suppress(RuntimeError):
                group[0][1].get_loop().call_soon_threadsafe(_answer, group, verdicts)
        self._dismiss()

    def _next_group(self) -> list[_Waiting]:
        """Take half of those that wait, so that the clerk has the rest while their senders are answered."""
        try:
            waiting = self._waiting.get(timeout=_LINGER)
        except Empty:
            self._dismiss()
            waiting = self._waiting.get()
        group, size, others = [], 0, self._waiting.qsize() // 2
        while waiting:
            group.append(waiting)
            size += len(waiting[0].body)
            if len(group) > others or size >= _GROUP_BYTES:
                return group
            waiting = self._waiting.get()
        return []

    def _exchange(self, posts: list[Post]) -> list[Verdict]:
        try:
            if self._clerk is None or self._clerk[0].poll() is not None:
                self._dismiss()
                self._clerk = self._start()
            line = self._clerk[1]
            line.send_bytes(msgpack.encode(posts))
            return msgpack.decode(line.recv_bytes(), type=list[Verdict])
        except (OSError, EOFError) as error:
            self._dismiss()
            cause = str(error) or "the process that stores events has ended"
            return [(503, f"This may not have been stored: {cause}. Send it again.")] * len(posts)

    def _dismiss(self) -> None:
        if self._clerk:
            (process, line), self._clerk = self._clerk, None
            line.close()
            process.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [sys.executable, "-P", "-m", f"{__package__}.clerk"]
            # A session of its own, so that Ctrl-C leaves it to finish its commit.
            process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
            line = Connection(ours.detach())
            line.send_bytes(packed(self._settings))
            return process, line


def _answer(group: list[_Waiting], verdicts: list[Verdict]) -> None:
    for (_, awaited), verdict in zip(group, verdicts, strict=True):
        if not awaited.cancelled():
            awaited.set_result(verdict)
