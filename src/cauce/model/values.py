"""Values between tasks, as everything but the tasks themselves sees them."""

from typing import Literal

from cauce.model.data import Data


class NeverKept(Exception):
    """An asset, or a partition of it, has no stored value."""


class ValueQuery(Data, frozen=True):
    """Which values to fetch. None matches anything. Answers come by node, then index, then as stored."""

    nodes: tuple[str, ...] | None = None
    name: str | None = None
    index: int | None = None
    part: str | None = None
    nth: int | None = None
    """Of one ended, mapped node's copies that produced ``name``, only the one at this position."""
    workflow: str | None = None
    """Look in that workflow's run of the same name instead."""
    earlier_runs: bool = False
    """Also look in runs with an earlier logical date, newest first."""
    run: str | None = None
    """Look in the run of this name instead."""


class Table(Data, frozen=True):
    """The first rows and columns of a DataFrame, as text. A missing value is None."""

    shape: tuple[int, int]
    columns: list[str]
    types: list[str]
    rows: list[list[str | None]]
    index: list[str] | None = None
    """The rows' labels, unless they are just counted."""


class Preview(Data, frozen=True):
    """What people see of a value that is not shown as JSON."""

    size: int
    """In bytes, as stored."""
    text: str | None = None
    table: Table | None = None


class StoredValue(Data, frozen=True, array_like=True):
    """A reference that only a task resolves: the scheduler never unpickles."""

    node: str
    index: int
    name: str
    part: str
    """The key of one part of a dynamic output. Empty for a whole value."""
    format: Literal["pickle", "items", "live", "kept"]
    data: bytes | None
    """A small value itself. For ``kept``, where in the home its asset's latest value is."""
    file: str | None
    """A large value's path, relative to the home."""
    shown: str | None = None
    """JSON for people, with secrets masked, if the value is small and JSON can hold it."""
    type: str = ""
    preview: Preview | None = None
