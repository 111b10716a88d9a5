"""The text of a task's function, cut from its file without importing it."""

import inspect
import textwrap
from importlib.util import decode_source
from tokenize import TokenError


def of_function(file: bytes, line: int) -> str | None:
    """Return the function that begins at a line, with its decorators."""
    try:
        lines = [f"{one}\n" for one in decode_source(file).split("\n")[line - 1 :]]
        return textwrap.dedent("".join(inspect.getblock(lines))) or None
    except (SyntaxError, ValueError, TokenError):
        return None
