"""The way from the config that a run gives a definition to the config that its code receives."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from cauce.authoring.ops.arguments import checked_name
from cauce.authoring.ops.config.environment import EnvVar, IntEnvVar
from cauce.authoring.ops.config.reading import ABSENT, Key, Reading, spelt
from cauce.authoring.ops.config.schema import UNDECLARED, Field, as_field
from cauce.authoring.ops.errors import DagsterConfigMappingFunctionError, one_line
from cauce.authoring.ops.signatures import parameters_of
from cauce.model.errors import describe


class Structured:
    """The part of ``Config`` that can be recognised without importing pydantic."""

    @classmethod
    def _schema_field(cls) -> Field:
        raise NotImplementedError

    @classmethod
    def _check_limits(cls, values: dict[str, Any], key: Key, reading: Reading) -> None:
        raise NotImplementedError

    def _convert_to_config_dictionary(self) -> dict[str, Any]:
        raise NotImplementedError


def is_structured(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Structured)


def as_plain(value: Any) -> Any:
    """Return config as YAML would give it, without ``Config``, ``RunConfig`` or ``EnvVar`` objects."""
    if isinstance(value, Structured):
        return value._convert_to_config_dictionary()
    if isinstance(value, RunConfig):
        return value.to_config_dict()
    if isinstance(value, EnvVar | IntEnvVar):
        return {"env": value.env_var_name}
    if type(value) is dict:
        return {name: as_plain(item) for name, item in value.items()}
    return [as_plain(item) for item in value] if type(value) is list else value


@dataclass
class RunConfig:
    ops: dict[str, Any] | None = None
    resources: dict[str, Any] | None = None
    loggers: dict[str, Any] | None = None
    execution: dict[str, Any] | None = None

    def to_config_dict(self) -> dict[str, Any]:
        return {name: _with_config_keys(section) for name, section in vars(self).items() if section}


def _with_config_keys(value: Any) -> Any:
    if isinstance(value, Structured):
        return {"config": as_plain(value)}
    if isinstance(value, dict):
        return {k: as_plain(item) if k == "config" else _with_config_keys(item) for k, item in value.items()}
    return as_plain(value)


class ConfigMapping:
    """A function from a simpler config to the full one."""

    def __init__(
        self,
        config_fn: Callable[[Any], Any],
        config_schema: Any = None,
        receive_processed_config_values: bool | None = None,
    ) -> None:
        annotation = next((parameter.annotation for parameter in parameters_of(config_fn)[0]), None)
        self.config_fn = config_fn
        self.model: Any = annotation if is_structured(annotation) else None
        self.field = field_for(self.model or config_schema)
        self.wants_raw = receive_processed_config_values is False

    def apply(self, given: Any, key: Key, reading: Reading) -> Any:
        """Read config against the simpler schema and map it. A fault gives ``ABSENT``."""
        faults = reading.faults
        value = self.field.read(given, key, reading)
        if reading.faults > faults:
            return ABSENT
        if self.wants_raw:
            value = self.field.default_value if given is ABSENT else given
        value = {} if value is ABSENT else value
        try:
            return as_plain(self.config_fn(self.model(**value) if self.model else value))
        except Exception as error:
            raise DagsterConfigMappingFunctionError(
                f"The function that maps {spelt(key) if key else 'the config'} raised {one_line(error)}",
                describe(error).place,
            ) from error


def config_mapping(
    config_fn: Callable[[Any], Any] | None = None, **options: Any
) -> ConfigMapping | Callable[[Callable[[Any], Any]], ConfigMapping]:
    return ConfigMapping(config_fn, **options) if config_fn else lambda fn: ConfigMapping(fn, **options)


def field_for(schema: Any) -> Field:
    if schema is None:
        return UNDECLARED
    return schema._schema_field() if is_structured(schema) else as_field(schema)


class Configurable:
    """An op, a graph or a resource."""

    name: str
    description: str | None
    own_field: Field = UNDECLARED
    """The schema of what the code itself receives."""
    model: Any = None
    """The ``Config`` class that the code receives it as."""
    mappings: tuple[ConfigMapping, ...] = ()
    """Outermost first."""

    @property
    def config_field(self) -> Field:
        return self.mappings[0].field if self.mappings else self.own_field

    def configured(
        self,
        config_or_config_fn: Any,
        name: str | None = None,
        config_schema: Any = None,
        description: str | None = None,
    ) -> Self:
        """Return a copy whose config is settled, or computed from a simpler one."""
        if callable(config_or_config_fn):
            mapping = ConfigMapping(config_or_config_fn, config_schema)
            name = name or (
                config_or_config_fn.__name__ if config_or_config_fn.__name__ != "<lambda>" else None
            )
        else:
            # An empty schema, so that config given for it in a run is refused rather than dropped.
            mapping = ConfigMapping(lambda _: config_or_config_fn, {})
        twin = copy(self)
        twin.name = checked_name(name, "a configured definition") if name else self.name
        twin.description = description or self.description
        twin.mappings = (mapping, *self.mappings)
        return twin

    def mapped_config(self, given: Any, key: Key, reading: Reading) -> Any:
        faults = reading.faults
        for mapping in self.mappings:
            given = mapping.apply(given, key, reading)
            if reading.faults > faults:
                break
        return given

    def read_config(self, given: Any, key: Key, reading: Reading) -> Any:
        faults = reading.faults
        given = self.mapped_config(given, key, reading)
        if reading.faults > faults:
            return None
        value = self.own_field.read(given, key, reading)
        if self.model and reading.faults == faults:
            self.model._check_limits(value, key, reading)
        return None if value is ABSENT else value

    def checked_config(self, given: Any) -> Any:
        """Read config outside a run, or raise."""
        reading = Reading()
        value = self.read_config(ABSENT if given is None else as_plain(given), ("config",), reading)
        reading.conclude()
        return value


def configured(
    configurable: Configurable, config_schema: Any = None, **options: Any
) -> Callable[[Any], Configurable]:
    return lambda config: configurable.configured(config, config_schema=config_schema, **options)
