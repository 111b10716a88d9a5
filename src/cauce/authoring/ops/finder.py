"""Decides which jobs a file offers."""

from collections.abc import Sequence
from typing import Any, TypeVar

from cauce.authoring.ops.definitions import Definitions
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.job import JobDefinition
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.model.workflow import Workflow

T = TypeVar("T")


class JobFinder:
    def reset(self) -> None:
        """Nothing is kept: jobs are found among a file's globals."""

    def find(self, namespace: dict[str, Any]) -> Sequence[Workflow]:
        """Take its ``Definitions``; failing that its jobs; failing that its outermost graphs."""
        if definitions := _all(Definitions, namespace):
            jobs = [job for each in definitions for job in each.resolve_all_job_defs()]
        elif not (jobs := _all(JobDefinition, namespace)):
            graphs = _all(GraphDefinition, namespace)
            nested = {node.definition.function for graph in graphs for node in graph.node_dict.values()}
            jobs = [graph.to_job() for graph in graphs if graph.function not in nested]
        names = set()
        for job in jobs:
            if job.name in names:
                message = f"Two jobs are named {job.name!r}. Rename one with name=..."
                raise DagsterInvalidDefinitionError(message, job.place)
            names.add(job.name)
        return [JobWorkflow(job) for job in jobs]


def _all(kind: type[T], namespace: dict[str, Any]) -> list[T]:
    # By the real class, since isinstance would wake a lazy proxy among the globals.
    return list(dict.fromkeys(value for value in namespace.values() if issubclass(type(value), kind)))
