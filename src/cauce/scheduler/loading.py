"""Has a worker import files and check configs, before there is any run."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from cauce.engine.cron import Crons
from cauce.executors import Executor
from cauce.model.messages import (
    Answer,
    Ask,
    CheckConfig,
    Code,
    FromWorker,
    Load,
    Loaded,
    Release,
    Returned,
    Start,
)
from cauce.model.problems import Problem, Refusal
from cauce.model.spec import WorkflowSpec

_TELLTALES = (b"airflow", b"dagster", b"cauce")


def code_for(file: Path, folder: Path | None = None) -> Code:
    """Say where a file's local modules are: beside it, at the top of its folder of workflows, or here."""
    file = file.resolve()
    top = folder or next((parent for parent in file.parents if parent.name == "dags"), file.parent)
    roots = dict.fromkeys(str(root.resolve()) for root in (top, file.parent, Path.cwd()))
    return Code(str(file), str(Path.cwd()), tuple(roots))


def workflow_files(folder: Path) -> list[Path]:
    """Return the Python files that could define a workflow, leaving out hidden folders and environments."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and not Path(parent, name, "pyvenv.cfg").exists()
        ]
        paths = (Path(parent, name) for name in names if name.endswith(".py") and not name.startswith("."))
        found += [path for path in paths if path.is_file() and _may_define_workflows(path)]
    return sorted(found)


def _may_define_workflows(path: Path) -> bool:
    try:
        text = path.read_bytes().lower()
    except OSError:
        # The load will say why.
        return True
    return any(word in text for word in _TELLTALES)


def schedule_problems(spec: WorkflowSpec) -> list[Problem]:
    try:
        for schedule in spec.schedules:
            Crons(schedule)
    except Refusal as refusal:
        return [Problem(f"The schedule of {spec.id!r}: {refusal}", spec.place)]
    return []


class Loader:
    def __init__(self, executor: Executor, answer: Callable[[Ask], Answer]) -> None:
        self._executor = executor
        self._answer = answer

    def loaded(self) -> Loaded:
        """Wait for the one load that has been sent."""
        return next(message for message in self._messages() if isinstance(message, Loaded))

    def load_each(self, files: Iterable[Code]) -> Iterator[Loaded]:
        """Import files side by side, and keep no template."""
        loads = (Load(str(number), code) for number, code in enumerate(files))
        first = list(islice(loads, os.cpu_count() or 1))
        self._executor.send(first)
        outstanding, messages = len(first), self._messages()
        while outstanding:
            if isinstance(loaded := next(messages), Loaded):
                following = list(islice(loads, 1))
                self._executor.send([Release(loaded.template), *following])
                outstanding += len(following) - 1
                yield loaded

    def check_config(self, template: str, workflow: str, config: dict[str, Any]) -> list[Problem]:
        self._executor.send([Start(template, CheckConfig(workflow, config))])
        return next(message for message in self._messages() if isinstance(message, Returned)).problems

    def _messages(self) -> Iterator[FromWorker]:
        while True:
            messages = self._executor.receive(None)
            self._executor.send([self._answer(ask) for ask in messages if isinstance(ask, Ask)])
            yield from messages
