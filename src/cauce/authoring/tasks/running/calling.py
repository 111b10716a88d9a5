"""Calling a user's function with the parts of the context that it names."""

from collections.abc import Callable, Mapping, Sequence
from types import CoroutineType
from typing import Any

from cauce.authoring.tasks.running.context import DATELESS, KEYS
from cauce.authoring.tasks.signatures import parameters


def determine_kwargs(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """Pick what the function takes and ``args`` does not fill. Only those entries are read."""
    wanted = parameters(function)
    filled = wanted.positional[: len(args)]
    names = kwargs if wanted.takes_any else wanted.names
    return {name: kwargs[name] for name in names if name not in filled and name in kwargs}


def call(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    context: Mapping[str, Any] | None,
) -> Any:
    chosen = determine_kwargs(function, args, context or {}) | determine_kwargs(function, args, kwargs)
    result = function(*args, **chosen)
    if isinstance(result, CoroutineType):
        import asyncio

        return asyncio.run(result)
    return result


def reads_dates(function: Callable[..., Any]) -> bool:
    """A guess, which affects only speed."""
    wanted = parameters(function)
    code = getattr(function, "__code__", None)
    return (
        wanted.takes_any
        or any(name in KEYS and name not in DATELESS for name in wanted.names)
        or (code is not None and "get_current_context" in code.co_names)
    )
