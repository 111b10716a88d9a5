"""Run tasks on two servers and three workers while they, their database and their broker are made to fail.

The seed chooses the order of the faults and their moments. The exit status is 1 if a promise is broken.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from http.client import HTTPException
from itertools import count
from pathlib import Path

from cauce.server.process import address
from tests.faults import hosts
from tests.faults.judging import LOAD_TASKS, STEP, breaches
from tests.support.api import Caller
from tests.support.brokers import running_rabbitmq, running_redis
from tests.support.command import until
from tests.support.servers import running_postgres
from tests.support.stores import KEY

BROKERS = {"redis": running_redis, "rabbitmq": running_rabbitmq}
LIMITS = {"kill_leader": 10, "freeze_leader": 10, "kill_worker": 30, "freeze_worker": 30, "cut_worker": 30}
FAULTS = [*LIMITS, "restart_database", "flush_broker"]
_PATIENCE = 240


class Trial:
    """Each fault's method returns the seconds until a task that waited on its repair began."""

    def __init__(self, scratch, database, broker, lease):
        self.database, self.broker, self.books = database, broker, scratch / "books"
        self.first_tick = int(time.time()) // STEP * STEP
        self.losses = []
        """Attempts of workers that were left alone, and still did not last."""
        self.asked = set()
        self._names = count(1)
        folder = scratch / "dags"
        folder.mkdir(), self.books.mkdir(), (self.books / "ledger").touch()
        shutil.copy(Path(__file__).with_name("flows.py"), folder)
        shared = {
            "BOOKS": str(self.books),
            "FIRST_TICK": str(self.first_tick),
            "CAUCE_BROKER_URL": broker.url,
        }
        store = {"CAUCE_DATABASE_URL": database.uri, "CAUCE_SECRET_KEY": KEY, "CAUCE_LOCAL_QUEUES": "local"}
        store |= {"CAUCE_WORKER_LEASE": str(lease)} if lease else {}
        self.servers = [hosts.Host(f"server{number}", 10 + number, scratch) for number in (1, 2)]
        for server in self.servers:
            server.start("serve", folder, "--host", server.address, **shared, **store)
        self.api = Caller(*until(lambda: address.find(self.servers[0].home), _PATIENCE))
        self.api.token, token = (
            self.api.post("/api/tokens", role=one)["token"] for one in ("admin", "worker")
        )
        self.workers = {
            name: hosts.Host(name, 20 + int(name[-1]), scratch, [folder])
            for name in ("worker1", "worker2", "worker3")
        }
        urls = [f"http://{server.address}:3000" for server in self.servers]
        for worker in self.workers.values():
            urls.reverse()
            worker.start(
                "worker",
                "--slots",
                8,
                "--name",
                worker.name,
                CAUCE_API_URL=",".join(urls),
                CAUCE_TOKEN=token,
                **shared,
            )

    def call(self, method, path, body=None):
        def answer():
            with suppress(OSError, HTTPException):
                found = self.api(method, path, body)
                return found if found.status < 300 or found.status == 409 else None

        return self.wait(answer).body

    def wait(self, condition):
        return until(lambda: condition() or time.sleep(0.1), _PATIENCE)

    def trigger(self, workflow):
        """It has a name, so that asking again makes no second run."""
        name = f"run{next(self._names)}"
        self.call("POST", f"/api/workflows/{workflow}/trigger", {"name": name})
        self.asked.add((workflow, name))
        return name

    def ledger(self):
        return [json.loads(line) for line in (self.books / "ledger").read_text().split("\n")[:-1]]

    def begun(self, run, after=0):
        return self.wait(
            lambda: [one for one in self.ledger() if one["run"] == run and one["attempt"] > after]
        )[0]

    def recovered(self):
        def whole():
            listed = [one for one in self.call("GET", "/api/workers")["workers"] if one["queues"]]
            return sorted((one["name"], one["state"]) for one in listed) == [
                (name, "working") for name in self.workers
            ]

        for server in self.servers:
            self.api.url = f"http://{server.address}:3000"
            self.wait(whole)

    def kill_leader(self):
        return self._without_leader(hosts.Host.kill, hosts.Host.start_again)

    def freeze_leader(self):
        return self._without_leader(_sending(signal.SIGSTOP), _sending(signal.SIGCONT))

    def kill_worker(self):
        return self._without_worker(hosts.Host.kill, hosts.Host.start_again)

    def freeze_worker(self):
        return self._without_worker(_sending(signal.SIGSTOP), _sending(signal.SIGCONT))

    def cut_worker(self):
        return self._without_worker(lambda host: host.connect(False), lambda host: host.connect(True))

    def restart_database(self):
        """As after a crash: it replays its log."""
        folder = Path(self.database.query("SHOW data_directory")[0][0])
        pid = int((folder / "postmaster.pid").read_text().split()[0])

        def restart():
            os.kill(pid, signal.SIGQUIT)
            with self.database.down():
                time.sleep(2)

        return self._outlasting(restart)

    def flush_broker(self):
        def flush():
            end = time.monotonic() + 2
            while time.monotonic() < end:
                self.broker.flush("default")

        return self._outlasting(flush)

    def _without_leader(self, fail, repair):
        ((url,),) = self.database.query("SELECT address FROM lease WHERE name = 'server'")
        leader, other = sorted(self.servers, key=lambda server: server.address not in url)
        self.api.url = f"http://{other.address}:3000"
        seconds = self._outlasting(lambda: fail(leader))
        repair(leader)
        return seconds

    def _outlasting(self, fault):
        first = self.begun(held := self.trigger("held"))
        began = time.time()
        fault()
        seconds = self.begun(self.trigger("probe"))["at"] - began
        (self.books / f"{held}.go").touch()
        self.losses += [
            one for one in self.ledger() if one["run"] == held and one["attempt"] > first["attempt"]
        ]
        return seconds

    def _without_worker(self, fail, repair):
        first = self.begun(held := self.trigger("held"))
        worker, began = self.workers[first["host"]], time.time()
        fail(worker)
        seconds = self.begun(held, first["attempt"])["at"] - began
        (self.books / f"{held}.go").touch()
        repair(worker)
        return seconds

    def finish(self):
        """Return the runs by workflow and name, and the ticks that were due."""
        ticks = range(self.first_tick, int(time.time()) - STEP, STEP)

        def listed():
            return self.call("GET", "/api/runs?limit=5000")["items"]

        # Those of later ticks never stop coming.
        names = {one["run_id"] for one in listed()}
        left, deadline = None, float("inf")
        while left != 0 and time.monotonic() < deadline:
            time.sleep(1)
            before = left
            left = sum(one["run_id"] in names and not one["ended_at"] for one in listed())
            left += len(set(ticks) - {one.get("tick") for one in self.ledger()})
            if left != before:
                deadline = time.monotonic() + _PATIENCE
        runs = [self.call("GET", f"/api/runs/{id}") for id in names]
        for run in runs:
            attempts = self.call("GET", f"/api/runs/{run['run_id']}/logs?limit=5000")["items"]
            for task in (task for task in run["tasks"] if task["ended_at"]):
                task["ended"] = datetime.fromisoformat(task["ended_at"]).timestamp()
                task["outcomes"] = [one["state"] for one in attempts if one["task"] == task["id"]]
        return {(run["workflow"], run["name"]): run for run in runs}, ticks


