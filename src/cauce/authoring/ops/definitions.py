"""``Definitions``: the jobs that a file offers, and the resources that they share."""

from collections.abc import Iterable, Mapping
from typing import Any

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.job import JobDefinition
from cauce.model.problems import suggest


class Definitions:
    def __init__(
        self,
        *,
        jobs: Iterable[JobDefinition] | None = None,
        resources: Mapping[str, object] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse_others("Definitions", others)
        self.jobs = list(dict.fromkeys(jobs or ()))
        self.resources = dict(resources or {})
        self.metadata = metadata or {}
        self._bound: dict[str, JobDefinition] = {}
        for job in self.jobs:
            if not isinstance(job, JobDefinition):
                raise DagsterInvalidDefinitionError(
                    f"Definitions got a {type(job).__name__} in jobs. Give it a @job, or a graph's to_job()."
                )
            if job.name in self._bound:
                raise DagsterInvalidDefinitionError(
                    f"Definitions has two jobs named {job.name!r}. Rename one with name=..."
                )
            self._bound[job.name] = job.with_top_level_resources(self.resources)

    def resolve_all_job_defs(self) -> list[JobDefinition]:
        return list(self._bound.values())

    def resolve_job_def(self, name: str) -> JobDefinition:
        if name not in self._bound:
            hint = suggest(name, self._bound) or f" The jobs are {list(self._bound)}."
            raise DagsterInvariantViolationError(f"There is no job {name!r}.{hint}")
        return self._bound[name]

    get_job_def = resolve_job_def
