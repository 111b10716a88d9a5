"""The ids in one DAG, where tasks and groups share a namespace."""

import re

from cauce.authoring.tasks.exceptions import BadDefinition, DuplicateTaskIdFound
from cauce.model.problems import Place

_VALID = re.compile(r"[\w.-]{1,250}")


def check_id(what: str, name: object) -> None:
    if not (isinstance(name, str) and _VALID.fullmatch(name)):
        raise BadDefinition(
            f"{name!r} cannot be the id of a {what}. "
            "Use up to 250 letters, digits, dashes, dots and underscores."
        )


def _split(name: str) -> tuple[str, int]:
    stem, _, suffix = name.rpartition("__")
    return (stem, int(suffix)) if stem and suffix.isdecimal() else (name, 0)


class Names:
    def __init__(self) -> None:
        self._places: dict[str, Place | None] = {}
        # Kept as ids arrive, so that the ten-thousandth call of a function does not search the others.
        self._last_suffix: dict[str, int] = {}

    def claim(self, name: str, place: Place | None) -> None:
        if name in self._places:
            first = self._places[name]
            raise DuplicateTaskIdFound(
                f"The id {name!r} is used twice in this DAG{f', first at {first}' if first else ''}. "
                "Give each task and group an id of its own.",
                place,
            )
        self._places[name] = place
        stem, suffix = _split(name)
        if suffix > self._last_suffix.get(stem, 0):
            self._last_suffix[stem] = suffix

    def unused(self, prefix: str, name: str) -> str:
        """Return ``name``, or if that is taken after ``prefix``, the next of ``name__1``, ``name__2``..."""
        if prefix + name not in self._places:
            return name
        stem, _ = _split(name)
        return f"{stem}__{self._last_suffix.get(prefix + stem, 0) + 1}"
