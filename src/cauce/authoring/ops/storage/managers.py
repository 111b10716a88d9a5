"""The classes and decorators that define I/O managers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.config.configurable import field_for
from cauce.authoring.ops.config.schema import Field
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.resources import ResourceDefinition

if TYPE_CHECKING:
    from cauce.authoring.ops.storage.contexts import InputContext, OutputContext


class InputManager(ABC):
    @abstractmethod
    def load_input(self, context: "InputContext") -> Any: ...


class IOManager(InputManager):
    @abstractmethod
    def handle_output(self, context: "OutputContext", obj: Any) -> Any: ...


def port_field(schema: Any) -> Field | None:
    return None if schema is None else field_for(schema)


class IOManagerDefinition(ResourceDefinition):
    def __init__(
        self,
        resource_fn: Callable[..., Any],
        config_schema: Any = None,
        description: str | None = None,
        *,
        input_config_schema: Any = None,
        output_config_schema: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(resource_fn, config_schema, description, **options)
        self.input_field = port_field(input_config_schema)
        self.output_field = port_field(output_config_schema)

    @staticmethod
    def hardcoded_io_manager(value: IOManager, description: str | None = None) -> ResourceDefinition:
        return ResourceDefinition.hardcoded_resource(value, description)


def io_manager(config_schema: Any = None, description: str | None = None, **options: Any) -> Any:
    if callable(config_schema) and not isinstance(config_schema, type):
        return IOManagerDefinition(config_schema, None, description, **options)
    return lambda function: IOManagerDefinition(function, config_schema, description, **options)


class _Loading(InputManager):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_input(self, context: "InputContext") -> Any:
        found = self._function(context) if signature(self._function).parameters else self._function()
        return found.load_input(context) if isinstance(found, InputManager) else found


def input_manager(config_schema: Any = None, description: str | None = None, **options: Any) -> Any:
    def define(function: Callable[..., Any], schema: Any = config_schema) -> IOManagerDefinition:
        make = wraps(function, updated=())(lambda *_: _Loading(function))
        return IOManagerDefinition(make, schema, description, **options)

    is_bare = callable(config_schema) and not isinstance(config_schema, type)
    return define(config_schema, None) if is_bare else define


class InMemoryIOManager(IOManager):
    def __init__(self) -> None:
        self.values: dict[tuple[str, ...], Any] = {}

    def handle_output(self, context: "OutputContext", obj: Any) -> None:
        self.values[tuple(context.get_identifier())] = obj

    def load_input(self, context: "InputContext") -> Any:
        if (key := tuple(context.get_identifier())) not in self.values:
            raise DagsterInvariantViolationError(
                f"The input {context.name!r} is not in this process's memory. An in-memory I/O manager works "
                "only when the whole run is in one process: remove it, or use execute_in_process."
            )
        return self.values[key]


mem_io_manager = IOManagerDefinition(lambda: InMemoryIOManager())
