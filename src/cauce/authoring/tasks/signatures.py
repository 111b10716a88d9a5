"""What a user's function takes."""

import inspect
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple


class Parameters(NamedTuple):
    signature: inspect.Signature
    names: tuple[str, ...]
    """In order, without ``*args`` and ``**kwargs``."""
    positional: tuple[str, ...]
    required: frozenset[str]
    takes_any: bool


def parameters(function: Callable[..., Any]) -> Parameters:
    # Other callables may be unhashable, or equal without being alike.
    return _remembered(function) if isinstance(function, FunctionType) else _read(function)


def _read(function: Callable[..., Any]) -> Parameters:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions do not say.
        signature = inspect.signature(lambda *args: None)
    every = signature.parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return Parameters(
        signature,
        names=tuple(each.name for each in named),
        positional=tuple(each.name for each in named if each.kind is not each.KEYWORD_ONLY),
        required=frozenset(each.name for each in named if each.default is each.empty),
        takes_any=any(each.kind is each.VAR_KEYWORD for each in every),
    )


_remembered = cache(_read)
