"""The config types that hold a single value."""

import enum
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cauce.authoring.ops.config.environment import EnvVar, IntEnvVar
from cauce.authoring.ops.config.reading import ABSENT, Key, Reading, holds_secret, keep_secret
from cauce.model.problems import suggest
from cauce.model.secrets import is_sensitive, secrets_in


class ConfigType(ABC):
    may_be_omitted = False
    """Leaving it out is the same as giving an empty mapping."""

    @abstractmethod
    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        """Return the value as code receives it. After a fault, the result is of no use."""

    @abstractmethod
    def json_schema(self) -> dict[str, Any]: ...

    @abstractmethod
    def example(self) -> Any:
        """Return the least that must be given, with placeholders."""


class Anything(ConfigType):
    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        for text in secrets_in(value, "secret" if holds_secret(key) else ""):
            keep_secret(text)
        return value

    def json_schema(self) -> dict[str, Any]:
        return {}

    def example(self) -> Any:
        return "<any value>"


_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0", ""), False
)


class Scalar(ConfigType):
    def __init__(self, python_type: type, json_type: str, wanted: str) -> None:
        self.python_type = python_type
        self.json_type = json_type
        self.wanted = wanted

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if isinstance(value, EnvVar | IntEnvVar):
            reading.fault(key, f"cannot be {value!r} here. Declare it as a source, and give {{'env': NAME}}.")
        elif self.python_type is float and type(value) is int:
            return float(value)
        elif not isinstance(value, self.python_type) or isinstance(value, bool) != (self.python_type is bool):
            reading.mistyped(key, self.wanted, value, self._advice(value))
        elif holds_secret(key):
            keep_secret(value)
        return value

    def _advice(self, value: Any) -> str:
        if self.python_type is str:
            return "" if isinstance(value, dict | list | None) else " Put it in quotes."
        if not isinstance(value, str) or not value or self.parse(value) is None:
            return ""
        if self.python_type is float and "e" in value.lower():
            return " Write it without quotes; YAML needs an exponent in the form 1.0e+3."
        return " Write it as true or false." if self.python_type is bool else " Write it without quotes."

    def parse(self, text: str) -> Any:
        try:
            return _TRUTHS.get(text.strip().lower()) if self.python_type is bool else self.python_type(text)
        except ValueError:
            return None

    def json_schema(self) -> dict[str, Any]:
        return {"type": self.json_type}

    def example(self) -> Any:
        return f"<{self.json_type}>"


class Source(ConfigType):
    """A scalar, or ``{"env": NAME}`` to take it from the environment."""

    def __init__(self, scalar: Scalar) -> None:
        self.scalar = scalar

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if isinstance(value, EnvVar | IntEnvVar):
            value = {"env": value.env_var_name}
        if not isinstance(value, dict):
            return self.scalar.read(value, key, reading)
        name = value.get("env")
        if len(value) != 1 or not isinstance(name, str):
            return reading.mistyped(key, f"{self.scalar.wanted} or {{env: NAME}}", value)
        text = os.environ.get(name)
        if text is None:
            return reading.fault(key, f"needs the environment variable {name}, which is not set. Set it.")
        parsed = self.scalar.parse(text)
        if parsed is None:
            reading.fault(key, f"must be {self.scalar.wanted}, which the environment variable {name} is not.")
        elif is_sensitive(name) or holds_secret(key):
            keep_secret(parsed)
        return parsed

    def json_schema(self) -> dict[str, Any]:
        env = {"type": "object", "properties": {"env": {"type": "string"}}, "required": ["env"]}
        return {"anyOf": [self.scalar.json_schema(), env | {"additionalProperties": False}]}

    def example(self) -> Any:
        return self.scalar.example()


@dataclass(frozen=True)
class EnumValue:
    config_value: str
    python_value: Any = ABSENT
    description: str | None = None


class Enum(ConfigType):
    def __init__(self, name: str, enum_values: Sequence[EnumValue]) -> None:
        self.given_name = name
        self.choices = {
            choice.config_value: choice.config_value if choice.python_value is ABSENT else choice.python_value
            for choice in enum_values
        }

    @classmethod
    def from_python_enum(cls, enum: type[enum.Enum], name: str | None = None) -> "Enum":
        return cls(name or enum.__name__, [EnumValue(member.name, member) for member in enum])

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if isinstance(value, str) and value in self.choices:
            return self.choices[value]
        names = [str(name) for name in self.choices]
        advice = suggest(str(value), names) or suggest(str(value).upper(), names)
        if not isinstance(value, str) and any(type(value) is type(c) and value == c for c in self.choices):
            return self.choices[value]
        return reading.mistyped(key, f"one of {', '.join(names)}", value, advice)

    def json_schema(self) -> dict[str, Any]:
        return {"enum": list(self.choices)}

    def example(self) -> Any:
        return f"<{' or '.join(map(str, self.choices))}>"


ANYTHING = Anything()
SCALARS: dict[type, Scalar] = {
    str: Scalar(str, "string", "text"),
    int: Scalar(int, "integer", "an integer"),
    float: Scalar(float, "number", "a number"),
    bool: Scalar(bool, "boolean", "true or false"),
}
StringSource = Source(SCALARS[str])
IntSource = Source(SCALARS[int])
BoolSource = Source(SCALARS[bool])
