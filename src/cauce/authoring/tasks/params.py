"""A DAG's parameters, and the run config that overrides them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, MutableMapping
from copy import copy, deepcopy
from typing import Any

from cauce.authoring.tasks.exceptions import BadDefinition, ParamValidationError
from cauce.authoring.tasks.templating.fields import NOTSET, Deferred
from cauce.model.secrets import is_sensitive, secrets_in


class Param:
    """A default value, with the JSON Schema keywords that any value must satisfy."""

    def __init__(self, default: Any = NOTSET, description: str | None = None, **keywords: Any) -> None:
        self.value = default
        self.description = description
        self.schema: dict[str, Any] = keywords.pop("schema", keywords)

    @property
    def has_value(self) -> bool:
        return self.value is not NOTSET and self.value is not None

    def faults(self, value: Any) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Yield the path into the value, and what is wrong there."""
        if not self.schema:
            return
        from jsonschema import Draft202012Validator, FormatChecker, SchemaError
        from jsonschema.validators import validator_for
        from referencing import Registry

        kind = validator_for(self.schema, Draft202012Validator)
        try:
            kind.check_schema(self.schema)
        except SchemaError as error:
            raise BadDefinition(f"Param({self.schema}) is not a JSON Schema: {error.message}.") from None
        # With a registry of its own, the validator does not fetch a "$ref" from the network.
        validator = kind(self.schema, format_checker=FormatChecker(), registry=Registry())
        for fault in validator.iter_errors(value):
            yield tuple(fault.absolute_path), fault.message

    def resolve(self, value: Any = NOTSET) -> Any:
        """Return the value, or else the default, if it is valid."""
        value = self.value if value is NOTSET else value
        if value is NOTSET:
            raise ParamValidationError("This param has no default, and was given no value.")
        for _, message in self.faults(value):
            raise ParamValidationError(message)
        return value

    def json_schema(self, name: str) -> dict[str, Any]:
        described = {"description": self.description, "default": self.value} | self.schema
        if is_sensitive(name) or self.schema.get("format") == "password":
            described["writeOnly"] = True
        # The spec is stored and shown, so it gets no default that may hold a secret.
        if any(secrets_in(self.value, "secret" if described.get("writeOnly") else "")):
            described |= {"default": None, "x-hidden-default": True}
        return {key: value for key, value in described.items() if value is not None and _is_json(value)}


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


class ParamsDict(MutableMapping[str, Any]):
    """Holds a ``Param`` under each name, and reads as their values."""

    def __init__(self, *layers: Mapping[str, Any] | None) -> None:
        self.declared: dict[str, Param] = {}
        for layer in filter(None, layers):
            if not isinstance(layer, Mapping):
                raise BadDefinition(f"params must be a dict of names and defaults, not {layer!r}.")
            for name, value in (layer.declared if isinstance(layer, ParamsDict) else layer).items():
                self.declared[name] = value if isinstance(value, Param) else Param(value)

    def __getitem__(self, name: str) -> Any:
        value = self.declared[name].value
        return None if value is NOTSET else value

    def __setitem__(self, name: str, value: Any) -> None:
        if not isinstance(value, Param):
            # A copy, since tasks share their DAG's Param objects.
            param = copy(self.declared.get(name, Param()))
            param.value = param.resolve(value)
            value = param
        self.declared[name] = value

    def __delitem__(self, name: str) -> None:
        del self.declared[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.declared)

    def __len__(self) -> int:
        return len(self.declared)

    def __repr__(self) -> str:
        return repr(dict(self))

    def get_param(self, name: str) -> Param:
        return self.declared[name]

    def dump(self) -> dict[str, Any]:
        return deepcopy(dict(self))


class DagParam(Deferred):
    """An argument of a ``@dag`` function: what the run's config says, or else its default."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return f"{{{{ params[{self.name!r}] }}}}"

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return context["params"][self.name]
