"""Fields, and the config types that are made of other types."""

import json
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Any

from cauce.authoring.ops.config.reading import ABSENT, Key, Reading, keep_secret
from cauce.authoring.ops.config.scalars import ANYTHING, SCALARS, ConfigType
from cauce.authoring.ops.errors import DagsterInvalidConfigDefinitionError
from cauce.model.problems import suggest
from cauce.model.secrets import is_sensitive, secrets_in


class Field:
    def __init__(
        self,
        config: Any,
        default_value: Any = ABSENT,
        is_required: bool | None = None,
        description: str | None = None,
        is_secret: bool = False,
    ) -> None:
        self.config_type = as_type(config)
        self.description = description
        self.is_secret = is_secret
        if is_required and default_value is not ABSENT:
            raise DagsterInvalidConfigDefinitionError(
                "A Field cannot be required and have a default. Remove is_required or default_value."
            )
        if is_required is None and default_value is ABSENT:
            if isinstance(self.config_type, Noneable):
                default_value = None
            elif self.config_type.may_be_omitted:
                default_value = {}
            else:
                is_required = True
        self.default_value = default_value
        self.is_required = bool(is_required)

    @property
    def default_provided(self) -> bool:
        return self.default_value is not ABSENT

    @property
    def holds_secret(self) -> bool:
        kind = self.config_type
        while isinstance(kind, Array | Map | Noneable):
            kind = kind.inner_type
        inner = kind.fields.values() if isinstance(kind, Shape) else ()
        return self.is_secret or any(field.holds_secret for field in inner)

    def with_default(self, value: Any) -> "Field":
        field = copy(self)
        field.default_value, field.is_required = value, False
        return field

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        """Read what was given, which may be ``ABSENT``, as may the result."""
        if value is ABSENT:
            value = self.default_value
        if value is ABSENT:
            if self.is_required:
                reading.missing[key] = self.config_type.example()
            return ABSENT
        value = self.config_type.read(value, key, reading)
        if self.is_secret:
            keep_secret(value)
        return value

    def json_schema(self, name: str = "") -> dict[str, Any]:
        schema = self.config_type.json_schema()
        if self.description:
            schema["description"] = self.description
        if self.is_secret:
            schema["writeOnly"] = True
        # The spec is stored and shown, so it gets no default that may hold a secret.
        secret = self.holds_secret or is_sensitive(name) or any(secrets_in(self.default_value))
        if self.is_secret or (is_sensitive(name) and "properties" not in schema):
            schema["writeOnly"] = True
        if secret:
            if self.default_provided and self.default_value not in ({}, None):
                # What is given here replaces the whole default, so a form must not fill in a part of it.
                schema["x-hidden-default"] = True
            return _without_defaults(schema)
        if self.default_provided and self.default_value != {}:
            with suppress(TypeError, ValueError):
                schema["default"] = json.loads(json.dumps(self.default_value, allow_nan=False))
        return schema


def _without_defaults(schema: dict[str, Any]) -> dict[str, Any]:
    for inner in schema.get("properties", {}).values():
        if isinstance(inner.get("default"), str):
            del inner["default"]
    return schema


class Shape(ConfigType):
    """A mapping with known keys."""

    allows_others = False

    def __init__(self, fields: Mapping[str, Any] | None = None, description: str | None = None) -> None:
        self.fields = {name: as_field(field) for name, field in (fields or {}).items()}
        self.description = description
        self.may_be_omitted = not any(field.is_required for field in self.fields.values())

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Shape":
        fields = {
            name: field.with_default(defaults[name]) if name in defaults else field
            for name, field in self.fields.items()
        }
        return type(self)(fields, self.description)

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if not isinstance(value, Mapping):
            return reading.mistyped(key, "a mapping", value, self._known())
        others = {name: item for name, item in value.items() if name not in self.fields}
        hints = (
            "" if self.allows_others else "".join(self._refuse(name, value, key, reading) for name in others)
        )
        result = {}
        for name, field in self.fields.items():
            # A misspelt key is one fault, not also a missing one.
            if hints and repr(name) in hints:
                continue
            if (item := field.read(value.get(name, ABSENT), (*key, name), reading)) is not ABSENT:
                result[name] = item
        return result | ANYTHING.read(others, key, reading) if others else result

    def _refuse(self, name: Any, given: Mapping[str, Any], key: Key, reading: Reading) -> str:
        hint = suggest(str(name), (known for known in self.fields if known not in given))
        advice = hint or self._home_of(name) or self._known() or " Remove it."
        reading.fault((*key, name), f"is not a known key.{advice}")
        return hint

    def _home_of(self, name: Any) -> str:
        """Catch a level that was left out, such as ``config`` under an op's name."""
        for outer, field in self.fields.items():
            if isinstance(field.config_type, Shape) and name in field.config_type.fields:
                return f" Move it under {outer!r}."
        return ""

    def _known(self) -> str:
        names = list(self.fields)
        more = f" and {len(names) - 12} more" if len(names) > 12 else ""
        return f" The keys here are {', '.join(names[:12])}{more}." if names else ""

    def json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {name: field.json_schema(name) for name, field in self.fields.items()},
            "additionalProperties": self.allows_others,
            # A spec is stored with its keys sorted.
            "x-order": list(self.fields),
        }
        if required := [name for name, field in self.fields.items() if field.is_required]:
            schema["required"] = required
        return schema

    def example(self) -> Any:
        return {name: field.config_type.example() for name, field in self.fields.items() if field.is_required}


