"""Throwaway message brokers, each with a password, and workers that take tasks from them."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.api import Caller
from tests.support.command import Cauce, until
from tests.support.servers import PASSWORD, NotInstalled, _scratch, free_port, program

_QUOTED = quote(PASSWORD, safe="")
# What Debian puts on the path would switch to the user and the data of the machine's own broker.
_RABBITMQ = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
_NO_SPINNING = "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none"


@dataclass(frozen=True)
class Broker:
    url: str

    @contextmanager
    def channel(self):
        from kombu import Connection

        with Connection(self.url) as connection:
            yield connection.default_channel

    def flush(self, *queues):
        """Lose every message."""
        with self.channel() as channel:
            if self.url.startswith("redis"):
                channel.client.flushall()
            else:
                for queue in queues:
                    channel.queue_purge(f"cauce.{queue}")


@contextmanager
def _listening(command, host, port, folder, options):
    log = folder / f"{port}.log"

    def answers():
        assert server.poll() is None, log.read_text()
        with suppress(ConnectionRefusedError), socket.create_connection((host, port)):
            return True

    with log.open("w") as output, subprocess.Popen(command, stdout=output, **options) as server:
        try:
            until(answers, 240)
            yield
        finally:
            server.terminate()


@contextmanager
def running_redis(host="127.0.0.1"):
    port = free_port()
    command = [program("redis-server"), "--bind", host, "--port", str(port), "--save", ""]
    with (
        _scratch() as (folder, options),
        _listening([*command, "--requirepass", PASSWORD], host, port, folder, options),
    ):
        yield Broker(f"redis://:{_QUOTED}@{host}:{port}/0")


@contextmanager
def running_rabbitmq(host="127.0.0.1"):
    if not _RABBITMQ.exists():
        raise NotInstalled("rabbitmq-server is not installed (.ci/run names the Debian packages)")
    port, mapper = free_port(), free_port()
    with _scratch() as (folder, options):
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {host}:{port}\ndefault_user = tester\ndefault_pass = secret-word\n"
            "distribution.listener.interface = 127.0.0.1\n"
        )
        options["env"] |= {
            "HOME": str(folder),
            "ERL_EPMD_PORT": str(mapper),
            "RABBITMQ_NODENAME": f"test{port}@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": f"{folder}/rabbitmq.conf",
            "RABBITMQ_CONF_ENV_FILE": f"{folder}/none",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{folder}/plugins",
            "RABBITMQ_MNESIA_BASE": f"{folder}/data",
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-start_epmd false {_NO_SPINNING}",
        }
        epmd = [program("epmd"), "-address", "127.0.0.1", "-port", str(mapper)]
        with (
            _listening(epmd, "127.0.0.1", mapper, folder, options),
            _listening([_RABBITMQ], host, port, folder, options),
        ):
            yield Broker(f"amqp://tester:secret-word@{host}:{port}//")


@pytest.fixture(scope="session")
def redis_broker():
    with running_redis() as broker:
        yield broker


@pytest.fixture(scope="session")
def rabbitmq_broker():
    with running_rabbitmq() as broker:
        yield broker


class Cluster:
    """A server with a broker, and workers that see neither its folder, its home nor its database."""

    def __init__(self, cauce, server, broker):
        self.server, self.broker, self.processes = server, broker, []
        self._folder, self._python = cauce.folder, cauce.python

    def start(self, port=0, **settings):
        self.server.start(env={"CAUCE_BROKER_URL": self.broker.url} | _variables(settings), port=port)
        self.api = Caller(self.server.url, self.server.token)
        self.token = self.api.post("/api/tokens", role="worker")["token"]
        return self

    def worker(self, name, queues, slots=4, **settings):
        hidden = [self.server.folder, self.server.home]
        hiding = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
        apart = [program("unshare"), "--mount", "--map-root-user", "sh", "-c", hiding, "sh", *hidden]
        given = {"broker_url": self.broker.url, "api_url": self.server.url, "token": self.token}
        given |= {"home": self._folder / name, "database_url": "", "secret_key": ""}
        with (self._folder / f"{name}.log").open("a") as log:
            process = Cauce(self._folder, [*apart, *self._python]).start(
                *("worker", "--queues", queues, "--slots", slots, "--name", name),
                env=_variables(given | settings) | {"WORKER": name},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def said(self, worker):
        return (self._folder / f"{worker}.log").read_text()

    def workers(self):
        return {one["name"]: one for one in self.api.get("/api/workers")["workers"]}

    def joined(self, *names):
        self.server.until(lambda: set(names) <= self.workers().keys())

    def log(self, run, task):
        """Return the log of a task's latest attempt so far."""
        found = [one for one in self.api.get(f"/api/runs/{run}/logs")["items"] if one["task"] == task]
        return self.api.get(f"/api/runs/{run}/logs/{quote(found[-1]['file'])}")["text"] if found else ""


def _variables(settings):
    return {f"CAUCE_{name.upper()}": str(value) for name, value in settings.items()}


@pytest.fixture
def cluster(request, cauce, server):
    """On Redis, unless it is given "rabbitmq" as its parameter."""
    broker = request.getfixturevalue(f"{getattr(request, 'param', 'redis')}_broker")
    cluster = Cluster(cauce, server, broker)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()
