"""``Definitions``: the assets, jobs, schedules and sensors that a file offers, with their resources."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from inspect import isfunction
from typing import TYPE_CHECKING, Any, TypeVar

from cauce.authoring.ops.arguments import place_of, refuse_others
from cauce.authoring.ops.errors import (
    DagsterInvalidDefinitionError,
    DagsterInvariantViolationError,
    refusing_as,
)
from cauce.authoring.ops.executors import ExecutorDefinition, checked_executor
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.job import JobDefinition, UnresolvedJob
from cauce.authoring.ops.metadata import AssetCheckKey, AssetKey, AssetLike
from cauce.authoring.ops.running.runs import IMPLICIT_JOB
from cauce.authoring.ops.starters.starter import StarterDefinition, Target
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.model.errors import users_place
from cauce.model.problems import suggest

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.catalog import Catalog
    from cauce.authoring.ops.assets.definition import AssetsDefinition
    from cauce.authoring.ops.assets.specs import AssetSpec

T = TypeVar("T")
Starters = Iterable[StarterDefinition[Any]]


class Definitions:
    """Its assets are checked only when they are first needed, since it may be merged with others."""

    is_complete = True
    """False if it was gathered from a file that may be one of a project's many."""

    def __init__(
        self,
        assets: Iterable[Any] | None = None,
        schedules: Starters | None = None,
        sensors: Starters | None = None,
        jobs: Iterable[JobDefinition | UnresolvedJob] | None = None,
        resources: Mapping[str, object] | None = None,
        executor: ExecutorDefinition | None = None,
        *,
        asset_checks: Iterable[Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse_others("Definitions", others)
        if isinstance(assets, AssetLike) or isinstance(asset_checks, AssetLike):
            raise DagsterInvalidDefinitionError("Definitions takes its assets and its checks in lists.")
        self.assets, self.asset_checks = list(assets or ()), list(asset_checks or ())
        self.jobs = list(dict.fromkeys(jobs or ()))
        self.schedules = _checked(schedules, "schedule")
        self.sensors = _checked(sensors, "sensor")
        self.resources = dict(resources or {})
        self.executor = checked_executor(executor)
        self.metadata = metadata or {}
        self.place = users_place()
        self.sources: list[Definitions] = []
        """Those that it was made from."""
        self._targets: dict[str, Target] = {}
        for job in self.jobs:
            if not isinstance(job, JobDefinition | UnresolvedJob):
                raise DagsterInvalidDefinitionError(
                    f"Definitions got a {type(job).__name__} in jobs. Give it a @job, or a graph's to_job()."
                )
        for target in [*self.jobs, *(job for one in (*self.schedules, *self.sensors) for job in one.jobs)]:
            if self._targets.setdefault(target.name, target) is not target:
                message = f"Two jobs are named {target.name!r}. Rename one with name=..."
                raise DagsterInvalidDefinitionError(message, target.place)
        self._check_starters()

    def _check_starters(self) -> None:
        names = set()
        for starter in (*self.schedules, *self.sensors):
            if starter.name in names:
                message = f"Two schedules or sensors are named {starter.name!r}. Rename one with name=..."
                raise DagsterInvalidDefinitionError(message, starter.place)
            names.add(starter.name)
            for name in starter.job_names:
                if name not in self._targets:
                    raise DagsterInvalidDefinitionError(
                        f"{starter} names the job {name!r}, which is not among the "
                        f"definitions.{suggest(name, self._targets)}",
                        starter.place,
                    )

    @staticmethod
    def merge(*def_sets: "Definitions") -> "Definitions":
        resources: dict[str, object] = {}
        for key, resource in (entry for one in def_sets for entry in one.resources.items()):
            if resources.setdefault(key, resource) is not resource:
                raise DagsterInvariantViolationError(
                    f"Two of the merged Definitions have different resources {key!r}. "
                    "Give both the same object."
                )
        executors = {one.executor for one in def_sets} - {None}
        if len(executors) > 1:
            raise DagsterInvariantViolationError("Two of the merged Definitions have an executor. Keep one.")
        fields = ("assets", "schedules", "sensors", "jobs", "asset_checks")
        lists: dict[str, Any] = {
            name: [item for one in def_sets for item in getattr(one, name)] for name in fields
        }
        metadata = {key: value for one in def_sets for key, value in one.metadata.items()}
        merged = Definitions(
            resources=resources, executor=next(iter(executors), None), metadata=metadata, **lists
        )
        merged.sources = [source for one in def_sets for source in (one, *one.sources)]
        return merged

    def with_resources(self, resources: Mapping[str, object] | None) -> "Definitions":
        return Definitions.merge(self, Definitions(resources=resources))

    def map_asset_specs(
        self, *, func: "Callable[[AssetSpec], AssetSpec]", selection: Any = None
    ) -> "Definitions":
        from cauce.authoring.ops.assets.gathering import map_asset_specs
        from cauce.authoring.ops.assets.selection import AssetSelection

        keys = None if selection is None else AssetSelection.from_coercible(selection).resolve(self.assets)
        twin = Definitions.merge(self)
        twin.assets = map_asset_specs(
            lambda spec: func(spec) if keys is None or spec.key in keys else spec, self.assets
        )
        return twin

    map_resolved_asset_specs = map_asset_specs

    @cached_property
    def _every_asset(self) -> list[Any]:
        brought = (
            one for job in self._targets.values() if isinstance(job, UnresolvedJob) for one in job.assets
        )
        return [*self.assets, *self.asset_checks, *brought]

    @cached_property
    def catalog(self) -> "Catalog":
        from cauce.authoring.ops.assets.catalog import Catalog

        with refusing_as(DagsterInvalidDefinitionError, otherwise=self.place):
            catalog = Catalog(self._every_asset, self.resources)
        if self.is_complete:
            catalog.refuse_unknown_inputs(catalog.definitions)
        return catalog

    def resolve_asset_graph(self) -> "Catalog":
        return self.catalog

    @cached_property
    def _bound(self) -> dict[str, JobDefinition]:
        return {name: self._bind(target) for name, target in self._targets.items()}

    def _bind(self, target: Target) -> JobDefinition:
        if isinstance(target, UnresolvedJob):
            job = target.resolve(self.catalog)
        else:
            job = target.to_job() if isinstance(target, GraphDefinition) else target
            job = job.with_top_level_resources(self.resources)
        return job if job.own_executor else job.with_executor_def(self.executor)

    @cached_property
    def implicit_job(self) -> JobDefinition | None:
        if not self._every_asset:
            return None
        from cauce.authoring.ops.assets.job import AssetJobDefinition

        place = self.place or self.catalog.definitions[0].place
        job = AssetJobDefinition(self.catalog, IMPLICIT_JOB, place, None, executor_def=self.executor)
        if switches := [sensor for sensor in self.sensors if sensor.is_switch]:
            from cauce.authoring.ops.watching.automation import begins_running

            job.begins_automated = begins_running(switches, self.catalog)
        return job

    @cached_property
    def starters(self) -> list[StarterDefinition[Any]]:
        every = (one for one in (*self.schedules, *self.sensors) if not one.is_switch)
        return [one.resolved(self._bound[one.job_name]) if len(one.job_names) == 1 else one for one in every]

    def validate_loadable(self) -> None:
        """Also called on the class, with the definitions as its argument."""
        for job in self.resolve_all_job_defs():
            workflow = JobWorkflow(job, is_complete=True)
            workflow.compile().in_order()
            workflow.assets()
        for starter in self.starters:
            starter.compile()

    def resolve_all_job_defs(self) -> list[JobDefinition]:
        return [*self._bound.values(), *filter(None, [self.implicit_job])]

    def resolve_job_def(self, name: str) -> JobDefinition:
        return _named({job.name: job for job in self.resolve_all_job_defs()}, name, "job")

    def resolve_implicit_global_asset_job_def(self) -> JobDefinition:
        return self.resolve_job_def(IMPLICIT_JOB)

    def resolve_schedule_def(self, name: str) -> StarterDefinition[Any]:
        return _named({one.name: one for one in self.starters if one.kind == "schedule"}, name, "schedule")

    def resolve_sensor_def(self, name: str) -> StarterDefinition[Any]:
        return _named({one.name: one for one in self.sensors}, name, "sensor")

    def resolve_assets_def(self, key: Any) -> "AssetsDefinition":
        return _named(self.catalog.owners, AssetKey.from_coercible(key).to_user_string(), "asset")

    def get_asset_checks_def(self, key: AssetCheckKey) -> "AssetsDefinition":
        checks = {str(one): self.catalog.makers[one].definition for one in self.catalog.checks}
        return _named(checks, key.to_user_string(), "check")

    def resolve_all_asset_specs(self) -> "list[AssetSpec]":
        return list(self.catalog.specs.values())

    def resolve_all_asset_keys(self) -> list[AssetKey]:
        return [spec.key for spec in self.resolve_all_asset_specs()]

    def get_repository_def(self) -> "Definitions":
        return self

    get_job_def = get_job = resolve_job_def
    get_all_jobs = resolve_all_job_defs
    get_schedule_def = resolve_schedule_def
    get_sensor_def = resolve_sensor_def
    get_assets_def = resolve_assets_def
    get_all_asset_specs = resolve_all_asset_specs
    get_implicit_global_asset_job_def = resolve_implicit_global_asset_job_def
    load_all_definitions = validate_loadable


class LazyDefinitions:
    """``@definitions``: a function that is called when its file is loaded."""

    def __init__(self, function: Callable[[], Definitions]) -> None:
        self._function = function

    def __call__(self) -> Definitions:
        if not isinstance(made := self._function(), Definitions):
            message = f"{self._function.__name__!r} returned a {type(made).__name__}. Return a Definitions."
            raise DagsterInvalidDefinitionError(message, place_of(self._function))
        return made


def repository(
    definitions_fn: Callable[[], Any] | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    **options: Any,
) -> Any:
    if definitions_fn is None:
        return partial(repository, name=name, description=description, **options)
    found = list(_flattened(definitions_fn()))
    starters = [one for one in found if isinstance(one, StarterDefinition)]
    made = Definitions(
        [one for one in found if not isinstance(one, Target | StarterDefinition)],
        [one for one in starters if one.kind == "schedule"],
        [one for one in starters if one.kind == "sensor"],
        [
            one.to_job() if isinstance(one, GraphDefinition) else one
            for one in found
            if isinstance(one, Target)
        ],
        executor=options.pop("default_executor_def", None),
        **options,
    )
    vars(made).update(name=name or definitions_fn.__name__, description=description)
    return made


def _flattened(given: Any) -> Iterator[Any]:
    """A repository gives lists within lists, or dicts of definitions and of functions that make them."""
    if isinstance(given, Mapping | list | tuple):
        for item in given.values() if isinstance(given, Mapping) else given:
            yield from _flattened(item)
    else:
        yield given() if isfunction(given) else given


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