class Permissive(Shape):
    allows_others = True


class Selector(Shape):
    """A mapping with exactly one of its known keys."""

    def __init__(self, fields: Mapping[str, Any], description: str | None = None) -> None:
        super().__init__(fields, description)
        self.may_be_omitted &= len(self.fields) == 1

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if not isinstance(value, Mapping):
            return reading.mistyped(key, "a mapping with one key", value, self._known())
        if not value and self.may_be_omitted:
            return super().read(value, key, reading)
        if len(value) != 1:
            return reading.fault(key, f"must have exactly one key, but has {len(value)}.{self._known()}")
        ((name, item),) = value.items()
        if name not in self.fields:
            return self._refuse(name, value, key, reading)
        field = self.fields[name]
        if item is None and isinstance(field.config_type, Shape):
            item = {}
        return {name: field.read(item, (*key, name), reading)}

    def json_schema(self) -> dict[str, Any]:
        limits = {"required": [], "minProperties": int(not self.may_be_omitted), "maxProperties": 1}
        return super().json_schema() | limits

    def example(self) -> Any:
        return {name: field.config_type.example() for name, field in list(self.fields.items())[:1]}


class Array(ConfigType):
    def __init__(self, inner_type: Any) -> None:
        self.inner_type = as_type(inner_type)

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if not isinstance(value, list):
            return reading.mistyped(key, "a list", value)
        return [self.inner_type.read(item, (*key, n), reading) for n, item in enumerate(value)]

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.inner_type.json_schema()}

    def example(self) -> Any:
        return [self.inner_type.example()]


class Map(ConfigType):
    """A mapping with keys of the user's choice."""

    def __init__(self, key_type: Any, inner_type: Any, key_label_name: str | None = None) -> None:
        self.key_type = as_type(key_type)
        self.inner_type = as_type(inner_type)
        self.key_label_name = key_label_name

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if not isinstance(value, Mapping):
            return reading.mistyped(key, "a mapping", value)
        for name in value:
            # Read apart from its own path, or a key such as "password" would itself be masked.
            self.key_type.read(name, (), of_key := Reading())
            if of_key.faults:
                reading.fault((*key, name), f"has the wrong type of key. Use {self.key_type.example()} keys.")
        return {name: self.inner_type.read(item, (*key, name), reading) for name, item in value.items()}

    def json_schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": self.inner_type.json_schema()}

    def example(self) -> Any:
        return {f"<{self.key_label_name or 'key'}>": self.inner_type.example()}


class Noneable(ConfigType):
    def __init__(self, inner_type: Any) -> None:
        self.inner_type = as_type(inner_type)

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        return None if value is None else self.inner_type.read(value, key, reading)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.inner_type.json_schema(), {"type": "null"}]}

    def example(self) -> Any:
        return self.inner_type.example()


def as_type(schema: Any) -> ConfigType:
    """Expand the shorthands: builtin types, ``[int]``, ``{"name": str}`` and ``{str: int}``."""
    if isinstance(schema, ConfigType):
        return schema
    if schema is None or schema is Any:
        return ANYTHING
    if isinstance(schema, dict):
        if len(schema) == 1 and not isinstance(key := next(iter(schema)), str):
            return Map(key, schema[key])
        return Shape(schema)
    if isinstance(schema, list) and len(schema) == 1:
        return Array(schema[0])
    if schema is dict:
        return Permissive()
    if schema is list:
        return Array(Any)
    if isinstance(schema, type) and schema in SCALARS:
        return SCALARS[schema]
    raise DagsterInvalidConfigDefinitionError(
        f"{schema!r} is not a config type. Use str, int, float, bool, a dict of fields, a list of one type, "
        "or one of Field, Shape, Permissive, Selector, Array, Map, Noneable and Enum."
    )


def as_field(schema: Any) -> Field:
    return schema if isinstance(schema, Field) else Field(schema)


UNDECLARED = Field(Any, is_required=False)
"""The config of something with no schema: anything, or nothing."""
