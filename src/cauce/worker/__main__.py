"""Usage: ``python -m cauce.worker SOCKET_DESCRIPTOR SETTINGS_JSON``."""

import os
import socket
import sys

from msgspec import json

from cauce.model.settings import Settings
from cauce.worker.supervisor import Supervisor

if __name__ == "__main__":
    Supervisor(socket.socket(fileno=int(sys.argv[1])), json.decode(sys.argv[2], type=Settings)).serve()
    os._exit(0)
