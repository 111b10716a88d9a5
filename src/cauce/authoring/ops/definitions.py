"""``Definitions``: the jobs, schedules and sensors that a file offers, and the resources that they share."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.job import JobDefinition
from cauce.authoring.ops.starter import StarterDefinition, Target
from cauce.model.problems import suggest

T = TypeVar("T")
Starters = Iterable[StarterDefinition[Any]]


class Definitions:
    def __init__(
        self,
        *,
        jobs: Iterable[JobDefinition] | None = None,
        schedules: Starters | None = None,
        sensors: Starters | None = None,
        resources: Mapping[str, object] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse_others("Definitions", others)
        self.jobs = list(dict.fromkeys(jobs or ()))
        self.schedules = _checked(schedules, "schedule")
        self.sensors = _checked(sensors, "sensor")
        self.resources = dict(resources or {})
        self.metadata = metadata or {}
        self.starters = [*self.schedules, *self.sensors]
        self._bound: dict[str, JobDefinition] = {}
        for job in self.jobs:
            if not isinstance(job, JobDefinition):
                raise DagsterInvalidDefinitionError(
                    f"Definitions got a {type(job).__name__} in jobs. Give it a @job, or a graph's to_job()."
                )
        for target in dict.fromkeys([*self.jobs, *(job for one in self.starters for job in one.jobs)]):
            self._add(target)
        self._check_starters()

    def _add(self, target: Target) -> None:
        job = target if isinstance(target, JobDefinition) else target.to_job()
        if job.name in self._bound:
            message = f"Two jobs are named {job.name!r}. Rename one with name=..."
            raise DagsterInvalidDefinitionError(message, job.place)
        self._bound[job.name] = job.with_top_level_resources(self.resources)

    def _check_starters(self) -> None:
        names = set()
        for starter in self.starters:
            if starter.name in names:
                message = f"Two schedules or sensors are named {starter.name!r}. Rename one with name=..."
                raise DagsterInvalidDefinitionError(message, starter.place)
            names.add(starter.name)
            for name in starter.job_names:
                if name not in self._bound:
                    raise DagsterInvalidDefinitionError(
                        f"{starter} names the job {name!r}, which is not among the "
                        f"definitions.{suggest(name, self._bound)}",
                        starter.place,
                    )

    def resolve_all_job_defs(self) -> list[JobDefinition]:
        return list(self._bound.values())

    def resolve_job_def(self, name: str) -> JobDefinition:
        return _named(self._bound, name, "job")

    def resolve_schedule_def(self, name: str) -> StarterDefinition[Any]:
        return _named({one.name: one for one in self.schedules}, name, "schedule")

    def resolve_sensor_def(self, name: str) -> StarterDefinition[Any]:
        return _named({one.name: one for one in self.sensors}, name, "sensor")

    get_job_def = resolve_job_def
    get_schedule_def = resolve_schedule_def
    get_sensor_def = resolve_sensor_def


def _checked(given: Starters | None, kind: str) -> list[StarterDefinition[Any]]:
    starters = list(given or ())
    for starter in starters:
        if not (isinstance(starter, StarterDefinition) and starter.kind == kind):
            raise DagsterInvalidDefinitionError(
                f"Definitions got a {type(starter).__name__} in {kind}s. Give it a @{kind}."
            )
    return list(dict.fromkeys(starters))


def _named(known: Mapping[str, T], name: str, kind: str) -> T:
    if name not in known:
        hint = suggest(name, known) or f" The {kind}s are {list(known)}."
        raise DagsterInvariantViolationError(f"There is no {kind} {name!r}.{hint}")
    return known[name]
