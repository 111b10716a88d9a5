"""Named settings, from the environment or from the store."""

import json
import os
from typing import Any

from cauce.authoring.tasks.services.backends import from_backend
from cauce.authoring.tasks.services.environment import VARIABLE_PREFIX, variable_secrets
from cauce.authoring.tasks.services.orm import Table
from cauce.model.problems import Refusal
from cauce.model.runtime import current
from cauce.model.secrets import secrets_in

_ABSENT: Any = object()


class VariableNotFound(KeyError):
    def __init__(self, key: str) -> None:
        super().__init__(key)

    def __str__(self) -> str:
        key = self.args[0]
        return f"Variable {key!r} does not exist. Set {_in_environment(key)} or give a default."


class Variable(metaclass=Table):
    """A secrets backend comes first, then the environment's ``AIRFLOW_VAR_<KEY>``, then the store."""

    @classmethod
    def get(
        cls, key: str, default_var: Any = _ABSENT, deserialize_json: bool = False, *, default: Any = _ABSENT
    ) -> Any:
        """Return the value. Airflow 2 calls the fallback ``default_var``, and Airflow 3 ``default``."""
        text = from_backend("get_variable", key)
        if text is None:
            text = os.environ.get(_in_environment(key))
        if text is None:
            text = current().variable(key)
        if text is None:
            fallback = default if default_var is _ABSENT else default_var
            if fallback is _ABSENT:
                raise VariableNotFound(key)
            for secret in filter(None, secrets_in(fallback, key)):
                current().add_secret(secret)
            return fallback
        _mask(key, text)
        if not deserialize_json:
            return text
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            problem = f"Variable {key!r} is not valid JSON. Correct it, or drop deserialize_json. {error.msg}"
            raise json.JSONDecodeError(problem, text, error.pos) from None

    @classmethod
    def set(cls, key: str, value: Any, description: str | None = None, serialize_json: bool = False) -> None:
        """Store a value as text. The description is not kept."""
        text = json.dumps(value, indent=2) if serialize_json else str(value)
        _mask(key, text)
        if (name := _in_environment(key)) in os.environ:
            current().warn(f"Variable {key!r} is stored, but {name} hides it. Unset that to read this value.")
        current().set_variable(key, text)

    @classmethod
    def setdefault(
        cls, key: str, default: Any, description: str | None = None, deserialize_json: bool = False
    ) -> Any:
        """Return the value, after storing ``default`` if there is none."""
        found = cls.get(key, None, deserialize_json)
        if found is not None:
            return found
        if default is None:
            raise Refusal(
                f"Variable {key!r} does not exist, and None cannot be stored. Give another default."
            )
        cls.set(key, default, description, deserialize_json)
        return default

    @classmethod
    def update(cls, key: str, value: Any, serialize_json: bool = False) -> None:
        """Change a variable that is already stored."""
        if current().variable(key) is None:
            cls.get(key)
            raise Refusal(
                f"Variable {key!r} comes from {_in_environment(key)}. Change it in the environment."
            )
        cls.set(key, value, serialize_json=serialize_json)

    @classmethod
    def delete(cls, key: str) -> int:
        """Delete a stored variable, and return how many there were."""
        existed = current().variable(key) is not None
        current().set_variable(key, None)
        return int(existed)


def _in_environment(key: str) -> str:
    return VARIABLE_PREFIX + key.upper()


def _mask(key: str, text: str) -> None:
    for secret in variable_secrets(key, text):
        current().add_secret(secret)


def mask_secret(secret: Any, name: str | None = None) -> None:
    """Mask text from here on. Of a dict, or given a name, mask only what has a sensitive name."""
    for text in secrets_in(secret, name or ("" if isinstance(secret, dict) else "secret")):
        current().add_secret(text)
