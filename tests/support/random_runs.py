"""Seeded random workflows, and a scheduler on a real store whose executor is a script."""

import random

from msgspec.structs import replace

from cauce.engine.graph import Graph
from cauce.model.messages import Code, Ended, Recorded, RunAttempt, Start
from cauce.model.runs import Outcome
from cauce.model.spec import Combined, Fixed, InputSpec, ItemsOf, RetryPolicy, Source
from cauce.model.states import Rule, State
from cauce.scheduler import launch
from cauce.scheduler.loop import Scheduler
from cauce.store.catalog import versions
from cauce.store.execution import runs
from cauce.store.execution.writer import RunWriter
from tests.support.specs import node, run_info, workflow

RULES = [Rule.ALL_SUCCESS] * 6 + [Rule.NONE_FAILED] * 2 + list(Rule)


def ancestors(nodes, name):
    found = set(nodes[name].upstream)
    return found.union(*(ancestors(nodes, parent) for parent in found))


def random_workflow(seed):
    draw = random.Random(seed)
    nodes, scopes, scope, sized_from = {}, {}, None, []
    for number in range(draw.randint(2, 12)):
        name, earlier = f"n{number}", list(nodes)
        upstream = draw.sample(earlier, min(len(earlier), draw.choice([0, 1, 1, 2, 2, 3])))
        if scope is None or draw.random() < 0.45:
            scope = name if draw.random() < 0.35 else None
            sized_from = draw.sample(earlier, min(len(earlier), draw.choice([0, 1, 1, 2]))) if scope else []
            parts = [ItemsOf(Source(source, "out")) for source in sized_from] or [Fixed(draw.randint(0, 3))]
            if scope:
                how = draw.choice(["product", "shortest", "longest", "sum"])
                scopes[scope] = parts[0] if len(parts) == 1 else Combined(how, tuple(parts))
        if not any(nodes[parent].scope == scope for parent in upstream):
            upstream += [source for source in sized_from if source not in upstream]
        distant = set().union(*(ancestors(nodes, parent) for parent in upstream)) - set(upstream)
        rule = draw.choice(RULES)
        required = rule is Rule.NONE_FAILED and draw.random() < 0.6
        nodes[name] = node(
            name,
            *upstream,
            rule=rule,
            scope=scope,
            role="setup" if draw.random() < 0.15 else "work",
            needs=tuple(sorted(other for other in distant if nodes[other].role == "setup")),
            inputs=(InputSpec("x", tuple(Source(parent, "out") for parent in upstream), required=required),),
            may_skip=draw.choice(["nothing"] * 5 + ["children", "descendants"]),
            retry=RetryPolicy(draw.choice([0, 0, 1, 2]), delay=draw.choice([0, 3])),
            max_active=draw.choice([None, None, 1]),
            decides_run=draw.random() < 0.7,
        )
    return workflow(*nodes.values(), id=f"flow{seed}", scopes=scopes)


def scripted_outcome(spec, attempt):
    """The same attempt always ends the same way, whenever it runs."""
    draw = random.Random(f"{spec.id}/{attempt.node}/{attempt.index}/{attempt.number}/{attempt.round}")
    state = draw.choices([State.SUCCESS, State.FAILED, State.SKIPPED, State.WAITING], [12, 3, 1, 1])[0]
    if state is not State.SUCCESS:
        return Outcome(state, resume_at=draw.choice([0, 20]))
    nodes = {each.id: each for each in spec.nodes}
    reach = {
        "nothing": [],
        "children": [name for name in nodes if attempt.node in nodes[name].upstream],
        "descendants": [name for name in nodes if attempt.node in ancestors(nodes, name)],
    }[nodes[attempt.node].may_skip]
    produced = {"out": draw.choice([0, 1, 2, 2, 3])} if draw.random() < 0.9 else {}
    return Outcome(state, produced, tuple(name for name in reach if draw.random() < 0.5))


class Simulation:
    def __init__(self, database, spec, run_id, slots=1000):
        self.database, self.spec, self.slots = database, spec, slots
        self.now = 0.0
        self.running = []
        self.started = []
        self.on_start = lambda attempt: None
        self.created = launch.create(
            database, run_info(run_id, spec.id), spec, Code("flow.py", "."), None, lambda: self.now
        )
        self.open(self.created)

    def open(self, stored):
        self.scheduler = Scheduler(self.database, self, self.slots, clock=lambda: self.now)
        self.run = self.scheduler.open(stored)
        self.scheduler.turn([])

    def send(self, messages):
        for message in messages:
            if isinstance(message, Start) and isinstance(message.job, RunAttempt):
                self.running.append(message.job.attempt.id)
                self.started.append((self.now, message.job.attempt.id))
                self.on_start(message.job.attempt.id)

    def step(self, draw):
        """Let a second pass, in which some attempts end."""
        self.now += 1
        self.running.sort(key=repr)
        ending = draw.sample(self.running, min(len(self.running), draw.choice([0, 1, 1, 1, 3])))
        self.running = [attempt for attempt in self.running if attempt not in ending]
        reports = [Ended(Recorded(attempt), scripted_outcome(self.spec, attempt)) for attempt in ending]
        self.scheduler.turn(reports)
        return reports

    def finish(self, draw, after_each=lambda reports: None):
        while self.scheduler.runs:
            assert self.now < 20_000, "the run is stuck"
            after_each(self.step(draw))
        return self

    def rebuild(self):
        """Forget everything but what is in the store."""
        with self.database.write() as connection:
            stored = runs.find(connection, self.run.id)
            writer = RunWriter.take_over(connection, stored, stored.version, None)
            graph = Graph(versions.spec_of(connection, stored.version))
            tasks = runs.tasks(connection, stored.serial)
        self.open(launch.Launch(stored.record, graph, writer, tasks))

    def stored(self):
        with self.database.read() as connection:
            stored = runs.find(connection, self.run.id)
            return (
                stored.record,
                runs.tasks(connection, stored.serial),
                runs.events(connection, stored.serial),
            )

    def result(self):
        record, tasks, _ = self.stored()
        return record.state, {task.label: (task.state, task.attempts) for task in tasks}


def without_limits(spec):
    return replace(spec, nodes=tuple(replace(each, max_active=None) for each in spec.nodes))
