"""What runs in a triggers' process.

Usage: ``python -m cauce.worker.triggers.process ORDERS_SOCKET LINK_SOCKET SLATE``.
"""

import asyncio
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TextIO

from msgspec import msgpack

from cauce.model.messages import Answer
from cauce.model.runtime import using
from cauce.worker import logs, process_tree
from cauce.worker.channel import Channel
from cauce.worker.children.runtime import FileServices, ImportServices
from cauce.worker.link import WorkerLink
from cauce.worker.loading import loader
from cauce.worker.loading.sources import Sources
from cauce.worker.triggers import waiting
from cauce.worker.triggers.protocol import (
    NOBODY,
    Abandon,
    Await,
    Finished,
    Open,
    Opened,
    Said,
    Slate,
    ToTriggers,
)


class _Voice:
    """One trigger's output. It is sent by whole lines, so that no secret is cut in two."""

    def __init__(self, number: int, link: WorkerLink) -> None:
        self.number = number
        self._link = link
        self._held = ""
        self._lock = threading.RLock()

    def write(self, text: str) -> None:
        with self._lock:
            lines, end, self._held = (self._held + text).rpartition("\n")
            if end:
                self._link.exchange(
                    Said(self.number, (lines + end).encode(errors="backslashreplace").decode())
                )

    def finish(self) -> None:
        if self._held:
            self.write("\n")


_voice: ContextVar[_Voice | None] = ContextVar("voice", default=None)


class _Stream:
    """Gives what is written to the trigger that wrote it."""

    def __init__(self, otherwise: TextIO) -> None:
        self._otherwise = otherwise

    def write(self, text: str) -> int:
        (_voice.get() or self._otherwise).write(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._otherwise, name)


class _Loop(asyncio.SelectorEventLoop):
    """Notes on the slate whose turn it is. Every step of a coroutine is scheduled through ``call_soon``."""

    slate: Slate

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Any = None) -> asyncio.Handle:  # type: ignore[override]
        return super().call_soon(self._step, callback, args, context=context)

    def call_at(self, when: float, callback: Callable[..., object], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        return super().call_at(when, self._step, callback, args, context=context)

    def _step(self, callback: Callable[..., object], args: tuple[Any, ...]) -> None:
        voice = _voice.get()
        self.slate.write(voice.number if voice else NOBODY)
        try:
            callback(*args)
        finally:
            self.slate.write(NOBODY)


class _Triggers:
    def __init__(self, orders: Channel[ToTriggers], link: WorkerLink) -> None:
        self._orders = orders
        self._link = link
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._dismissed = asyncio.Event()

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        self._obey()
        loop.add_reader(self._orders.socket, self._read)
        await self._dismissed.wait()
        loop.remove_reader(self._orders.socket)
        for task in self._tasks.values():
            # Cancelling again would cut its cleanup short.
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _read(self) -> None:
        try:
            self._orders.read()
        except EOFError:
            self._dismissed.set()
        self._obey()

    def _obey(self) -> None:
        while self._orders.inbox:
            match self._orders.inbox.popleft():
                case Await(number, trigger):
                    self._begin(number, trigger)
                case Abandon(number, killed) if number in self._tasks:
                    waiting.abandon(self._tasks[number], killed)

    def _begin(self, number: int, trigger: bytes) -> None:
        voice = _Voice(number, self._link)
        # The task takes a copy of the context.
        token = _voice.set(voice)
        task = self._tasks[number] = asyncio.create_task(self._wait(voice, trigger))
        _voice.reset(token)
        task.add_done_callback(lambda _: self._tasks.pop(number))

    async def _wait(self, voice: _Voice, trigger: bytes) -> None:
        try:
            verdict = await waiting.wait_on(trigger)
        finally:
            voice.finish()
        self._link.exchange(Finished(voice.number, verdict))


def _keep_only(descriptors: list[int]) -> None:
    """The worker's own, such as its listening socket, must not stay open here."""
    kept = sorted(descriptors)
    for below, above in zip([2, *kept], [*kept, os.sysconf("SC_OPEN_MAX")], strict=True):
        os.closerange(below + 1, above)
    for descriptor in kept:
        os.set_inheritable(descriptor, False)


def serve(orders: Channel[ToTriggers], link: WorkerLink, slate: Slate) -> None:
    opening = orders.receive()
    assert isinstance(opening, Open)
    sources = Sources(opening.code.sources if opening.code else {})
    if opening.code:
        with using(ImportServices(link, sources)):
            file = loader.load(opening.code, sources)
        if file.errors and not file.workflows:
            link.exchange(Opened(str(file.errors[0])))
            return
    link.exchange(Opened())
    loop = _Loop()
    loop.slate = slate
    waiting.widen(loop)
    with using(FileServices(link, sources)):
        loop.run_until_complete(_Triggers(orders, link).serve())


if __name__ == "__main__":
    process_tree.die_with_parent()
    process_tree.adopt_orphans()
    process_tree.go_first_when_memory_runs_out()
    _orders, _link, _slate = _descriptors = list(map(int, sys.argv[1:]))
    _keep_only(_descriptors)
    loader.prefer_dropin()
    logs.set_up_logging()
    vars(sys).update(stdout=_Stream(sys.stdout), stderr=_Stream(sys.stderr))
    logging.basicConfig(format=logs.FORMAT, stream=sys.stdout, force=True)
    serve(
        Channel(socket.socket(fileno=_orders), msgpack.Decoder(ToTriggers)),
        WorkerLink(Channel(socket.socket(fileno=_link), msgpack.Decoder(Answer))),
        Slate(_slate),
    )
    process_tree.kill_descendants(os.getpid())
    # A trigger's threads may never end.
    os._exit(0)
