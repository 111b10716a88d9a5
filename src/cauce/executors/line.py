"""Talks to a worker process on this machine."""

import os
import select
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from msgspec import msgpack

from cauce.model.messages import Message
from cauce.worker.channel import Channel, frame

T = TypeVar("T")

_LONGEST_WAIT = 3600.0


class Line(Generic[T]):
    def __init__(
        self, connection: socket.socket, decoder: "msgpack.Decoder[Any]", bells: Sequence[int]
    ) -> None:
        self.channel: Channel[T] = Channel(connection, decoder)
        self._bells = bells
        self._poller = select.poll()
        for descriptor in (connection.fileno(), *bells):
            self._poller.register(descriptor, select.POLLIN)

    def send(self, messages: Sequence[Message]) -> None:
        # If the worker has died, the next read says so.
        with suppress(ConnectionError):
            self.channel.socket.sendall(b"".join(map(frame, messages)))

    def receive(self, timeout: float | None) -> list[T]:
        """Return early if a bell rings. Raise ``EOFError`` if the worker has gone."""
        inbox = self.channel.inbox
        if not inbox:
            wait = None if timeout is None else 1000 * min(max(timeout, 0), _LONGEST_WAIT)
            for descriptor, _ in self._poller.poll(wait):
                if descriptor in self._bells:
                    with suppress(BlockingIOError):
                        os.read(descriptor, 1 << 16)
                else:
                    self.channel.read()
        messages = list(inbox)
        inbox.clear()
        return messages

    def close(self) -> None:
        self.channel.socket.close()
