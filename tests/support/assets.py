"""Assets as plain data, served by the simulated scheduler."""

from msgspec.structs import replace

from cauce.engine.assets.ledger import covered
from cauce.engine.assets.wishes import Wish
from cauce.model.assets import AssetSpec, CheckSpec, Dependency
from cauce.model.events import AssetReport, Event, EventKind, LoggedEvent
from cauce.model.messages import Code, Ended, Recorded
from cauce.model.partitions import KeyRange, TimePartitions
from cauce.model.runs import NewRun, Outcome
from cauce.model.spec import DatasetRef, InputSpec, NodeSpec, Source
from cauce.model.states import State
from cauce.model.targets import Product, Target
from cauce.scheduler import launch
from cauce.scheduler.assets import defining, materializing
from cauce.scheduler.assets.ledger import StoredLedger, present_at
from cauce.store.assets import definitions as asset_definitions
from cauce.store.assets import records as asset_records
from cauce.store.catalog import workflows
from cauce.store.execution import runs
from tests.support.simulated import at
from tests.support.specs import workflow

DAILY = TimePartitions("0 0 * * *", at("2024-03-01T00:00Z"), "%Y-%m-%d")
"""At the simulation's start it has the 1st to the 4th of March."""


def asset(key, *upstream, checks=(), **fields):
    deps = tuple(one if isinstance(one, Dependency) else Dependency(one) for one in upstream)
    own = tuple(CheckSpec(name, f"{key}_{name}", "result", blocking=name == "blocking") for name in checks)
    return AssetSpec(key, upstream=deps, node=key, output="result", checks=own, **fields)


def day(number):
    return f"2024-03-{number:02}"


class Assets:
    def __init__(self, sim):
        self.sim = sim
        self._runs = 0

    def define(self, *assets, id="flow", **fields):
        made = [one for one in assets if one.role != "external"]
        keys = {one.key for one in made}
        nodes = [_node(one, keys) for one in made]
        nodes += (
            NodeSpec(check.node, (one.key,), (_port(one.key),), products=(Product(one.key, check.name),))
            for one in made
            for check in one.checks
        )
        own = [replace(one, workflow=id) for one in assets]
        spec = defining.with_automation(workflow(*nodes, id=id, implicit=True, **fields), own)
        with self.sim.editing() as connection:
            workflows.register(connection, spec, Code("flow.py", "."), self.sim.now)
            defining.define(connection, {id: (spec, own)}, self.sim.now)

    def start(self, *keys, partition=None, id="flow"):
        self._runs += 1
        new = NewRun(f"run-{self._runs:04}", id, target=Target(keys, None, partition))
        with self.sim.editing() as connection:
            launch.queue_manual(connection, self.sim.database.sealer, new, self.sim.now)
        return new.id

    def materialize(self, *keys, most=10, **wish):
        """Return what `materializing.submit` does."""
        with self.sim.editing() as connection:
            ledger = StoredLedger(connection, self.sim.now)
            plan = materializing.planned(Wish(keys, coming=ledger.coming(), **wish), ledger, ledger.graph)
            return materializing.submit(connection, self.sim.database.sealer, ledger, plan, {}, most)

    def make(self, *keys, partition=None, id="flow", **options):
        run = self.start(*keys, partition=partition, id=id)
        while attempts := [one for one in self.sim.worker.attempts if one.id.run == run]:
            self._end(attempts[0], **options)

    def running(self):
        """Return each as ``asset`` or ``asset@partition``."""
        return sorted(map(self._label, self.sim.worker.attempts))

    def end(self, label, **options):
        self._end(next(one for one in self.sim.worker.attempts if self._label(one) == label), **options)

    def finish(self):
        """Return what ran, in order."""
        ran = []
        while running := self.running():
            ran.append(running[0])
            self.end(running[0])
        return ran

    def read(self, function, *arguments, **options):
        with self.sim.database.read() as connection:
            return function(connection, *arguments, **options)

    def summary(self, key):
        return self.read(asset_records.summaries)[key]

    def _partition(self, attempt):
        return self.read(runs.find, attempt.id.run).record.info.target.partition

    def _label(self, attempt):
        key = self._partition(attempt)
        key = f"{key.first}...{key.last}" if isinstance(key, KeyRange) else key
        return attempt.id.node if key is None else f"{attempt.id.node}@{key}"

    def _end(self, attempt, state="success", reports=None, data_version=None, passed=True):
        node, choice = attempt.id.node, self._partition(attempt)
        with self.sim.database.read() as connection:
            graph = asset_definitions.graph(connection)
            check = next((key for key, one in graph.checks.items() if one.node == node), None)
            spec = graph[check.asset if check else node]
            keys = covered(spec, choice, present_at(connection, self.sim.now))
        kind = EventKind.OBSERVATION if spec.role == "observable" else EventKind.MATERIALIZATION
        events = [
            Event(EventKind.CHECK, passed=passed, report=AssetReport(spec.key, key, check=check.name))
            if check
            else Event(kind, report=AssetReport(node, key, data_version, spec.code_version))
            for key in (keys if (state == "success" if reports is None else reports) else ())
        ]
        self.sim.now += 1
        recorded = Recorded(attempt.id, events=[LoggedEvent(self.sim.now, one, node) for one in events])
        self.sim.worker.report(Ended(recorded, Outcome(State(state), {"result": None})))
        self.sim.settle()


def _port(key):
    return InputSpec(key, (Source(key, "result"),), product=Product(key))


def _node(spec, made):
    parents = tuple(one.asset for one in spec.upstream if one.asset in made and one.asset != spec.key)
    return NodeSpec(
        *(spec.key, parents, tuple(map(_port, parents))),
        inlets=tuple(DatasetRef("asset", one.asset) for one in spec.upstream),
        outlets=(DatasetRef("asset", spec.key),),
        products=(Product(spec.key),),
    )
