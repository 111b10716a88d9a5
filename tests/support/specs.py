"""Small specs, and an engine to drive by hand."""

import csv
from datetime import UTC, datetime
from pathlib import Path

from cauce.engine.core import Engine
from cauce.engine.graph import Graph
from cauce.model.problems import Place
from cauce.model.runs import Outcome, RunInfo, RunRecord, task_label
from cauce.model.spec import NodeSpec, WorkflowSpec
from cauce.model.states import State

DATA = Path(__file__).parents[1] / "data"
DAY = datetime(2024, 3, 5, tzinfo=UTC)

with (DATA / "trigger-rules.tsv").open() as file:
    RECORDED_RULES = list(csv.DictReader(file, delimiter="\t"))
"""What Airflow 2.10.4 did under each rule, once all upstreams had ended."""


def node(name, *upstream, **fields):
    return NodeSpec(name, upstream, **fields)


def workflow(*nodes, id="flow", **fields):
    return WorkflowSpec(id, Place("flow.py", 1), nodes, **fields)


def run_info(id="run", workflow="flow", **fields):
    return RunInfo(id, workflow, f"manual__{id}", DAY, DAY, DAY, 0.0, **fields)


class Driver:
    """Runs one workflow, or with `add` several, on a clock that only the test moves."""

    def __init__(self, *nodes, slots=100, **fields):
        self.engine = Engine(slots)
        self.now = 0.0
        self.running = {}
        self.stops = []
        self.run = self.add("run", workflow(*nodes, **fields))

    def add(self, id, spec, tasks=()):
        self.engine.open(RunRecord(run_info(id, spec.id), State.RUNNING), Graph(spec), tasks)
        run = self.engine.runs[id]
        self.decide()
        return run

    def decide(self):
        decisions = self.engine.decide(self.now)
        for changes in decisions.changes.values():
            for attempt in changes.started:
                prefix = "" if attempt.id.run == "run" else f"{attempt.id.run}/"
                self.running[prefix + task_label(attempt.id.node, attempt.id.index, attempt.key)] = attempt.id
        self.stops += [attempt.node for attempt in decisions.to_stop]

    def end(self, label, state="success", **fields):
        ending = self.engine.attempt_ended(self.running.pop(label), Outcome(State(state), **fields), self.now)
        self.decide()
        return ending

    def wait(self, seconds):
        self.now += seconds
        self.decide()

    @property
    def states(self):
        return {task.label: task.state for task in self.run.progress.tasks()}
