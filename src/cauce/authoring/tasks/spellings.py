"""Other names for arguments and rules. The drop-in paths fill these tables."""

from collections.abc import Container, Mapping
from typing import Any

from cauce.authoring.tasks.exceptions import BadDefinition

# Each leads to the name in use, or to None if the argument no longer has anything to do.
dag_arguments: dict[str, str | None] = {}
task_arguments: dict[str, str | None] = {}
rules: dict[str, str] = {}


def respell(arguments: dict[str, Any], table: Mapping[str, str | None], keep: Container[str] = ()) -> None:
    """Rename arguments in place, except those in ``keep``."""
    for old in [name for name in arguments if name in table and name not in keep]:
        value, new = arguments.pop(old), table[old]
        if new is None:
            continue
        if arguments.get(new) is None:
            arguments[new] = value
        elif value is not None:
            raise BadDefinition(f"{old!r} is another name for {new!r}, which is given too. Keep one of them.")
