"""The relay's own process. It is given its settings on standard input, and stops when that is closed."""

import sys

from cauce.server.process import side_process
from cauce.server.relay.working import Relay
from cauce.store.database import Database


def main() -> None:
    settings = side_process.begin()
    relay = Relay(Database.of(settings), settings)
    side_process.set_on_hangup(relay.stopping)
    relay.work(float(sys.argv[1]))


if __name__ == "__main__":
    main()
