"""How the steward and the relay begin and end. The server writes their settings on standard input."""

import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from cauce.model.settings import Settings
from cauce.store.settings import packed, unpacked


def start(module: str, settings: Settings, *arguments: object) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin is not None
    # If it has died, its status says so.
    with suppress(BrokenPipeError):
        process.stdin.write(packed(settings) + b"\n")
    return process


def begin() -> Settings:
    """Log as the server does, and return its settings."""
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    return unpacked(input())


def set_on_hangup(event: threading.Event) -> None:
    """Standard input is closed when the server is done with this process, or has died."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        event.set()

    threading.Thread(target=wait, daemon=True).start()
