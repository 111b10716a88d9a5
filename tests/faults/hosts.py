"""Hosts on a network of their own: each is a network namespace, joined to a bridge in this process's."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.command import until
from tests.support.servers import program

HUB = "10.77.0.1"


def apart():
    """Return the command that runs another with no network but its own. No process outlives it."""
    as_user = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() else []
    return [program("unshare"), *as_user, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def _ip(*commands, within=()):
    subprocess.run([*within, program("ip"), "-batch", "-"], input="\n".join(commands), text=True, check=True)


def make_hub():
    assert os.getpid() == 1, "this changes the network, so it must run under `apart`"
    _ip("link set lo up", "link add hub type bridge", f"addr add {HUB}/24 dev hub", "link set hub up")


class Host:
    """It runs one command of Cauce's, with a home of its own."""

    def __init__(self, name, number, scratch, hidden=()):
        self.name, self.address, self.home = name, f"10.77.0.{number}", scratch / name
        self.process = None
        self._log = scratch / f"{name}.log"
        holder = subprocess.Popen([program("unshare"), "--net", "--mount", "sleep", "infinity"])
        until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n")
        self._within = [program("nsenter"), "--target", str(holder.pid), "--net", "--mount"]
        _ip(f"link add {name} type veth peer name eth0 netns {holder.pid}", f"link set {name} master hub up")
        _ip("link set lo up", f"addr add {self.address}/24 dev eth0", "link set eth0 up", within=self._within)
        for folder in hidden:
            subprocess.run([*self._within, "mount", "-t", "tmpfs", "none", folder], check=True)

    def start(self, *arguments, **env):
        command = [*self._within, sys.executable, "-P", "-m", "cauce", *map(str, arguments)]
        env = os.environ | env | {"CAUCE_HOME": str(self.home), "HOST": self.name}
        self._again = command, env
        self.start_again()

    def start_again(self):
        command, env = self._again
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def connect(self, connected):
        """Its packets vanish, and neither end is told."""
        _ip(f"link set {self.name} {'master hub' if connected else 'nomaster'}")