def _sending(number):
    return lambda host: host.process.send_signal(number)


def arguments():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--tasks", type=int, default=2000, help="at least this many (%(default)s)")
    parser.add_argument("--rounds", type=int, default=2, help="how often each fault happens (%(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--broker", choices=BROKERS, default="redis")
    parser.add_argument("--lease", type=float, help="the setting worker_lease, if not its default")
    parser.add_argument(
        "--untimed", action="store_true", help="judge nothing that depends on the machine's speed"
    )
    parser.add_argument(
        "--scratch", type=Path, help="a new folder for the ledger and the logs, which is kept"
    )
    return parser.parse_args()


def main(options, scratch):
    hosts.make_hub()
    chance, broken, late = random.Random(options.seed), [], []
    faults = [fault for _ in range(options.rounds) for fault in chance.sample(FAULTS, len(FAULTS))]
    with running_postgres(hosts.HUB, durable=True) as server, BROKERS[options.broker](hosts.HUB) as broker:
        trial = Trial(scratch, server.sibling(), broker, options.lease)
        for fault in faults:
            trial.recovered()
            for _ in range(-(-options.tasks // (LOAD_TASKS * len(faults)))):
                trial.trigger("load")
            time.sleep(chance.uniform(0, 1))
            seconds = getattr(trial, fault)()
            print(f"{fault}: work went on after {seconds:.1f} s", flush=True)
            if seconds > LIMITS.get(fault, seconds):
                late.append(f"{fault} took over {LIMITS[fault]} s")
        runs, ticks = trial.finish()
        ledger = trial.ledger()
    broken += breaches(ledger, runs, ticks, trial.asked)
    if not options.untimed:
        broken += [*late, *(f"a lease did not outlast a fault elsewhere: {one}" for one in trial.losses)]
    tasks = [task for run in runs.values() for task in run["tasks"]]
    retried = sum(task["attempts"] > 1 for task in tasks)
    print(
        f"{len(tasks)} tasks, {retried} retried; {len(runs)} runs; {len(ticks)} ticks; {len(faults)} faults."
    )
    print("\n".join(broken) or "Every promise held.")
    return int(bool(broken))


if __name__ == "__main__":
    given = arguments()
    if os.getpid() != 1:
        env = {name: text for name, text in os.environ.items() if not name.startswith(("CAUCE_", "AIRFLOW"))}
        with tempfile.TemporaryDirectory(prefix="cauce-faults-") as temporary:
            again = [sys.executable, "-m", "tests.faults", "--scratch", f"{temporary}/run", *sys.argv[1:]]
            sys.exit(subprocess.call([*hosts.apart(), *again], env=env))
    given.scratch.mkdir()
    sys.exit(main(given, given.scratch.resolve()))
