"""Imports a user's file and compiles its workflows."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from cauce import dropin
from cauce.model import bounds
from cauce.model.assets import AssetSpec
from cauce.model.errors import describe
from cauce.model.messages import Code
from cauce.model.problems import Place, Problem, Refusal
from cauce.model.spec import NodeSpec, WorkflowSpec
from cauce.model.targets import Target
from cauce.model.workflow import Targetable, Workflow, finders
from cauce.worker.loading.importing import execute
from cauce.worker.loading.sources import Sources

_SELDOM = 50_000


@dataclass
class Compiled:
    workflow: Workflow
    spec: WorkflowSpec
    nodes: dict[str, NodeSpec]

    def check(self, config: dict[str, Any], target: Target | None) -> None:
        """Raise ``Refusal`` if a run cannot start with these."""
        if target is None:
            self.workflow.check_config(config)
        elif isinstance(self.workflow, Targetable):
            self.workflow.check_target(target, config)
        else:
            raise Refusal(f"{self.spec.id!r} has no partitions and no assets to choose.", self.spec.place)


@dataclass
class LoadedFile:
    workflows: dict[str, Compiled] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)

    def assets(self) -> list[AssetSpec]:
        implicit = [one.workflow for one in self.workflows.values() if one.spec.implicit]
        return [asset for one in implicit if isinstance(one, Targetable) for asset in one.assets()]


def compile_workflow(workflow: Workflow) -> Compiled:
    spec = workflow.compile()
    bounds.check_graph(spec.id, len(spec.nodes), sum(len(node.upstream) for node in spec.nodes), spec.place)
    return Compiled(workflow, spec, {node.id: node for node in spec.in_order()})


def prefer_dropin() -> None:
    """Put our ``airflow`` and ``dagster`` before any that are installed."""
    sys.path.insert(0, str(Path(dropin.__file__).with_name("paths")))


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Nearly all that a load makes lives on, and looking it over is a quarter of a large file's time."""
    usual = gc.get_threshold()
    gc.set_threshold(_SELDOM, _SELDOM)
    try:
        yield
    finally:
        # What the file has set for itself stays.
        pairs = zip(usual, gc.get_threshold(), strict=True)
        gc.set_threshold(*(before if now == _SELDOM else now for before, now in pairs))


@collecting_seldom()
def load(code: Code, sources: Sources) -> LoadedFile:
    loaded = LoadedFile()
    try:
        for finder in finders:
            finder.reset()
        namespace = execute(code, sources)
        workflows = [workflow for finder in finders for workflow in finder.find(namespace)]
    except BaseException as error:
        return LoadedFile(errors=problems_of(error, code.file))
    for workflow in workflows:
        try:
            compiled = compile_workflow(workflow)
            if (first := loaded.workflows.setdefault(compiled.spec.id, compiled)) is not compiled:
                raise Refusal(
                    f"The id {first.spec.id!r} is already used at {first.spec.place}. Rename one of them.",
                    compiled.spec.place,
                )
        except Exception as error:
            loaded.errors += problems_of(error, code.file)
    return loaded


def problems_of(error: BaseException, file: str) -> list[Problem]:
    """Say what went wrong and at which line of the user's."""
    if isinstance(error, SyntaxError) and error.filename:
        lines = [f"{type(error).__name__}: {error.msg}"]
        if text := (error.text or "").rstrip():
            indent = len(text) - len(text.lstrip())
            lines += [f"    {text.lstrip()}", " " * (3 + max(1, (error.offset or 1) - indent)) + "^"]
        return [Problem("\n".join(lines), Place(error.filename, error.lineno))]
    info = describe(error)
    place = info.place or Place(file)
    if isinstance(error, Refusal):
        return [replace(problem, place=problem.place or place) for problem in error.problems]
    summary = f"The file called sys.exit({error.code!r})." if isinstance(error, SystemExit) else info.summary
    from cauce.dropin.dagster_integrations import explain

    summary = explain(error) or summary
    return [Problem(f"{summary}\n    {info.code}" if info.code else summary, place)]
