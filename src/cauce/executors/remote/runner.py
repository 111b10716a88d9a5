"""The worker process that runs the tasks. It has no credentials, and dies with the lease."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import msgpack

from cauce.executors.starting import start_worker
from cauce.model.messages import FromWorker, Lease, ToWorker
from cauce.model.settings import Settings
from cauce.worker import process_tree
from cauce.worker.loop import Loop, Peer

_decoder = msgpack.Decoder(FromWorker)


class Runner:
    def __init__(
        self,
        settings: Settings,
        loop: Loop,
        until: float,
        on_message: Callable[[FromWorker], None],
        on_death: Callable[[], None],
    ) -> None:
        """``on_death`` is called once none of its tasks' processes is left."""
        process_tree.adopt_orphans()
        self._process, ours = start_worker(settings)

        def died() -> None:
            self.kill()
            on_death()

        self._peer: Peer[FromWorker] = Peer(loop, ours, _decoder, on_message, died)
        self.send(Lease(until))

    def send(self, message: ToWorker) -> None:
        self._peer.send(message)

    def dismiss(self, seconds: float) -> None:
        """Give files' exit handlers this long."""
        self._peer.close()
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        self.kill()

    def kill(self) -> None:
        self._peer.close()
        process_tree.kill_descendants(os.getpid())
        self._process.wait()
        with suppress(ChildProcessError):
            while True:
                os.wait()
