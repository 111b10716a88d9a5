"""The worker's hold on its libraries: processes that keep installed modules warm for new templates."""

import os
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec import msgpack

from cauce.model.messages import Code
from cauce.worker import process_tree
from cauce.worker.context import Context
from cauce.worker.loop import Peer
from cauce.worker.protocol import Fork, Forked, Modules

_decoder = msgpack.Decoder(Forked)
_MOST = 4
"""Besides the one that has only Cauce's own modules."""


class Blank(NamedTuple):
    """A template that has yet to be told its plan."""

    pid: int
    connection: socket.socket
    output: int
    modules: Modules

    def discard(self) -> None:
        self.connection.close()
        os.close(self.output)


class Order(NamedTuple):
    modules: Modules
    code: Code
    keep: float
    """How long the library should then stay."""
    deliver: Callable[[Blank | None], None]
    """Gets None if the template must be forked from the worker."""


class Libraries:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Elsewhere, a process that is forked twice is not adopted by the worker.
        self._is_possible = sys.platform == "linux" and context.settings.start_method != "spawn"
        self._open: dict[frozenset[tuple[str, str]], _Library] = {}
        """The most recently used is last."""
        self._unfit: set[int] = set()

    def order(self, order: Order) -> None:
        if not (self._is_possible and self._context.shared):
            return order.deliver(None)
        key = frozenset(order.modules)
        if (library := self._open.pop(key, None) or self._start(key, order)) is None:
            return self.fall_back(order)
        self._open[key] = library
        return library.take(order)

    def fall_back(self, order: Order) -> None:
        if order.modules:
            self.order(order._replace(modules=()))
        else:
            order.deliver(None)

    def forget(self, library: "_Library", *, unfit: bool = False) -> None:
        key = frozenset(library.modules)
        if self._open.get(key) is library:
            del self._open[key]
        if unfit:
            self._unfit.add(mark := hash(key))
            self._context.loop.after(self._context.settings.library_age, lambda: self._unfit.discard(mark))

    def close(self) -> None:
        self._is_possible = False
        for library in list(self._open.values()):
            library.close()

    def _start(self, key: frozenset[tuple[str, str]], order: Order) -> "_Library | None":
        if hash(key) in self._unfit:
            return None
        others = [library for library in self._open.values() if library.modules]
        if key and len(others) >= _MOST:
            if (unused := next((library for library in others if not library.orders), None)) is None:
                return None
            unused.close()
        try:
            return _Library(self._context, self, order)
        except OSError:
            return None


class _Library:
    def __init__(self, context: Context, owner: Libraries, first: Order) -> None:
        self.modules = first.modules
        self.orders: deque[Order] = deque()
        self._context = context
        self._owner = owner
        self._blanks: deque[Blank] = deque()
        self._forking = 0
        self._has_worked = False
        self._expires_at = 0.0
        self._too_old_at = time.monotonic() + context.settings.library_age
        ours, theirs = socket.socketpair()
        with theirs:
            self._pid = os.fork()
            if not self._pid:
                try:
                    from cauce.worker.templates import library_process

                    library_process.serve(theirs, first.modules, first.code, context.settings)
                finally:
                    os._exit(0)
        context.processes[self._pid] = self._exited
        self._peer: Peer[Forked] = Peer(context.loop, ours, _decoder, self._on_forked, lambda: None)
        self._timer = context.loop.after(context.settings.import_timeout, self._kill)

    def take(self, order: Order) -> None:
        self._expires_at = max(self._expires_at, time.monotonic() + order.keep)
        self.orders.append(order)
        self._serve()

    def close(self) -> None:
        """Its templates live on."""
        self._owner.forget(self)
        self._timer.cancel()
        self._peer.close()
        while self._blanks:
            self._blanks.pop().discard()
        if not self._has_worked:
            self._kill()

    def _serve(self) -> None:
        while self.orders and self._blanks:
            self.orders.popleft().deliver(self._blanks.popleft())
        # One is made ahead.
        while self._forking + len(self._blanks) <= len(self.orders):
            self._forking += 1
            self._peer.send(Fork())
        if self._has_worked and not self._peer.closed:
            now, loop = time.monotonic(), self._context.loop
            if now >= self._too_old_at:
                self._owner.forget(self)
            self._timer.cancel()
            if self.orders:
                self._timer = loop.after(self._context.settings.import_timeout, self._kill)
            else:
                self._timer = loop.after(min(self._expires_at, self._too_old_at) - now, self.close)

    def _on_forked(self, forked: Forked) -> None:
        self._forking -= 1
        self._has_worked = True
        connection, output = (self._peer.channel.descriptors.popleft() for _ in range(2))
        blank = Blank(forked.pid, socket.socket(fileno=connection), output, self.modules)
        # If it has been reaped already, nothing would ever say that it has gone.
        if process_tree.exists(blank.pid):
            self._context.processes[blank.pid] = lambda _: self._lose(blank)
            self._blanks.append(blank)
        else:
            blank.discard()
        self._serve()

    def _lose(self, blank: Blank) -> None:
        if blank in self._blanks:
            self._blanks.remove(blank)
            blank.discard()

    def _kill(self) -> None:
        if self._context.processes.get(self._pid) == self._exited:
            os.kill(self._pid, signal.SIGKILL)

    def _exited(self, _: int) -> None:
        self._owner.forget(self, unfit=not self._has_worked)
        self.close()
        while self.orders:
            self._owner.fall_back(self.orders.popleft())
