"""Lets what blocks run in threads, while all state is changed in the loop."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from cauce.worker.loop import Loop

T = TypeVar("T")


class Background:
    def __init__(self, loop: Loop) -> None:
        self._due: deque[Callable[[], object]] = deque()
        self._alarm, self.bell = os.pipe()
        os.set_blocking(self.bell, False)
        loop.watch(self._alarm, self._catch_up)

    def soon(self, action: Callable[[], object]) -> None:
        """Have the loop do it. Safe in a signal handler or another thread."""
        self._due.append(action)
        with suppress(BlockingIOError):
            os.write(self.bell, b".")

    def run(self, work: Callable[[], T], then: Callable[[T | Exception], object]) -> None:
        def in_thread() -> None:
            result: T | Exception
            try:
                result = work()
            except Exception as error:
                result = error
            self.soon(lambda: then(result))

        threading.Thread(target=in_thread, daemon=True).start()

    def _catch_up(self) -> None:
        os.read(self._alarm, 1 << 16)
        while self._due:
            self._due.popleft()()
