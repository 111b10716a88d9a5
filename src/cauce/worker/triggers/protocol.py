"""What the worker and a triggers' process say to each other. A wait goes by a number that is never reused."""

import mmap
import struct
import time

from cauce.model.messages import Ask, Code, Message
from cauce.model.waiting import Verdict
from cauce.worker.protocol import AddSecret

NOBODY = 0


class Open(Message, frozen=True):
    code: Code | None
    """The file to import first."""


class Await(Message, frozen=True):
    number: int
    trigger: bytes


class Abandon(Message, frozen=True):
    number: int
    killed: bool


class Opened(Message, frozen=True):
    error: str | None = None


class Said(Message, frozen=True):
    """Whole lines of one trigger's output."""

    number: int
    text: str


class Finished(Message, frozen=True):
    number: int
    verdict: Verdict


ToTriggers = Open | Await | Abandon
FromTriggers = Opened | Said | Finished | Ask | AddSecret


class Slate:
    """Says whose code is running, and since when, in shared memory that outlasts a hang or a crash."""

    _LAYOUT = struct.Struct("qd")
    SIZE = _LAYOUT.size

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, self.SIZE)

    def write(self, number: int) -> None:
        self._memory[:] = self._LAYOUT.pack(number, time.monotonic())

    def read(self) -> tuple[int, float]:
        """Return the wait's number, and for how many seconds it has not let go."""
        number, since = self._LAYOUT.unpack(self._memory[:])
        return number, time.monotonic() - since

    def close(self) -> None:
        self._memory.close()
