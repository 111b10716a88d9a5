"""Resources declared as pydantic classes. Only files that use them import this module."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Generic, TypeVar, get_args

from pydantic import PrivateAttr, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from cauce.authoring.ops.config.models import Config, config_of, shape_of
from cauce.authoring.ops.config.schema import Field
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.resources import (
    DefinesResource,
    InitResourceContext,
    ResourceDefinition,
    has_resource_mark,
    is_resource_annotation,
)
from cauce.model.problems import suggest

T = TypeVar("T")


def _holds_resource(info: FieldInfo) -> bool:
    choices = (info.annotation, *get_args(info.annotation))
    return has_resource_mark(info.metadata) or any(map(is_resource_annotation, choices))


class ConfigurableResource(Config, DefinesResource, Generic[T]):
    _resource_context: InitResourceContext | None = PrivateAttr(None)

    @field_validator("*", mode="wrap")
    @classmethod
    def _leave_resources(cls, value: Any, validate: Callable[[Any], Any], about: ValidationInfo) -> Any:
        """A field that holds a resource holds first its definition, then whatever that makes."""
        return value if _holds_resource(cls.model_fields[about.field_name or ""]) else validate(value)

    @classmethod
    def _resource_fields(cls) -> list[str]:
        return [name for name, info in cls.model_fields.items() if _holds_resource(info)]

    @classmethod
    def _config_fields(cls) -> dict[str, FieldInfo]:
        return {name: info for name, info in cls.model_fields.items() if not _holds_resource(info)}

    @classmethod
    def configure_at_launch(cls, **given: Any) -> ResourceDefinition:
        """Leave the fields that are not given here to the run's config."""
        if cls.model_config.get("extra") != "allow" and (
            unknown := sorted(given.keys() - cls.model_fields.keys())
        ):
            raise DagsterInvalidDefinitionError(
                f"{cls.__name__} has no field {unknown[0]!r}.{suggest(unknown[0], cls.model_fields)}"
            )
        shape, defaults = shape_of(cls), config_of(cls, given)
        # A permissive resource's extra settings have no field to hold them as defaults.
        shape.fields |= {name: Field(Any) for name in defaults if name not in shape.fields}
        return _define(cls, given, Field(shape.with_defaults(defaults)))

    def get_resource_definition(self) -> ResourceDefinition:
        """Config that a run gives for it replaces all of its settings, not just those named."""
        model, values = type(self), dict(self)
        return _define(model, values, Field(shape_of(model), config_of(model, values)))

    @classmethod
    def _complete(cls, definition: ResourceDefinition) -> None:
        """Add what a kind of resource knows of itself."""

    def get_resource_context(self) -> InitResourceContext:
        if self._resource_context is None:
            raise DagsterInvariantViolationError(f"This {type(self).__name__} is not part of a run yet.")
        return self._resource_context

    def create_resource(self, context: InitResourceContext) -> Any:
        """Return what ops receive."""
        return self

    def setup_for_execution(self, context: InitResourceContext) -> None:
        """Called before ops use it."""

    def teardown_after_execution(self, context: InitResourceContext) -> None:
        """Called after ops have used it, whether or not they failed."""

    @contextmanager
    def yield_for_execution(self, context: InitResourceContext) -> Iterator[Any]:
        self.setup_for_execution(context)
        try:
            yield self.create_resource(context)
        finally:
            self.teardown_after_execution(context)


def _define(
    model: type[ConfigurableResource[Any]], values: dict[str, Any], field: Field
) -> ResourceDefinition:
    def start(context: InitResourceContext) -> AbstractContextManager[Any]:
        instance = model(**context.resource_config, **context.nested)
        instance._resource_context = context
        return instance.yield_for_execution(context)

    definition = ResourceDefinition(start, field, model.__doc__)
    definition.name = model.__name__
    definition.model = model
    definition.nested = {name: values[name] for name in model._resource_fields() if name in values}
    model._complete(definition)
    return definition
