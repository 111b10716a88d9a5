"""The scheduler of a command on a shared store, where a write may break off at any point."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection

from cauce.engine.core import Engine
from cauce.engine.run import Run
from cauce.executors import Executor
from cauce.model.changes import Changes
from cauce.model.messages import FromWorker, Unwatch
from cauce.scheduler import launch
from cauce.scheduler.launch import Launch
from cauce.scheduler.loop import Observer, Scheduler
from cauce.store.coordination import leases
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.writer import LostOwnership
from cauce.store.shared.database import insisting


class CommandScheduler(Scheduler):
    """It counts its turns in the store, to tell whether one was committed. If not, it takes it again."""

    def __init__(
        self, database: Database, executor: Executor, slots: int, observer: Observer, *, reader: str
    ) -> None:
        super().__init__(database, executor, slots, observer, reader=reader)
        self._turns = 0
        self._slots = slots
        self._to_reopen: list[str] = []

    def open(self, stored: Launch) -> Run:
        opening = super().open

        def once() -> Run:
            self._orders = []
            return opening(stored)

        return insisting(once)

    def cancel(self, run: str, reason: str, *, teardowns_too: bool) -> None:
        self._insist(partial(super().cancel, run, reason, teardowns_too=teardowns_too))

    def turn(self, messages: Sequence[FromWorker]) -> None:
        self._insist(partial(super().turn, messages))

    def _insist(self, turn: Callable[[], None]) -> None:
        active, calls, stopping = list(self.engine.runs), dict(self._calls), set(self._stopping)
        has_failed = False

        def once() -> None:
            nonlocal has_failed
            if has_failed:
                # In a write, which begins only once the one that broke off is over.
                with self._database.write() as connection:
                    was_committed = leases.counted(connection, self._reader) == self._turns
                if was_committed:
                    return self._act()
                self.engine, self._to_reopen = Engine(self._slots), active
                self._calls, self._stopping = dict(calls), set(stopping)
                self._orders, self._committing = [], []
            has_failed = True
            return turn()

        self._turns += 1
        insisting(once)
        self._to_reopen = []

    def _hear(self, connection: Connection) -> None:
        leases.count(connection, self._reader, self._turns)
        for id in self._to_reopen:
            if (stored := runs.get(connection, id)) is None or stored.owner != self._reader:
                raise LostOwnership(id)
            run = self._open(launch.resume(connection, self._database.sealer, stored))
            tasks = run.progress.tasks()
            self._orders += (Unwatch(run.attempt_id(one)) for one in tasks if one.is_asleep and one.deferral)
            self._committing.append((id, Changes(updated={(one.node, one.index): one for one in tasks})))
        super()._hear(connection)
