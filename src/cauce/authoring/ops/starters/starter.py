"""What schedules and sensors share: their jobs, their resources, and calling their code."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from inspect import Parameter, isasyncgenfunction, iscoroutinefunction
from typing import Any, Generic, TypeVar

from cauce.authoring.ops.arguments import as_tags, checked_name, described, place_of, refuse_others
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvalidInvocationError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.job import JobDefinition, UnresolvedJob
from cauce.authoring.ops.resources import is_resource_annotation
from cauce.authoring.ops.signatures import parameters_of
from cauce.authoring.ops.starters.requests import TickResult
from cauce.authoring.ops.starters.tick_context import TickContext
from cauce.model.errors import users_place
from cauce.model.starters import AnyStarter, Occasion

T = TypeVar("T")
Context = TypeVar("Context", bound=TickContext)
Target = JobDefinition | GraphDefinition | UnresolvedJob


def split_target(target: Any) -> tuple[Target | None, Any]:
    """Tell a job from assets."""
    return (target, None) if isinstance(target, Target) else (None, target)


class DefaultStatus(StrEnum):
    RUNNING = "RUNNING"
    STOPPED = "STOPPED"


class StarterDefinition(Generic[Context]):
    kind: str
    context_class: type[Context]
    is_switch = False
    """It starts nothing itself, and only says whether automation conditions begin switched on."""
    takes: tuple[str, ...] = ("a context",)
    """What its function may take, in order, besides resources."""

    def __init__(
        self,
        name: str | None,
        function: Callable[..., Any] | None,
        jobs: Sequence[Target | None],
        *,
        job_name: str | None = None,
        assets: Any = None,
        description: str | None = None,
        default_status: DefaultStatus = DefaultStatus.STOPPED,
        required_resource_keys: Iterable[str] | None = None,
        tags: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        owners: Sequence[str] | None = None,
        **others: object,
    ) -> None:
        refuse_others(f"A {self.kind}", others)
        self.jobs = [job for job in jobs if job is not None]
        if assets is not None:
            from cauce.authoring.ops.assets.named_jobs import anonymous_job

            if not (label := name or getattr(function, "__name__", None)):
                raise DagsterInvalidDefinitionError(f"A {self.kind} of assets needs a name. Add name=...")
            self.jobs.append(anonymous_job(label, assets))
        for job in self.jobs:
            if not isinstance(job, Target):
                raise DagsterInvalidDefinitionError(
                    f"A {self.kind} cannot start a {type(job).__name__}. Give it a @job or a @graph."
                )
        if job_name and self.jobs:
            raise DagsterInvalidDefinitionError(f"A {self.kind} got both a job and a job_name. Keep one.")
        self.job_names = [job_name] if job_name else [job.name for job in self.jobs]
        self.name = self.__name__ = (
            checked_name(name, f"a {self.kind}") if name else self._default_name(function)
        )
        if default_status not in list(DefaultStatus):
            raise DagsterInvalidDefinitionError(
                f"{self} has the default_status {default_status!r}. "
                f"Use Default{self.kind.title()}Status.RUNNING or STOPPED."
            )
        self.default_status = DefaultStatus(default_status)
        self.function = function
        self.description = described(description, function) if function else description
        self.place = place_of(function) if function else users_place()
        self.tags, self.metadata, self.owners = as_tags(tags), metadata or {}, owners or ()
        self._read_signature(function)
        self.required_resource_keys = {*(required_resource_keys or ()), *self._resource_parameters}

    def _default_name(self, function: Callable[..., Any] | None) -> str:
        raise NotImplementedError

    def _read_signature(self, function: Callable[..., Any] | None) -> None:
        if iscoroutinefunction(function) or isasyncgenfunction(function):
            raise DagsterInvalidDefinitionError(f"{self} cannot be async. Call asyncio.run() inside it.")
        parameters = parameters_of(function)[0] if function else []
        self._resource_parameters = [p.name for p in parameters if is_resource_annotation(p.annotation)]
        rest = [
            p
            for p in parameters
            if p.name not in self._resource_parameters and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        ]
        self._parameters = [p.name for p in rest[: len(self.takes)]]
        if extra := [p.name for p in rest[len(self.takes) :] if p.default is Parameter.empty]:
            raise DagsterInvalidDefinitionError(
                f"{self} can take only {', '.join(self.takes)} and resources, but also has {extra[0]!r}. "
                "If that is a resource, annotate it with its class or with ResourceParam[...]."
            )

    def __str__(self) -> str:
        return f"{self.kind.title()} {self.name!r}"

    @property
    def job(self) -> Target:
        return self._only(self.jobs)

    @property
    def job_name(self) -> str:
        return self._only(self.job_names)

    def _only(self, targets: Sequence[T]) -> T:
        if len(targets) != 1:
            raise DagsterInvalidDefinitionError(f"{self} was given {len(targets)} jobs, and not one.")
        return targets[0]

    def resolved(self, job: JobDefinition) -> "StarterDefinition[Context]":
        """Return it as it is once its one job is known."""
        return self

    def compile(self) -> AnyStarter:
        raise NotImplementedError

    def context_for(self, occasion: Occasion) -> Context:
        raise NotImplementedError

    def evaluate_tick(self, context: Context) -> TickResult:
        raise NotImplementedError

    def _apply(self, context: Context, *more: object) -> Any:
        """Call the user's function."""
        assert self.function is not None
        if missing := sorted(self.required_resource_keys - vars(context.resources).keys()):
            raise DagsterInvalidDefinitionError(
                f"{self} needs the resource {missing[0]!r}. "
                f"Give it in build_{self.kind}_context(resources=...)."
            )
        arguments = {name: getattr(context.resources, name) for name in self._resource_parameters}
        return self.function(**arguments, **dict(zip(self._parameters, (context, *more), strict=False)))

    def __call__(self, context: Context | None = None, /, **named: Any) -> Any:
        """Call it as a unit test does. Resources may be given as arguments."""
        if self.function is None:
            raise DagsterInvalidInvocationError(f"{self} has no function to call. Use evaluate_tick().")
        given = named.pop(next(iter(self._parameters), ""), context)
        if not isinstance(given, self.context_class | None):
            raise DagsterInvalidInvocationError(f"{self} takes a context from build_{self.kind}_context().")
        if unknown := named.keys() - set(self._resource_parameters):
            raise DagsterInvalidInvocationError(f"{self} takes no value for {unknown.pop()!r}. Remove it.")
        used = given or self.context_class(resources=None)
        if named:
            used.add_resources(named)
        return self._apply(used)
