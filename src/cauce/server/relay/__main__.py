"""The relay's own process. It is given its settings on standard input, and stops when that is closed."""

import logging
import os
import sys
import threading
import time

from cauce.server.relay.working import Relay
from cauce.store.database import Database
from cauce.store.settings import unpacked


def main() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    settings = unpacked(input())
    relay = Relay(Database.of(settings), settings)

    def await_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        relay.stopping.set()

    threading.Thread(target=await_the_end, daemon=True).start()
    relay.work(float(sys.argv[1]))


if __name__ == "__main__":
    main()
