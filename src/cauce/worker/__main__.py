"""A worker that ends with its scheduler. Usage: ``python -m cauce.worker SOCKET``.

Its settings are the first message, so that it can be started before they are known.
"""

import os
import socket
import sys

from msgspec import msgpack

from cauce.model.messages import ToWorker
from cauce.model.settings import Settings, task_environment
from cauce.worker.channel import receive_first
from cauce.worker.loop import Loop, Peer
from cauce.worker.supervisor import Supervisor


def serve(settings: Settings, connection: socket.socket) -> None:
    # It was started with the environment of the default settings.
    os.environ.update(task_environment(settings))
    loop = Loop()
    supervisor = Supervisor(settings, loop, lambda message: scheduler.send(message))
    # Once nobody is left to record a result, nothing may go on running.
    scheduler: Peer[ToWorker] = Peer(
        loop, connection, msgpack.Decoder(ToWorker), supervisor.handle, supervisor.wind_down
    )
    while not scheduler.closed or supervisor.context.processes:
        loop.turn()


if __name__ == "__main__":
    inherited = socket.socket(fileno=int(sys.argv[1]))
    if told := receive_first(inherited, Settings):
        serve(told, inherited)
    os._exit(0)
