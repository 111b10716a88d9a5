"""How the command line finds the server on its home."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_FILE = "server.json"


class Address(NamedTuple):
    url: str
    token: str


@contextmanager
def published(home: Path, address: Address) -> Iterator[None]:
    """Only the owner can read the file. It is locked for as long as it is true."""
    descriptor, draft = tempfile.mkstemp(dir=home, prefix=f".{_FILE}.")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        os.write(descriptor, json.dumps(address._asdict()).encode())
        Path(draft).rename(home / _FILE)
        try:
            yield
        finally:
            (home / _FILE).unlink(missing_ok=True)
    finally:
        Path(draft).unlink(missing_ok=True)
        os.close(descriptor)


def find(home: Path) -> Address | None:
    """A server that was killed leaves its file behind, but not its lock."""
    try:
        file = (home / _FILE).open()
    except OSError:
        return None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Address(**json.load(file))
    return None
