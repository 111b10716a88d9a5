"""How user code reaches the world: the services of whichever process it runs in."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, runtime_checkable

from cauce.model.asset_records import AssetRecord, RecordQuery
from cauce.model.errors import users_place
from cauce.model.events import Event
from cauce.model.partitions import PartitionChange
from cauce.model.problems import Place
from cauce.model.runs import FoundRun, NewRun, Outline, RunQuery, TaskRecord
from cauce.model.starters import AssetEvent
from cauce.model.values import ValueQuery


class Runtime(Protocol):
    """What a file may ask for at any time, also while it is being imported."""

    def variable(self, key: str) -> str | None:
        """Return a stored variable."""

    def set_variable(self, key: str, value: str | None) -> None:
        """Store a variable, or delete it."""

    def connection(self, id: str) -> str | None:
        """Return a stored connection, as the JSON that ``AIRFLOW_CONN_*`` takes."""

    def runs(self, query: RunQuery) -> Sequence[FoundRun] | None:
        """Find runs, or return None if there is no such workflow."""

    def outline(self, workflow: str) -> Outline | None:
        """Describe another workflow, if there is one of that id."""

    def partitions(self, name: str) -> Sequence[str]:
        """Return the keys of dynamic partitions, in the order of their adding."""

    def change_partitions(self, change: PartitionChange) -> None: ...

    def add_secret(self, text: str) -> None:
        """Mask this text wherever it would be shown. Call it before the text is used."""

    def read_source(self, path: str) -> bytes:
        """Read a file that belongs to the workflow's code, such as a template, as its version has it."""

    def warn(self, message: str, place: Place | None = None) -> None:
        """Tell the user of something doubtful at a place, or else at their current line."""


@runtime_checkable
class Past(Protocol):
    """What a runtime with a home knows of earlier runs."""

    def runs(self, query: RunQuery) -> Sequence[FoundRun] | None: ...

    def asset_records(self, query: RecordQuery) -> Sequence[AssetRecord]: ...

    def recorded_assets(self) -> Sequence[str]:
        """Return the keys of the assets to which something has happened."""

    def partitions_underway(self, asset: str) -> Sequence[str]:
        """Return those that a queued or running run has yet to make."""

    def report_assets(self, events: Sequence[Event]) -> None:
        """Put on record what happened to assets outside any run."""


class Value(Protocol):
    """A stored value, not yet loaded."""

    @property
    def node(self) -> str: ...

    @property
    def index(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def part(self) -> str: ...

    def load(self) -> Any: ...

    def item(self, position: int) -> Any:
        """Load one item of a sequence, or one (key, value) pair of a mapping."""


class RunRuntime(Runtime, Protocol):
    """What code may ask for in a run."""

    def pull(self, query: ValueQuery) -> Sequence[Value]:
        """Find values.

        Asking for one of the node's declared sources by node and name costs no round trip, when a copy of a
        mapped node also gives its own ``index`` (for a source in its scope) or ``part`` (for a dynamic one).
        """

    def tasks(self) -> Sequence[TaskRecord]:
        """Return the run's tasks as they stand."""

    def asset_events(self, names: tuple[str, ...], last: int | None = None) -> Sequence[AssetEvent]:
        """Return the updates that these names find, oldest first: all of them, or the last few."""

    def memo(self, subject: str, changes: dict[str, str | None], *, of_run: bool) -> dict[str, str]:
        """Set or delete entries that outlast the attempt, and unless ``of_run`` the run. Return them all."""


class TaskRuntime(RunRuntime, Protocol):
    """What code may ask for in an attempt. What it puts and emits is recorded even if it then fails."""

    def put(self, name: str, value: Any, *, part: str = "", itemwise: bool = False) -> None:
        """Store a value exactly, or raise. Say ``itemwise`` if it will be mapped over."""

    def keep(self, name: str, value: Any, asset: str, partition: str | None) -> None:
        """As ``put``, and make it an asset's latest value. If this raises, the one before still stands."""

    def kept(self, asset: str, partition: str | None) -> Any:
        """Load an asset's latest value, or raise ``NeverKept``."""

    def storage(self) -> str | None:
        """Return a folder for what users' code stores by itself, if the run has a home."""

    def emit(self, event: Event) -> None: ...

    def start_run(self, run: NewRun) -> FoundRun | None:
        """Queue a run for the server. Return None if its name is taken, or raise ``Refusal``."""

    def flush(self) -> None:
        """Record what was put and emitted so far. Otherwise it is recorded with the outcome."""


class Standalone:
    """The runtime of plain ``python file.py``. Variables last as long as the process."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        self.secrets: set[str] = set()
        self._partitions: dict[str, list[str]] = {}

    def variable(self, key: str) -> str | None:
        return self.variables.get(key)

    def set_variable(self, key: str, value: str | None) -> None:
        if value is None:
            self.variables.pop(key, None)
        else:
            self.variables[key] = value

    def connection(self, id: str) -> str | None:
        return None

    def runs(self, query: RunQuery) -> Sequence[FoundRun] | None:
        return None

    def outline(self, workflow: str) -> Outline | None:
        return None

    def partitions(self, name: str) -> Sequence[str]:
        return list(self._partitions.get(name, ()))

    def change_partitions(self, change: PartitionChange) -> None:
        self._partitions[change.name] = change.applied_to(self.partitions(change.name))

    def add_secret(self, text: str) -> None:
        self.secrets.add(text)

    def read_source(self, path: str) -> bytes:
        with open(path, "rb") as file:  # noqa: PTH123 - pathlib slows every start
            return file.read()

    def warn(self, message: str, place: Place | None = None) -> None:
        place = place or users_place()
        warnings.warn_explicit(message, UserWarning, place.file if place else "", (place and place.line) or 0)


standalone = Standalone()

# Not a context variable: threads that a task starts must find the same runtime.
_stack: list[Runtime] = [standalone]


def current() -> Runtime:
    return _stack[-1]


@contextmanager
def using(runtime: Runtime) -> Iterator[None]:
    _stack.append(runtime)
    try:
        yield
    finally:
        _stack.remove(runtime)
