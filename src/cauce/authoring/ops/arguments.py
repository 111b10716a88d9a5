"""Checks on the arguments that definitions have in common."""

import json
import re
from collections.abc import Callable, Mapping
from inspect import getdoc, unwrap
from typing import Any

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.model.errors import is_users, users_place
from cauce.model.problems import Place

_NAME = re.compile(r"[A-Za-z0-9_]+")

_NEEDS = {
    "event_loop": "running on a given event loop",
    "instance_ref": "references to instances",
    "is_virtual": "virtual assets",
    "loader": "type loaders",
    "logger_defs": "custom loggers",
    "default_logger_defs": "custom loggers",
    "loggers": "custom loggers",
    "stale_assets_only": "selecting stale assets in a run request",
}


def refuse_others(what: str, others: Mapping[str, object]) -> None:
    """Refuse arguments that we cannot honour. One that Dagster knows may be given empty."""
    for name, value in others.items():
        if name not in _NEEDS:
            raise DagsterInvalidDefinitionError(
                f"{what} takes no argument {name!r} in Cauce. Check its spelling, or remove it."
            )
        if value:
            raise DagsterInvalidDefinitionError(
                f"{what} was given {name!r}, but Cauce does not support {_NEEDS[name]}. Remove the argument."
            )


def checked_name(name: str, of: str) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise DagsterInvalidDefinitionError(
            f"{name!r} cannot be the name of {of}. Use only letters, digits and underscores."
        )
    return name


def as_tags(tags: Mapping[str, Any] | None) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in (tags or {}).items()
    }


def number_in_tag(tags: Mapping[str, str], key: str, place: Place | None) -> int | None:
    try:
        return int(tags[key]) if key in tags else None
    except ValueError:
        message = f"The tag {key!r} must be a whole number, not {tags[key]!r}."
        raise DagsterInvalidDefinitionError(message, place) from None


def place_of(function: Callable[..., Any]) -> Place | None:
    """Return where the user wrote a function or, if a library did, where they are using it."""
    code = getattr(unwrap(function), "__code__", None)
    if code is not None and is_users(code.co_filename):
        return Place(code.co_filename, code.co_firstlineno)
    return users_place()


def described(description: str | None, function: Callable[..., Any]) -> str | None:
    return description or (getdoc(function) if function.__doc__ else None)
