"""The relay's own process. It is given its settings on standard input, and stops when that is closed."""

import logging
import os
import sys
import threading
import time

from msgspec import json
from msgspec.structs import replace

from cauce.model.home import Home
from cauce.model.settings import Secret, Settings
from cauce.server.relay.working import Relay
from cauce.store.database import Database


def main() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    settings, secrets, linger = json.decode(input(), type=tuple[Settings, dict[str, str], float])
    settings = replace(settings, **{name: Secret.of(text) for name, text in secrets.items()})
    relay = Relay(Database(Home(settings.home)), settings)

    def await_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        relay.stopping.set()

    threading.Thread(target=await_the_end, daemon=True).start()
    relay.work(linger)


if __name__ == "__main__":
    main()
