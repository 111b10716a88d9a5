"""Decides which assets, jobs, schedules and sensors a file offers."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from cauce.authoring.ops.definitions import Definitions, LazyDefinitions
from cauce.authoring.ops.defs_folder import loose_assets, outermost
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.job import JobDefinition, UnresolvedJob
from cauce.authoring.ops.metadata import AssetLike
from cauce.authoring.ops.running.runs import IMPLICIT_ID
from cauce.authoring.ops.starters.evaluation import BoundStarter, SensorWorkflow
from cauce.authoring.ops.starters.starter import StarterDefinition
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.model import runtime
from cauce.model.problems import Place
from cauce.model.workflow import Workflow

T = TypeVar("T")

_COMMON_NAMES = ("assets", "definitions", "defs", "repo", "repository")


class JobFinder:
    def reset(self) -> None:
        """Nothing is kept: jobs are found among a file's globals."""

    def find(self, namespace: dict[str, Any]) -> Sequence[Workflow]:
        """Take its ``Definitions``; failing that, what it defines at its top level."""
        found = _all(Definitions, namespace) + [make() for make in _all(LazyDefinitions, namespace)]
        definitions = outermost(found) or [_gathered(namespace)]
        names = set()
        for job in (
            job for each in definitions for job in each.resolve_all_job_defs() if not job.is_implicit
        ):
            if job.name in names:
                message = f"Two jobs are named {job.name!r}. Rename one with name=..."
                raise DagsterInvalidDefinitionError(message, job.place)
            names.add(job.name)
        with_assets = [each for each in definitions if each.implicit_job]
        _refuse_shared_assets(with_assets)
        ids = {
            each: _implicit_id(namespace.get("__file__", "")) + (f"_{number}" if number > 1 else "")
            for number, each in enumerate(with_assets, 1)
        }
        return [workflow for each in definitions for workflow in _workflows(each, ids.get(each))]


def _refuse_shared_assets(definitions: list[Definitions]) -> None:
    first: dict[str, Definitions] = {}
    for each in definitions if len(definitions) > 1 else ():
        for key in (key for key, owner in each.catalog.owners.items() if owner.is_executable):
            if first.setdefault(key, each) is not each:
                message = (
                    f"The asset {key!r} is also in the definitions at {first[key].place}. Keep it in one."
                )
                raise DagsterInvalidDefinitionError(message, each.place)


def _implicit_id(file: str) -> str:
    """Workflows' ids are shared by all of a server's files, so this one is made from the module's name."""
    path = Path(file)
    names = [] if path.stem == "__init__" else [path.stem]
    names += (folder.name for folder in takewhile(lambda one: (one / "__init__.py").exists(), path.parents))
    if len(names) == 1 and path.stem in _COMMON_NAMES:
        names.append(path.parent.name)
    return re.sub(r"\W", "_", "_".join([IMPLICIT_ID, *reversed(names)]))


def _gathered(namespace: dict[str, Any]) -> Definitions:
    jobs: list[JobDefinition | UnresolvedJob] = [
        *_all(JobDefinition, namespace),
        *_all(UnresolvedJob, namespace),
    ]
    starters: list[StarterDefinition[Any]] = _all(StarterDefinition, namespace)
    targets = [job for starter in starters for job in starter.jobs]
    assets = loose_assets(namespace)
    if not (jobs or targets or assets):
        graphs = _all(GraphDefinition, namespace)
        nested = {node.definition.function for graph in graphs for node in graph.node_dict.values()}
        jobs = [graph.to_job() for graph in graphs if graph.function not in nested]
    # Another file's Definitions may bring together what is apart here.
    lacking = _lacking_assets(
        [job for job in dict.fromkeys([*jobs, *targets]) if isinstance(job, UnresolvedJob)], assets
    )
    names = {job.name for job in (*jobs, *targets)} - lacking
    for stray in [starter for starter in starters if not names.issuperset(starter.job_names)]:
        absent = next(name for name in stray.job_names if name not in names)
        runtime.current().warn(f"{stray} is left out here: this file has no job {absent!r}.", stray.place)
        starters.remove(stray)
    gathered = Definitions(
        assets,
        schedules=[starter for starter in starters if starter.kind == "schedule"],
        sensors=[starter for starter in starters if starter.kind == "sensor"],
        jobs=[job for job in jobs if job.name in names],
    )
    gathered.is_complete, gathered.place = False, Place(namespace.get("__file__", "<unknown>"))
    for problem in gathered.catalog.unknown_inputs(gathered.catalog.definitions) if assets else ():
        runtime.current().warn(problem.message, problem.place)
    return gathered


def _lacking_assets(jobs: list[UnresolvedJob], assets: list[AssetLike]) -> set[str]:
    """Return the names of the jobs that select nothing of this file's, or something that it does not have."""
    if not jobs:
        return set()
    from cauce.authoring.ops.assets.catalog import Catalog

    catalog = Catalog([*assets, *(one for job in jobs for one in job.assets)])
    lacking = [job for job in jobs if not job.finds_assets(catalog)]
    for job in lacking:
        runtime.current().warn(
            f"Job {job.name!r} is left out here: this file lacks assets that it selects.", job.place
        )
    return {job.name for job in lacking}


def _workflows(definitions: Definitions, implicit_id: str | None) -> Iterator[Workflow]:
    jobs = {
        job.name: JobWorkflow(job, implicit_id, is_complete=definitions.is_complete)
        if job.is_implicit
        else JobWorkflow(job)
        for job in definitions.resolve_all_job_defs()
    }
    yield from jobs.values()
    for starter in definitions.starters:
        bound = BoundStarter(starter, jobs, definitions.resources)
        if len(starter.job_names) == 1:
            jobs[starter.job_name].starters[starter.name] = bound
        else:
            yield SensorWorkflow(f"{starter.name}_sensor" if starter.name in jobs else starter.name, bound)


def _all(kind: type[T], namespace: dict[str, Any]) -> list[T]:
    # By the real class, since isinstance would wake a lazy proxy among the globals.
    return list(dict.fromkeys(value for value in namespace.values() if issubclass(type(value), kind)))
