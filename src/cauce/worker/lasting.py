"""A worker that outlives its scheduler, for as long as it has a job.

Usage: ``python -m cauce.worker.lasting SETTINGS_JSON LISTENING_SOCKET BUILD``.
"""

import os
import socket
import sys
import time
from collections import Counter
from contextlib import suppress

from msgspec import json, msgpack

from cauce.model.home import Home
from cauce.model.messages import Ended, Evaluate, FromWorker, Recorded, Returned, Start, ToWorker, failure
from cauce.model.settings import Settings
from cauce.worker import process_tree
from cauce.worker.attaching import Acknowledge, Attach, Attached, JobKey, Quarters, job_key, try_lock
from cauce.worker.ledger import Ledger
from cauce.worker.loop import Loop, Peer
from cauce.worker.supervisor import Supervisor

Order = ToWorker | Attach | Acknowledge

_decoder = msgpack.Decoder(Order)
_RETRY = 1.0


class LastingWorker:
    def __init__(self, settings: Settings, listener: socket.socket, build: str) -> None:
        self._settings = settings
        self._listener = listener
        self._build = build
        self._quarters = Quarters(Home(settings.home))
        self._ledger = Ledger(self._quarters.handover)
        self._loop = Loop()
        self._supervisor = Supervisor(settings, self._loop, self._report, guard=str(self._quarters.guard))
        self._connections: list[Peer[Order]] = []
        """Oldest first."""
        self._scheduler: Peer[Order] | None = None
        self._jobs: Counter[JobKey] = Counter()
        self._try_again_at = 0.0

    def serve(self) -> None:
        self._await_old_tasks()
        self._listener.setblocking(False)
        self._loop.watch(self._listener.fileno(), self._accept)
        while self._connections or self._jobs or self._accept() or not self._hand_over():
            self._loop.turn()
        self._loop.selector.unregister(self._listener.fileno())
        self._listener.close()
        with suppress(OSError):
            self._quarters.socket.unlink()
        self._supervisor.wind_down()
        self._loop.after(self._settings.stop_grace, lambda: process_tree.kill_descendants(os.getpid()))
        while self._supervisor.context.processes:
            self._loop.turn()

    def _await_old_tasks(self) -> None:
        """A killed worker's templates are killing its tasks, which a retry must not overlap with."""
        deadline = time.monotonic() + self._settings.stop_grace
        with self._quarters.guard.open("ab") as guard:
            while not try_lock(guard.fileno()) and time.monotonic() < deadline:
                time.sleep(0.01)

    def _hand_over(self) -> bool:
        if time.monotonic() < self._try_again_at:
            return False
        try:
            self._ledger.write_file()
        except OSError:
            self._try_again_at = time.monotonic() + _RETRY
            self._loop.after(_RETRY, lambda: None)
            # With the home gone, nobody will come for the reports.
            return not self._quarters.folder.exists()
        return True

    def _accept(self) -> bool:
        try:
            connection, _ = self._listener.accept()
        except OSError:
            return False
        peer: Peer[Order] = Peer(
            self._loop, connection, _decoder, lambda order: self._obey(peer, order), lambda: self._drop(peer)
        )
        self._connections.append(peer)
        return True

    def _drop(self, peer: Peer[Order]) -> None:
        peer.close()
        if peer in self._connections:
            self._connections.remove(peer)
        if peer is self._scheduler:
            self._scheduler = None

    def _obey(self, peer: Peer[Order], order: Order) -> None:
        match order:
            case Attach():
                self._attach(peer, order)
            case Acknowledge(count):
                self._ledger.acknowledge(count)
            case Start():
                self._start(order)
            case _:
                self._supervisor.handle(order)

    def _attach(self, peer: Peer[Order], attach: Attach) -> None:
        # Jobs that an earlier connection still holds must be among those that are listed.
        while (earlier := self._connections[0]) is not peer:
            earlier.drain()
            self._drop(earlier)
        self._supervisor.watches.clear()
        self._supervisor.context.abandon_evaluations()
        self._scheduler, ledger = peer, self._ledger
        ledger.acknowledge(attach.reports if attach.worker == ledger.name else 0)
        ended = [job_key(report) for report in ledger.reports if not isinstance(report, Recorded)]
        jobs, templates = [*self._jobs, *ended], self._supervisor.names()
        peer.send(Attached(ledger.name, ledger.acknowledged, jobs, templates, self._build))
        # A question may be about a value that its task has just recorded.
        for message in (*ledger.reports, *self._supervisor.context.questions.values()):
            peer.send(message)

    def _start(self, start: Start) -> None:
        self._jobs[job_key(start)] += 1
        if isinstance(start.job, Evaluate):
            self._supervisor.context.evaluations[start.call] = True
        try:
            self._ledger.remove_file()
        except OSError as error:
            self._report(failure(start, f"{self._quarters.handover} cannot be removed: {error.strerror}"))
        else:
            self._supervisor.handle(start)

    def _report(self, message: FromWorker) -> None:
        if isinstance(message, Recorded | Ended | Returned):
            self._ledger.reports.append(message)
        if isinstance(message, Returned):
            self._supervisor.context.evaluations.pop(message.call, None)
        if isinstance(message, Ended | Returned):
            key = job_key(message)
            self._jobs[key] -= 1
            if self._jobs[key] <= 0:
                del self._jobs[key]
        if self._scheduler:
            self._scheduler.send(message)


if __name__ == "__main__":
    _settings = json.decode(sys.argv[1], type=Settings)
    LastingWorker(_settings, socket.socket(fileno=int(sys.argv[2])), sys.argv[3]).serve()
    os._exit(0)
