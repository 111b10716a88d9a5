"""Messages over a Unix socket, each behind its length."""

import socket
from collections import deque
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec import msgpack

from cauce.model.messages import Message

T = TypeVar("T")

_HEADER = 4
_CHUNK = 1 << 16
_encode = msgpack.Encoder().encode


def frame(message: Message) -> bytes:
    body = _encode(message)
    return len(body).to_bytes(_HEADER) + body


class Channel(Generic[T]):
    """Reading raises ``EOFError`` once the other side has gone."""

    def __init__(self, connection: socket.socket, decoder: "msgpack.Decoder[Any]") -> None:
        self.socket = connection
        self.inbox: deque[T] = deque()
        self.descriptors: deque[int] = deque()
        self._decode = decoder.decode
        self._received = bytearray()

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        data = frame(message)
        if descriptors:
            data = data[socket.send_fds(self.socket, [data], descriptors) :]
        if data:
            self.socket.sendall(data)

    def receive(self) -> T:
        while not self.inbox:
            self.read()
        return self.inbox.popleft()

    def read(self) -> None:
        """Read once, and put whole messages in the inbox."""
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, _CHUNK, 2)
        except ConnectionResetError:
            raise EOFError from None
        if not data:
            raise EOFError
        self.descriptors += descriptors
        self._received += data
        while len(self._received) >= _HEADER:
            end = _HEADER + int.from_bytes(self._received[:_HEADER])
            if len(self._received) < end:
                break
            self.inbox.append(self._decode(self._received[_HEADER:end]))
            del self._received[:end]
