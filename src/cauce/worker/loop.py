"""The worker's event loop. asyncio would be inherited by every task, and slow each fork."""

import heapq
import selectors
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from msgspec import DecodeError, msgpack

from cauce.model.messages import Message
from cauce.worker.channel import Channel, frame

T = TypeVar("T")

_LONGEST_SLEEP = 3600.0
_FEW_TIMERS = 256


@dataclass(order=True, slots=True)
class Timer:
    at: float
    action: Callable[[], None] | None = field(compare=False)

    def cancel(self) -> None:
        self.action = None


class Loop:
    def __init__(self) -> None:
        self.selector = selectors.DefaultSelector()
        self.unsent: set[Peer[Any]] = set()
        self._timers: list[Timer] = []
        self._sweep_at = _FEW_TIMERS

    def after(self, seconds: float, action: Callable[[], None]) -> Timer:
        # A cancelled timeout of a day would otherwise stay for that day.
        if len(self._timers) > self._sweep_at:
            self._timers = sorted(timer for timer in self._timers if timer.action)
            self._sweep_at = 2 * len(self._timers) + _FEW_TIMERS
        timer = Timer(time.monotonic() + seconds, action)
        heapq.heappush(self._timers, timer)
        return timer

    def watch(self, descriptor: int, on_ready: Callable[[], object]) -> None:
        self.selector.register(descriptor, selectors.EVENT_READ, on_ready)

    def turn(self) -> None:
        # Sending once a turn lets results that came together share a commit.
        while self.unsent:
            self.unsent.pop().flush()
        wait = min(self._timers[0].at - time.monotonic(), _LONGEST_SLEEP) if self._timers else None
        for key, _ in self.selector.select(wait):
            # An earlier handler may have closed this descriptor, and its number may be in use again.
            if self.selector.get_map().get(key.fd) is key:
                key.data()
        while self._timers and (self._timers[0].action is None or self._timers[0].at <= time.monotonic()):
            if action := heapq.heappop(self._timers).action:
                action()


class Peer(Generic[T]):
    """A channel that never blocks the loop, however slowly the other side reads."""

    def __init__(
        self,
        loop: Loop,
        connection: socket.socket,
        decoder: "msgpack.Decoder[Any]",
        on_message: Callable[[T], None],
        on_close: Callable[[], None],
        on_unreadable: Callable[[str], None] | None = None,
    ) -> None:
        """``on_unreadable`` is for a process of users' code, which can put a wrong type in a message."""
        connection.setblocking(False)
        self.channel: Channel[T] = Channel(connection, decoder)
        self.closed = False
        self._loop = loop
        self._on_message = on_message
        self._on_close = on_close
        self._on_unreadable = on_unreadable
        self._outbox = bytearray()
        loop.watch(connection.fileno(), self._ready)

    def send(self, message: Message) -> None:
        if not self.closed:
            self._outbox += frame(message)
            self._loop.unsent.add(self)

    def flush(self) -> None:
        if self.closed:
            return
        try:
            del self._outbox[: self.channel.socket.send(self._outbox)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._outbox.clear()
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._outbox else 0)
        self._loop.selector.modify(self.channel.socket.fileno(), events, self._ready)

    def drain(self) -> None:
        """Handle all that has arrived."""
        while self._read():
            pass

    def close(self) -> None:
        if self._outbox:
            self.flush()
        if not self.closed:
            self.closed = True
            self._loop.selector.unregister(self.channel.socket.fileno())
            self.channel.socket.close()

    def _ready(self) -> None:
        if self._outbox:
            self.flush()
        self._read()

    def _read(self) -> bool:
        if self.closed:
            return False
        try:
            self.channel.read()
        except BlockingIOError:
            return False
        except EOFError:
            self.close()
            self._on_close()
        except (DecodeError, RecursionError) as error:
            if self._on_unreadable is None:
                raise
            self.close()
            self._on_unreadable(f"gave a value of a type that Cauce cannot take ({error})")
        while self.channel.inbox and not self.closed:
            self._on_message(self.channel.inbox.popleft())
        return True
