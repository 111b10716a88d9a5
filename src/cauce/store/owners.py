"""Tells whether a run's owner is alive, by a lock that the kernel lets go of when it dies."""

import fcntl
from typing import Self
from uuid import uuid4

from cauce.model.home import Home
from cauce.model.problems import Refusal


class Owner:
    def __init__(self, home: Home) -> None:
        self.id = uuid4().hex
        self._path = home.owners / self.id
        try:
            home.create()
            home.owners.mkdir(exist_ok=True)
            self.lock = self._path.open("w")
        except OSError as error:
            raise Refusal(f"The home {home.path} cannot be written: {error}. Set CAUCE_HOME.") from None
        fcntl.flock(self.lock, fcntl.LOCK_EX)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
    path.unlink(missing_ok=True)
    return False
