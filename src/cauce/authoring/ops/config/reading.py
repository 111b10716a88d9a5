"""One pass over a config, which gathers all of its faults."""

from collections.abc import Iterable
from typing import Any

from cauce.authoring.ops.errors import DagsterInvalidConfigError
from cauce.model.problems import Problem
from cauce.model.runtime import current
from cauce.model.secrets import is_sensitive

Key = tuple[str | int, ...]

ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "ABSENT"})()
"""No value at all, where None is a value."""

_KINDS = {
    bool: "a boolean",
    int: "an integer",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}
_STRUCTURE = ("config", "inputs")


def spelt(key: Key) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return path.removeprefix(".") or "The config"


def holds_secret(key: Key) -> bool:
    """Go by the names of fields. An op called ``refresh_token`` does not make all its config secret."""
    start = next((n for n, part in enumerate(key) if part in _STRUCTURE), 0)
    return any(is_sensitive(str(part)) for part in key[start:])


def keep_secret(value: object) -> None:
    if isinstance(value, str) and value:
        current().add_secret(value)


class Reading:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.missing: dict[Key, Any] = {}
        """An example for each required entry that is absent."""

    @property
    def faults(self) -> int:
        return len(self.problems) + len(self.missing)

    def fault(self, key: Key, complaint: str) -> None:
        self.problems.append(Problem(f"{spelt(key)} {complaint}", key=key))

    def mistyped(self, key: Key, wanted: str, value: object, advice: str = "") -> None:
        found = _KINDS.get(type(value), f"a {type(value).__name__}")
        if value is None:
            found = "empty"
        elif not (isinstance(value, list | dict) or holds_secret(key)):
            found += f" ({str(value)[:80]!r})" if isinstance(value, str) else f" ({value})"
        self.fault(key, f"must be {wanted}, but is {found}.{advice}")

    def conclude(self) -> None:
        if self.missing:
            message = (
                f"Required config is missing. Add this to the run's config:\n{_as_yaml(self.missing.items())}"
            )
            self.problems.append(Problem(message, key=next(iter(self.missing))))
        if self.problems:
            raise DagsterInvalidConfigError(self.problems)


def _as_yaml(entries: Iterable[tuple[Key, Any]]) -> str:
    from textwrap import indent

    import yaml

    tree: dict[Any, Any] = {}
    for key, example in entries:
        branch = tree
        *parents, last = key or ("config",)
        for part in parents:
            branch = branch.setdefault(part, {})
        branch[last] = example
    lists = {key[:n] for key, _ in entries for n, part in enumerate(key) if isinstance(part, int)}

    def with_lists(branch: Any, key: Key) -> Any:
        if not isinstance(branch, dict):
            return branch
        inner = {name: with_lists(value, (*key, name)) for name, value in branch.items()}
        return list(inner.values()) if key in lists else inner

    return indent(yaml.safe_dump(with_lists(tree, ()), sort_keys=False, allow_unicode=True).rstrip(), "  ")
