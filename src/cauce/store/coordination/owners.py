"""Tells whether a run's owner is alive, by a lock that the kernel lets go of when it dies."""

import fcntl
import shutil
import time
from contextlib import suppress
from typing import Self
from uuid import uuid4

from cauce.model.home import Home
from cauce.model.problems import Refusal

SERVER = "server"


class Owner:
    def __init__(self, home: Home, id: str | None = None) -> None:
        self.id = id or uuid4().hex
        self.spool = home.spool_of(self.id)
        self._path = home.owners / self.id
        with home.preparing():
            home.owners.mkdir(exist_ok=True)
            self.lock = self._path.open("w")
        # Someone who only asks whether it is alive holds the lock for an instant.
        for _ in range(20):
            with suppress(BlockingIOError):
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.01)
        raise Refusal(f"A server is already running on {home.path}. Stop it, or set another CAUCE_HOME.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The next server must lock the same file.
        if self.id != SERVER:
            shutil.rmtree(self.spool, ignore_errors=True)
            self._path.unlink(missing_ok=True)
        self.lock.close()


def is_alive(home: Home, owner: str) -> bool:
    path = home.owners / owner
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    if owner != SERVER:
        path.unlink(missing_ok=True)
        home.bell(owner).unlink(missing_ok=True)
        shutil.rmtree(home.spool_of(owner), ignore_errors=True)
    return False
