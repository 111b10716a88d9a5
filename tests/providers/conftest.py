"""Here `cauce` runs in the environment that `make test-packages` fills with real providers."""

import getpass
import json
import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.command import Cauce, until
from tests.support.environments import python_of, without_network
from tests.support.servers import PASSWORD, free_port, program


@pytest.fixture(scope="session")
def python():
    return python_of("providers")


@pytest.fixture(scope="session")
def offline(python):
    """The command for a Python that has only its own loopback, so that no cloud library can call home."""
    return without_network(python)


@pytest.fixture
def cauce(tmp_path, python):
    return Cauce(tmp_path, [python])


@contextmanager
def _listening(command, port):
    def answers():
        assert server.poll() is None, server.stdout.read()
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            until(answers)
            yield
        finally:
            server.terminate()


@pytest.fixture
def redis(tmp_path):
    """A server's connection, as JSON."""
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", tmp_path, "--requirepass", PASSWORD]
    with _listening([program("redis-server"), *options], port):
        yield json.dumps({"conn_type": "redis", "host": "127.0.0.1", "port": port, "password": PASSWORD})


@pytest.fixture
def sshd():
    """The fields of a connection to a server that lets this user in with a key of its own."""
    sshd, port = program("sshd"), free_port()
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cauce-sshd-") as folder:
        for name in ("host", "user"):
            keygen = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", f"{folder}/{name}"]
            subprocess.run(keygen, check=True)
        settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": f"{folder}/host",
            "AuthorizedKeysFile": f"{folder}/user.pub",
            "AuthenticationMethods": "publickey",
            "PidFile": "none",
            "StrictModes": "no",
            "LogLevel": "ERROR",
            "Subsystem": "sftp internal-sftp",
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        with _listening([sshd, "-D", "-e", "-f", os.devnull, *options], port):
            extra = {"key_file": f"{folder}/user", "look_for_keys": False, "allow_agent": False}
            extra["host_key"] = Path(folder, "host.pub").read_text()
            yield {"host": "127.0.0.1", "port": port, "login": getpass.getuser(), "extra": extra}
