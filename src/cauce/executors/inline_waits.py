"""Runs triggers in the caller's process, whenever no task is running there."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from msgspec import msgpack

from cauce.model.messages import Fired, Unwatch, Watch
from cauce.model.runs import AttemptId
from cauce.model.waiting import Verdict, Waiter
from cauce.worker.triggers import waiting


class InlineWaits:
    def __init__(self) -> None:
        # With a factory, it leaves alone whatever loop the caller has set.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._orders: list[Watch | Unwatch] = []
        self._tasks: dict[AttemptId, asyncio.Task[Verdict]] = {}
        waiting.widen(self._runner.get_loop())

    @property
    def is_idle(self) -> bool:
        return not (self._tasks or self._orders)

    def order(self, order: Watch | Unwatch) -> None:
        self._orders.append(order)

    def run(self, timeout: float | None) -> list[Fired]:
        """Return once a trigger has fired, or the time is up."""
        if not _has_running_loop():
            return self._runner.run(self._run(timeout))
        # As in a notebook.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._runner.run, self._run(timeout)).result()

    def close(self) -> None:
        self._runner.get_loop().close()

    async def _run(self, timeout: float | None) -> list[Fired]:
        orders, self._orders = self._orders, []
        for order in orders:
            if isinstance(order, Watch):
                trigger = msgpack.decode(order.waiter, type=Waiter).trigger
                self._tasks[order.attempt] = asyncio.create_task(waiting.wait_on(trigger))
            elif task := self._tasks.pop(order.attempt, None):
                waiting.abandon(task, order.killed)
                await asyncio.wait([task])
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        done = [attempt for attempt, task in self._tasks.items() if task.done()]
        return [Fired(attempt, msgpack.encode(self._tasks.pop(attempt).result())) for attempt in done]


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
