"""Where a task's function begins, and its text, cut from its file without importing it."""

import inspect
import textwrap
from functools import partial
from importlib.util import decode_source
from tokenize import TokenError
from typing import Any

from cauce.model.errors import is_users
from cauce.model.problems import Place


def function_place(function: Any) -> Place | None:
    """Return None unless it is a function or a method that the user wrote."""
    function = function.func if isinstance(function, partial) else function
    code = getattr(inspect.unwrap(function), "__code__", None) if inspect.isroutine(function) else None
    return Place(code.co_filename, code.co_firstlineno) if code and is_users(code.co_filename) else None


def of_function(file: bytes, line: int) -> str | None:
    """Return the function that begins at a line, with its decorators."""
    try:
        lines = [f"{one}\n" for one in decode_source(file).split("\n")[line - 1 :]]
        return textwrap.dedent("".join(inspect.getblock(lines))) or None
    except (SyntaxError, ValueError, TokenError):
        return None
