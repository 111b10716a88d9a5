"""Config declared as a pydantic class. Only files that use it import this module."""

import enum
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from cauce.authoring.ops.config.configurable import Structured, as_plain, is_structured
from cauce.authoring.ops.config.environment import EnvVar, IntEnvVar
from cauce.authoring.ops.config.reading import ABSENT, Key, Reading
from cauce.authoring.ops.config.scalars import (
    BoolSource,
    ConfigType,
    Enum,
    EnumValue,
    IntSource,
    StringSource,
)
from cauce.authoring.ops.config.schema import (
    Array,
    Field,
    Map,
    Noneable,
    Permissive,
    Selector,
    Shape,
    as_type,
)
from cauce.authoring.ops.errors import DagsterInvalidConfigDefinitionError

_SOURCES = {str: StringSource, int: IntSource, bool: BoolSource}
_RAISED_BY_VALIDATORS = ("value_error", "assertion_error")


class Config(BaseModel, Structured):
    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, protected_namespaces=())

    def __init__(self, /, **given: Any) -> None:
        fields = type(self).model_fields
        for name, info in fields.items():
            key = info.alias or name
            if key in given and given[key] is None and info.default is None:
                # `host: str = None` is common, and pydantic checks what is given but not a default.
                del given[key]
            elif key in given:
                given[key] = _for_pydantic(given[key], info)
            elif name not in given and info.is_required() and _is_optional(info.annotation):
                given[key] = None
        super().__init__(**given)
        for name, info in fields.items():
            vars(self)[name] = _with_variables(vars(self)[name], given.get(info.alias or name, info.default))

    @classmethod
    def _config_fields(cls) -> dict[str, FieldInfo]:
        return cls.model_fields

    @classmethod
    def _schema_field(cls) -> Field:
        return _field_of_class(cls)

    @classmethod
    def to_config_schema(cls) -> Field:
        return cls._schema_field()

    @classmethod
    def to_fields_dict(cls) -> dict[str, Field]:
        return dict(shape_of(cls).fields)

    @classmethod
    def _check_limits(cls, values: dict[str, Any], key: Key, reading: Reading) -> None:
        # A validator may look for what an earlier op creates, so its verdict waits for the attempt.
        with suppress(Exception):
            try:
                cls(**values)
            except ValidationError as invalid:
                for error in invalid.errors():
                    if error["type"] not in (*_RAISED_BY_VALIDATORS, "missing"):
                        reading.fault((*key, *error["loc"]), f"is not valid: {error['msg']}.")

    def _convert_to_config_dictionary(self) -> dict[str, Any]:
        return config_of(type(self), vars(self) | (self.model_extra or {}))


class PermissiveConfig(Config):
    model_config = ConfigDict(extra="allow")


def config_of(model: type[Config], values: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the values of a class's fields back into run config."""
    fields = model._config_fields()
    config = {}
    for name, value in values.items():
        if info := fields.get(name):
            config[info.alias or name] = _as_config(value, info)
        elif name not in model.model_fields and not (name.startswith("_") or hasattr(model, name)):
            config[name] = as_plain(value)
    return config


def _as_config(value: Any, info: FieldInfo | None = None) -> Any:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, list):
        return [_as_config(item) for item in value]
    if isinstance(value, dict):
        return {name: _as_config(item) for name, item in value.items()}
    config = as_plain(value)
    if info and info.discriminator and isinstance(value, Config):
        return {config.pop(info.discriminator): config}
    return config


def _for_pydantic(value: Any, info: FieldInfo) -> Any:
    if info.discriminator and isinstance(value, dict) and len(value) == 1 and info.discriminator not in value:
        ((tag, fields),) = value.items()
        return {**fields, info.discriminator: tag}
    kind = info.annotation
    if isinstance(kind, enum.EnumType) and isinstance(value, str) and value in kind.__members__:
        with suppress(ValueError):
            return kind(value)
        return kind[value]
    return value


def _with_variables(valid: Any, given: Any) -> Any:
    """Put back each ``EnvVar``, which pydantic has turned into a plain string or number."""
    if isinstance(given, EnvVar | IntEnvVar):
        return given
    if isinstance(given, dict) and type(valid) is dict:
        return {name: _with_variables(item, given.get(name)) for name, item in valid.items()}
    if isinstance(given, list) and type(valid) is list and len(given) == len(valid):
        return list(map(_with_variables, valid, given))
    return valid


def _is_optional(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType) and NoneType in get_args(annotation)


@cache
def _field_of_class(model: type[Config]) -> Field:
    return Field(shape_of(model))


def shape_of(model: type[Config], without: object = None) -> Shape:
    fields = {}
    for name, info in model._config_fields().items():
        if name == without:
            continue
        try:
            fields[info.alias or name] = _field(info)
        except DagsterInvalidConfigDefinitionError:
            raise DagsterInvalidConfigDefinitionError(
                f"{model.__name__}.{name} is annotated {info.annotation!r}, which config cannot hold. "
                "Use str, int, float, bool, an Enum, a Literal, another Config, "
                "or a list, dict or Optional of these."
            ) from None
    return (Permissive if model.model_config.get("extra") == "allow" else Shape)(fields)


def _field(info: FieldInfo) -> Field:
    if isinstance(tag := info.discriminator, str):
        members = get_args(info.annotation)
        kind: ConfigType = Selector(
            {get_args(member.model_fields[tag].annotation)[0]: shape_of(member, tag) for member in members}
        )
    else:
        kind = _type(info.annotation)
    secret = isinstance(info.json_schema_extra, dict) and bool(
        info.json_schema_extra.get("dagster__is_secret")
    )
    if info.is_required():
        return Field(kind, description=info.description, is_secret=secret)
    if info.default is None and not isinstance(kind, Noneable):
        kind = Noneable(kind)
    if isinstance(info.default, Config) and isinstance(kind, Shape) and not tag:
        kind = kind.with_defaults(as_plain(info.default))
    default = ABSENT if info.default_factory else _as_config(info.default, info)
    return Field(kind, default, is_required=False, description=info.description, is_secret=secret)


def _type(annotation: Any) -> ConfigType:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0])
    if origin is Literal:
        return Enum("Literal", [EnumValue(choice) for choice in arguments])
    if _is_optional(annotation) and len(arguments) == 2:
        return Noneable(_type(next(argument for argument in arguments if argument is not NoneType)))
    if origin is list:
        return Array(_type(arguments[0]) if arguments else Any)
    if origin in (dict, Mapping):
        return Map(arguments[0], _type(arguments[1])) if arguments else Permissive()
    if is_structured(annotation):
        return shape_of(annotation)
    if isinstance(annotation, type) and issubclass(annotation, enum.Enum):
        return Enum(annotation.__name__, [EnumValue(member.name, member.value) for member in annotation])
    return _SOURCES.get(annotation) or as_type(annotation)
