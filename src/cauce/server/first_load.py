"""A server that has just started should not say that it has no such workflow."""

import asyncio
import threading
import time

from fastapi import Depends, Request

_PATIENCE = 10.0
"""After so many seconds of loading a large folder, what is known so far will have to do."""


class FirstLoad:
    def __init__(self, loaded: threading.Event | None) -> None:
        self._loaded = loaded
        self._began = time.monotonic()

    @property
    def pending(self) -> bool:
        return self._loaded is not None and not self._loaded.is_set()

    async def wait(self) -> None:
        while self.pending and time.monotonic() < self._began + _PATIENCE:
            await asyncio.sleep(0.02)


async def _wait(request: Request) -> None:
    await request.app.state.first_load.wait()


AFTER_FIRST_LOAD = Depends(_wait)
