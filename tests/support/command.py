"""Runs the real command line in a scratch folder."""

import json
import os
import subprocess
import sys
import textwrap
import time


class Run(dict):
    """The JSON of a run, with its tasks by label."""

    def _by_label(self, field):
        return {
            task["id"] + ("" if task["index"] is None else f"[{task['index']}]"): task[field]
            for task in self["tasks"]
        }

    @property
    def states(self):
        return self._by_label("state")

    @property
    def task_values(self):
        return self._by_label("value")

    @property
    def attempts(self):
        return self._by_label("attempts")


class Cauce:
    def __init__(self, folder, python=(sys.executable,)):
        self.folder = folder
        self.python = python

    def write(self, source, name="flow.py"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"))
        return path

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [*self.python, "-P", "-m", "cauce", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        )

    def __call__(self, *arguments, env=None):
        with self.start(*arguments, env=env) as process:
            try:
                out, err = process.communicate(timeout=240)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, env=None):
        done = self(*arguments, "--json", env=env)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def run(self, path, *arguments, env=None):
        """`cauce run --json`. What the tasks printed is in `.output`."""
        done = self("run", path, *arguments, "--json", env=env)
        assert done.returncode in (0, 1), done.stderr
        assert done.stdout, done.stderr
        run = Run(json.loads(done.stdout))
        run.output = done.stderr
        return run


def until(condition, seconds=60):
    """Wait for something that another process does. The limit only keeps a broken test from hanging."""
    began = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "it never happened"
        time.sleep(min(max(0.02, waited / 40), 0.1))
    return found
