"""What a way of writing workflows gives the worker."""

import os
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from cauce.model.assets import AssetSpec
from cauce.model.runs import Attempt, Ending, Outcome, RunInfo, RunRecord
from cauce.model.runtime import RunRuntime, TaskRuntime
from cauce.model.spec import Deadline, WorkflowSpec
from cauce.model.starters import Evaluation, Occasion
from cauce.model.targets import Target


class Execution(Protocol):
    """One attempt at one node. The worker times it, stops it and records its error."""

    def run(self) -> Outcome:
        """Run the user's code, letting any exception through."""

    def judge(self, error: BaseException) -> Outcome:
        """Say what an exception from ``run`` means: a failure, a skip, a wait, a retry of its own."""

    def kill(self) -> None:
        """Release outside things. Called from a signal handler just before ``Stopped`` is raised."""

    def conclude(self, ending: Ending, error: BaseException | None) -> None:
        """Run callbacks. If the attempt's process died, this is a new one, and ``run`` was not called."""


class Workflow(Protocol):
    """A DAG or a job, in the process that imported it."""

    def compile(self) -> WorkflowSpec:
        """Describe it, or raise ``Refusal``. Called once, before any other method."""

    def check_config(self, config: dict[str, Any]) -> None:
        """Raise ``Refusal`` if a run cannot start with this config, giving each problem its ``key``."""

    def warm(self) -> None:
        """Do, once before forking, the first-use work that each attempt would repeat. Run no user code."""

    def stand_in(self) -> "Workflow | None":
        """Return a chain of two tasks in the same style, which do nothing but pass a number."""

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> Execution:
        """Prepare an attempt at one of the compiled nodes. Run no user code."""

    def conclude(self, run: RunRecord, runtime: RunRuntime) -> None:
        """Run the callbacks of a run that has ended."""

    def miss(self, run: RunRecord, deadline: Deadline, runtime: RunRuntime) -> None:
        """Run the callback of a deadline that has passed."""

    def evaluate(self, occasion: Occasion) -> Evaluation:
        """Run a sensor's or an evaluated schedule's code, letting any exception through."""


@runtime_checkable
class Targetable(Protocol):
    """A workflow whose runs may be for a partition, or for some assets."""

    def assets(self) -> Sequence[AssetSpec]:
        """Describe the assets of which it is the implicit workflow."""

    def check_target(self, target: Target, config: dict[str, Any]) -> None:
        """As ``check_config``, for a run with a target."""


class Finder(Protocol):
    """Collects one style's workflows from a file."""

    def reset(self) -> None:
        """Forget what earlier imports defined."""

    def find(self, namespace: dict[str, Any]) -> Sequence[Workflow]:
        """Return the workflows of a file just imported, given its globals, or raise ``Refusal``."""


finders: list[Finder] = []
"""Each style adds its own when it is first imported, so a file never loads a style that it does not use."""

roots: list[str] = []
"""The folders that the loaded file finds its local modules in. The first is the folder of workflows."""

kept_sources: list[str] = []
"""The files of the version that is loaded. Empty if the code is read from disk."""


def modules_in(folder: str) -> tuple[list[str], list[str]]:
    """Return the names of a folder's modules and subfolders. A run sees those that its version had."""
    inside = [path[len(folder) + 1 :] for path in kept_sources if path.startswith(f"{folder}/")]
    if not inside:
        inside = [entry.name + "/" * entry.is_dir() for entry in os.scandir(folder)]
    names = [path.partition("/") for path in inside if not path.startswith((".", "__pycache__"))]
    modules = {name[:-3] for name, slash, _ in names if not slash and name.endswith(".py")}
    return sorted(modules), sorted({name for name, slash, _ in names if slash})
