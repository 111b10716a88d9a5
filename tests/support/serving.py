"""A real `cauce serve`, on a port of its own, over the folder `dags`."""

import signal
import time
from uuid import uuid4

from msgspec.structs import replace

from cauce.model.runs import NewRun
from cauce.model.states import ACTIVE
from cauce.scheduler import launch
from cauce.server.process import address
from cauce.store.catalog import workflows
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.settings import read_settings
from tests.support.command import Run, until
from tests.support.processes import GATES


class Server:
    """Its methods read the store, which is quicker than the command line and works while it is down."""

    def __init__(self, cauce, stage, name=""):
        """Servers with a name have homes of their own."""
        self.folder = cauce.folder / "dags"
        self.folder.mkdir(exist_ok=True)
        self.home = cauce.folder / f"home{name}"
        self.process = None
        self._cauce, self._stage = cauce, stage
        self._log = cauce.folder / f"server{name}.log"
        self._database = None
        self.write(f"{GATES}\nos.chdir({str(cauce.folder)!r})\n", "gates.py")

    def write(self, source, name="flow.py"):
        return self._cauce.write(source, f"dags/{name}")

    def start(self, *arguments, env=None, port=0):
        with self._log.open("a") as log:
            command = ["serve", *(arguments or [self.folder]), "--port", port]
            env = {"CAUCE_HOME": str(self.home)} | (env or {})
            self.process = self._stage.start(*command, env=env, stdout=log, stderr=log)
        self.url, self.token = self.until(lambda: address.find(self.home))
        return self

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def until(self, condition):
        def check():
            assert self.process.poll() is None, self.log
            return condition()

        return until(check)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def database(self):
        self._database = self._database or Database.of(replace(read_settings(), home=str(self.home)))
        return self._database

    def read(self, function, *arguments):
        with self.database.read() as connection:
            return function(connection, *arguments)

    def loaded(self, workflow):
        return self.until(lambda: self.read(workflows.listed, workflow))[0]

    def trigger(self, workflow, **fields):
        self.loaded(workflow)
        new = NewRun(str(uuid4()), workflow, **fields)
        with self.database.write() as connection:
            launch.queue_manual(connection, self.database.sealer, new, time.time())
        return new.id

    def runs(self, workflow):
        """Return them oldest first."""
        return [stored.record for stored in reversed(self.read(runs.recent, workflow, 10_000))]

    def states(self, run):
        return {task.label: task.state for task in self.read(runs.tasks, self.read(runs.find, run).serial)}

    def ended(self, run):
        """Wait for a run's end, and return its JSON."""
        self.until(lambda: self.read(runs.find, run).record.state not in ACTIVE)
        return Run(self._cauce.json("runs", "show", run))

    def close(self):
        if self._database:
            self._database.close()
            self._database = None
