import json
import sys

import psutil
import pytest

from cauce.executors.local import LocalExecutor
from cauce.model.messages import Answer, Ask, Ended, Load, Loaded, Release
from tests.support.command import until
from tests.support.driving import code_of, collect, opening, settings_in, shown, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has libraries")

FLOW = """
import os, random, sys
from airflow import DAG
from airflow.decorators import task
{top}

with DAG("flow"):
    @task
    def look():
        return {value}

    look()
"""

NOTING = """
import os
with open({notes!r}, "a") as notes:
    print(os.getpid(), file=notes)
"""


class Bench:
    def __init__(self, cauce):
        self.cauce = cauce
        self.runs = 0

    def install(self, name, source=""):
        notes = str(self.cauce.folder / f"{name}.imports")
        self.cauce.write(NOTING.format(notes=notes) + source, f"site-packages/{name}.py")

    def importers(self, name):
        return [int(pid) for pid in (self.cauce.folder / f"{name}.imports").read_text().split()]

    def flow(self, top, value="None"):
        return self.cauce.write(FLOW.format(top=top, value=value))

    def run(self, executor, path, variable=None):
        self.runs += 1
        name = f"run{self.runs}"
        executor.send([*opening(name, path), start(name, "look"), Release(name)])
        while isinstance(message := collect(executor, kind=Ask | Ended)[0], Ask):
            executor.send([Answer(message.asker, text=variable)])
        assert message.outcome.state == "success", message.outcome
        self.footprint = message.footprint
        return json.loads(shown(message)) if message.recorded.values else None

    def executor(self, **settings):
        return LocalExecutor(settings_in(self.cauce.folder, **settings))


@pytest.fixture
def bench(cauce, stage, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(cauce.folder / "site-packages"))
    yield Bench(cauce)
    until(lambda: not stage.alive())


def test_installed_modules_are_imported_once_and_the_file_for_each_run(bench):
    bench.install("heavy", "import random; own = random.Random()")
    bench.cauce.write("import os; pid = os.getpid()", "helper.py")
    path = bench.flow(
        "import heavy, helper; drawn = heavy.own.random()", "[helper.pid, drawn, random.random()]"
    )
    with bench.executor() as executor:
        values = [bench.run(executor, path) for _ in range(4)]
        assert [len(set(column)) for column in zip(*values, strict=True)] == [4, 4, 4]
        _, library = bench.importers("heavy")
        psutil.Process(library).kill()
        until(lambda: not psutil.pid_exists(library))
        bench.run(executor, path)
        assert len(bench.importers("heavy")) == 3


def test_numpy_draws_afresh_unless_the_file_seeds_it(bench):
    top = "import numpy as np; {}; first = np.random.rand()"
    with bench.executor() as executor:
        for seeding, distinct in (("pass", 3), ("np.random.seed(1)", 1)):
            path = bench.flow(top.format(seeding), "[first, np.random.rand()]")
            values = [bench.run(executor, path) for _ in range(3)]
            assert [len(set(column)) for column in zip(*values, strict=True)] == [distinct] * 2


@pytest.mark.parametrize(
    ("source", "top"),
    [
        ("seen = os.environ.get('MODE')", "os.environ['MODE'] = 'right'"),
        ("from airflow.models import Variable; seen = Variable.get('mode', 'wrong')", ""),
        ("try: from local_settings import seen\nexcept ImportError: seen = 'wrong'", ""),
        ("import tempfile; kept = tempfile.TemporaryDirectory(); seen = 'right'", ""),
        ("seen = 'wrong'", "sys.path.insert(0, 'other/site-packages')"),
    ],
    ids=["environment", "variable", "local module", "finalizer", "path"],
)
def test_modules_that_depend_on_the_file_or_the_run_are_not_kept(bench, source, top):
    bench.install("fussy", source + "\npid = os.getpid()")
    bench.cauce.write("seen = 'right'", "local_settings.py")
    bench.cauce.write("import os; seen, pid = 'right', os.getpid()", "other/site-packages/fussy.py")
    path = bench.flow(f"{top}\nimport fussy; here = os.getpid()", "[fussy.seen, fussy.pid == here]")
    with bench.executor() as executor:
        assert [bench.run(executor, path, "right") for _ in range(3)] == [["right", True]] * 3


def test_a_file_that_begins_to_set_the_environment(bench):
    bench.install("fussy", "seen = os.environ.get('MODE', 'unset')")
    top = "from airflow.models import Variable\nif mode := Variable.get('mode'): os.environ['MODE'] = mode"
    path = bench.flow(f"{top}\nimport fussy", "fussy.seen")
    with bench.executor() as executor:
        assert [bench.run(executor, path, mode) for mode in ("", "", "set")] == ["unset", "unset", "set"]


@pytest.mark.parametrize("limit", ["library_idle", "library_age"])
def test_libraries_expire(bench, stage, limit):
    bench.install("heavy")
    with bench.executor(**{"library_idle": 600, limit: 0.2}) as executor:
        for _ in range(2):
            bench.run(executor, bench.flow("import heavy"))
        until(lambda: len(stage.alive()) == 1)


def test_only_a_few_libraries_are_kept(bench):
    names = [f"heavy{number}" for number in range(6)]
    for name in names:
        bench.install(name)
    with bench.executor() as executor:
        for name in names:
            for _ in range(2):
                bench.run(executor, bench.flow(f"import {name}"))
        libraries = [bench.importers(name)[1] for name in names]
        until(lambda: list(map(psutil.pid_exists, libraries)) == [False] * 2 + [True] * 4)


def test_crashing_imports_harm_no_template_that_is_being_made(bench):
    good, bad = bench.flow(""), bench.cauce.write("import os; os._exit(3)", "bad.py")
    with bench.executor() as executor:
        executor.send([Load(str(number), code_of((good, bad)[number % 2])) for number in range(40)])
        errors = {int(loaded.template): loaded.errors for loaded in collect(executor, 40, Loaded)}
        assert [number for number in range(40) if errors[number]] == list(range(1, 40, 2))


def test_a_single_run_has_no_library(bench):
    run = bench.cauce.run(bench.flow("", "[name in sys.modules for name in ('dagster', 'airflow')]"))
    assert run.task_values == {"look": [False, True]}


def test_a_name_that_a_warm_library_bound_is_observed_too(bench):
    bench.install("publishing", "from os import replace")
    part, whole = (str(bench.cauce.folder / name) for name in ("part", "whole"))
    path = bench.flow(
        "import publishing", f"open({part!r}, 'w').close() or publishing.replace({part!r}, {whole!r})"
    )
    with bench.executor() as executor:
        for _ in range(5):
            bench.run(executor, path)
            assert [touch.name for touch in bench.footprint.touches] == [whole]
    assert len(bench.importers("publishing")) < 5
