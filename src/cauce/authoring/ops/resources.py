"""``@resource``: how to make something that ops need, such as a connection."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ContextDecorator, contextmanager
from inspect import isgenerator, signature
from typing import Annotated, Any, TypeVar, get_args, get_origin

from cauce.authoring.ops.arguments import described, refuse_others
from cauce.authoring.ops.config.configurable import Configurable, field_for
from cauce.authoring.ops.config.schema import Field
from cauce.authoring.ops.errors import (
    DagsterInvalidDefinitionError,
    DagsterInvalidInvocationError,
    DagsterUnknownResourceError,
)
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.runs import DagsterRun, InRun
from cauce.model.problems import suggest

T = TypeVar("T")

_MARK = object()
ResourceParam = Annotated[T, _MARK]
"""Marks a parameter, or a field of a resource, as a resource of any class."""


class Resources:
    """``context.resources``."""

    def __init__(self, built: Mapping[str, Any]) -> None:
        vars(self).update(built)

    def __getattr__(self, name: str) -> Any:
        raise DagsterUnknownResourceError(
            f"The resource {name!r} was not asked for.{suggest(name, vars(self))} "
            f"Declare it with required_resource_keys={{{name!r}}}, and give it to the job."
        )

    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def original_resource_dict(self) -> dict[str, Any]:
        return self._asdict()


class InitResourceContext(InRun):
    def __init__(
        self,
        resource_config: Any,
        resources: Resources,
        run: DagsterRun,
        nested: Mapping[str, Any] | None = None,
        instance: DagsterInstance | None = None,
    ) -> None:
        self.resource_config = resource_config
        self.resources = resources
        self.run = run
        self.log = log
        self.instance = DagsterInstance() if instance is None else instance
        self.nested = nested or {}
        """The built resources of ``ResourceDefinition.nested``."""


class ResourceDefinition(Configurable):
    nested: Mapping[str, object] = {}
    """Resources that it holds as objects, by field, rather than naming them by key."""
    input_field: Field | None = None
    output_field: Field | None = None
    """For an I/O manager, the config that each of its inputs and outputs takes."""

    def __init__(
        self,
        resource_fn: Callable[..., Any],
        config_schema: Any = None,
        description: str | None = None,
        required_resource_keys: Iterable[str] | None = None,
        version: str | None = None,
        **others: object,
    ) -> None:
        refuse_others("@resource", others)
        self.resource_fn = resource_fn
        self.name = self.__name__ = getattr(resource_fn, "__name__", "resource")
        self.description = described(description, resource_fn)
        self.own_field = field_for(config_schema)
        self.required_resource_keys = frozenset(required_resource_keys or ())
        self.version = version
        parameters = list(signature(resource_fn).parameters.values())
        self._takes_context = bool(parameters)
        if extra := [
            p.name for p in parameters[1:] if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
        ]:
            raise DagsterInvalidDefinitionError(
                f"Resource {self.name!r} can take only a context, but also has {extra[0]!r}. "
                "Read settings from context.resource_config."
            )

    @staticmethod
    def hardcoded_resource(value: Any, description: str | None = None) -> "ResourceDefinition":
        def given() -> Iterator[Any]:
            # Yielded, so that a value which is itself a generator is left alone.
            yield value

        return _Hardcoded(given, description=description)

    @staticmethod
    def none_resource(description: str | None = None) -> "ResourceDefinition":
        return ResourceDefinition.hardcoded_resource(None, description)

    @staticmethod
    def mock_resource(description: str | None = None) -> "ResourceDefinition":
        from unittest.mock import MagicMock

        return ResourceDefinition(lambda: MagicMock(), description=description)

    @staticmethod
    def string_resource(description: str | None = None) -> "ResourceDefinition":
        return ResourceDefinition(lambda context: context.resource_config, str, description)

    def start(self, context: InitResourceContext) -> tuple[Any, AbstractContextManager[Any] | None]:
        """Call the user's function. Return the resource or, if it has a teardown, what to enter for it."""
        made = self.resource_fn(context) if self._takes_context else self.resource_fn()
        if isgenerator(made):
            return None, contextmanager(lambda: made)()
        # A connection is a context manager too, but only what @contextmanager made is ours to enter.
        if isinstance(made, ContextDecorator) and isinstance(made, AbstractContextManager):
            return None, made
        return made, None

    def __call__(self, context: InitResourceContext | None = None, **named: InitResourceContext) -> Any:
        given = (
            context
            or next(iter(named.values()), None)
            or InitResourceContext(None, Resources({}), DagsterRun())
        )
        if missing := sorted(self.required_resource_keys - vars(given.resources).keys()):
            raise DagsterInvalidInvocationError(
                f"Resource {self.name!r} needs {missing[0]!r}. "
                "Give it in build_init_resource_context(resources=...)."
            )
        config = self.checked_config(given.resource_config)
        value, manager = self.start(InitResourceContext(config, given.resources, given.run))
        return manager or value


class _Hardcoded(ResourceDefinition):
    def __call__(self, context: InitResourceContext | None = None, **named: InitResourceContext) -> Any:
        return next(self.resource_fn())


class DefinesResource:
    """The part of ``ConfigurableResource`` that can be recognised without importing pydantic."""

    def get_resource_definition(self) -> ResourceDefinition:
        raise NotImplementedError


def as_resource(given: object) -> ResourceDefinition:
    # By the real class: a mock made from a resource class claims to be an instance of it.
    kind = type(given)
    if issubclass(kind, ResourceDefinition) and isinstance(given, ResourceDefinition):
        return given
    if issubclass(kind, DefinesResource) and isinstance(given, DefinesResource):
        return given.get_resource_definition()
    return ResourceDefinition.hardcoded_resource(given)


def is_resource_annotation(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        inner, *marks = get_args(annotation)
        return has_resource_mark(marks) or is_resource_annotation(inner)
    kind = get_origin(annotation) or annotation
    return isinstance(kind, type) and issubclass(kind, DefinesResource | ResourceDefinition)


def has_resource_mark(marks: Iterable[object]) -> bool:
    return any(mark is _MARK for mark in marks)


def resource(config_schema: Any = None, description: str | None = None, **options: Any) -> Any:
    if callable(config_schema) and not isinstance(config_schema, type):
        return ResourceDefinition(config_schema, None, description, **options)
    return lambda function: ResourceDefinition(function, config_schema, description, **options)


def make_values_resource(**schemas: Any) -> ResourceDefinition:
    return ResourceDefinition(lambda context: context.resource_config, schemas or Any)
