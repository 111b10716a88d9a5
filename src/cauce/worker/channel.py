"""Messages over a Unix socket, each behind its length."""

import socket
from collections import deque
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct, msgpack

from cauce.model.messages import Message

T = TypeVar("T")

_HEADER = 4
_CHUNK = 1 << 16
_MOST_DESCRIPTORS = 2
_encode = msgpack.Encoder().encode


def frame(message: Struct) -> bytes:
    body = _encode(message)
    return len(body).to_bytes(_HEADER) + body


def send(connection: socket.socket, message: Struct, descriptors: Sequence[int]) -> None:
    data = frame(message)
    if descriptors:
        data = data[socket.send_fds(connection, [data], descriptors) :]
    if data:
        connection.sendall(data)


def receive_first(connection: socket.socket, kind: type[T]) -> T | None:
    """Leave the later messages for a channel. Descriptors that come with this one stay open."""
    if not (header := socket.recv_fds(connection, _HEADER, _MOST_DESCRIPTORS)[0]):
        return None
    return msgpack.decode(connection.recv(int.from_bytes(header), socket.MSG_WAITALL), type=kind)


class Channel(Generic[T]):
    """Reading raises ``EOFError`` once the other side has gone."""

    def __init__(self, connection: socket.socket, decoder: "msgpack.Decoder[Any]") -> None:
        self.socket = connection
        self.inbox: deque[T] = deque()
        self.descriptors: deque[int] = deque()
        self._decode = decoder.decode
        self._received = bytearray()

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        send(self.socket, message, descriptors)

    def receive(self) -> T:
        while not self.inbox:
            self.read()
        return self.inbox.popleft()

    def read(self) -> None:
        """Read once, and put whole messages in the inbox."""
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, _CHUNK, _MOST_DESCRIPTORS)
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
