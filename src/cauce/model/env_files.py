"""Reads the ``.env`` files in which Airflow keeps variables and connections."""

import re
from collections.abc import Callable
from typing import Any

from cauce.model.problems import Place, Refusal

LineReader = Callable[[str, Place], tuple[str, Any]]


def is_env(file: str) -> bool:
    return file.lower().endswith(".env")


def key_and_value(line: str, place: Place) -> tuple[str, str]:
    """As in Airflow, a value is all that follows the first ``=``, quotes and ``#`` included."""
    key, equals, value = line.partition("=")
    if not (equals and (key := key.strip())):
        raise Refusal("Write each line as KEY=VALUE.", place)
    return key, value


def entries_in(text: str, file: str, read_line: LineReader = key_and_value) -> dict[str, Any]:
    """``read_line`` gets those that are neither empty nor a comment, without a shell's ``export``."""
    entries = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            key, value = read_line(re.sub(r"^\s*export\s+(?!=)", "", line), place := Place(file, number))
            if key in entries:
                # It is not quoted: in a URI without a name, it would hold the password.
                raise Refusal("This line's name is here more than once. Keep one of them.", place)
            entries[key] = value
    return entries
