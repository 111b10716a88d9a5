"""Decides which jobs, schedules and sensors a file offers."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from cauce.authoring.ops.definitions import Definitions
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.evaluation import BoundStarter, SensorWorkflow
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.job import JobDefinition
from cauce.authoring.ops.starter import StarterDefinition
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.model import runtime
from cauce.model.workflow import Workflow

T = TypeVar("T")


class JobFinder:
    def reset(self) -> None:
        """Nothing is kept: jobs are found among a file's globals."""

    def find(self, namespace: dict[str, Any]) -> Sequence[Workflow]:
        """Take its ``Definitions``; failing that its jobs, schedules and sensors; or its outermost graphs."""
        definitions = _all(Definitions, namespace) or [_gathered(namespace)]
        names = set()
        for job in (job for each in definitions for job in each.resolve_all_job_defs()):
            if job.name in names:
                message = f"Two jobs are named {job.name!r}. Rename one with name=..."
                raise DagsterInvalidDefinitionError(message, job.place)
            names.add(job.name)
        return [workflow for each in definitions for workflow in _workflows(each)]


def _gathered(namespace: dict[str, Any]) -> Definitions:
    jobs = _all(JobDefinition, namespace)
    starters: list[StarterDefinition[Any]] = _all(StarterDefinition, namespace)
    targets = [job for starter in starters for job in starter.jobs]
    if not (jobs or targets):
        graphs = _all(GraphDefinition, namespace)
        nested = {node.definition.function for graph in graphs for node in graph.node_dict.values()}
        jobs = [graph.to_job() for graph in graphs if graph.function not in nested]
    names = {job.name for job in (*jobs, *targets)}
    for stray in [starter for starter in starters if not names.issuperset(starter.job_names)]:
        # Another file's Definitions may bring the two together.
        message = f"{stray} is left out here: this file has no job {stray.job_name!r}."
        runtime.current().warn(message, stray.place)
        starters.remove(stray)
    return Definitions(
        jobs=jobs,
        schedules=[starter for starter in starters if starter.kind == "schedule"],
        sensors=[starter for starter in starters if starter.kind == "sensor"],
    )


def _workflows(definitions: Definitions) -> Iterator[Workflow]:
    jobs = {job.name: JobWorkflow(job) for job in definitions.resolve_all_job_defs()}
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
