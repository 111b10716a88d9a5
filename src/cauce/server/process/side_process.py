"""How the steward and the relay begin and end. The server writes their settings on standard input."""

import logging
import os
import sys
import threading
import time

from cauce.model.settings import Settings
from cauce.store.settings import unpacked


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
