"""What one attempt has been seen to do."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from cauce.model.lineage import Footprint, Session, Touch

MAX_TOUCHES = 2_000
MAX_SESSIONS = 200
MAX_VALUES = 20_000
MAX_BYTES = 8 << 20
_MAX_GAPS = 20

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Item = TypeVar("_Item")
_decoders: dict[type, msgpack.Decoder[Any]] = {kind: msgpack.Decoder(kind) for kind in (Touch, Session, dict)}


class Page(Protocol):
    """An observer's own state for one attempt, for what can only be judged at the end."""

    def finish(self, notebook: "Notebook") -> None:
        """Hand over its touches and sessions. Nothing is being observed by then."""


_Page = TypeVar("_Page", bound=Page)


class Notebook:
    def __init__(self, home: str = "", roots: tuple[str, ...] = ()) -> None:
        self.home = home
        self.roots = roots
        """The folders of the workflow's code."""
        self.began = time.time()
        self.succeeded = False
        """An operator's code ran to its end."""
        self.lock = threading.RLock()
        """Also for pages. Reentrant, since a signal handler may run user code at any point."""
        self.job_facets: dict[str, Any] = {}
        self.run_facets: dict[str, Any] = {}
        self._touches: dict[tuple[str, str, bool, str], Touch] = {}
        self._sessions: list[Session] = []
        self._values: dict[tuple[str, int], None] = {}
        self._pages: dict[Any, Any] = {}
        self._gaps: dict[str, None] = {}
        self._room = MAX_BYTES

    def page(self, kind: Callable[[], _Page]) -> _Page:
        """Return this attempt's one page of a class."""
        page: _Page = self._pages.get(kind) or self._pages.setdefault(kind, kind())
        return page

    def touch(self, touch: Touch) -> None:
        """Of a dataset that is touched again in the same way, the newest details count."""
        key = (touch.namespace, touch.name, touch.writes, touch.origin)
        with self.lock:
            if known := self._touches.get(key):
                self._touches[key] = replace(
                    known,
                    columns=touch.columns or known.columns,
                    rows=known.rows if touch.rows is None else touch.rows,
                    facets=known.facets | touch.facets,
                )
            elif self.has_room(self._touches, MAX_TOUCHES, "datasets"):
                self._touches[key] = touch

    def session(self, session: Session) -> None:
        with self.lock:
            if self.has_room(self._sessions, MAX_SESSIONS, "database sessions"):
                self._sessions.append(session)

    def value(self, node: str, index: int) -> None:
        with self.lock:
            if (node, index) not in self._values and self.has_room(self._values, MAX_VALUES, "values"):
                self._values[node, index] = None

    def gap(self, text: str) -> None:
        """Say that something is missing from the footprint, and why."""
        if len(self._gaps) < _MAX_GAPS:
            self._gaps[text.encode(errors="backslashreplace").decode()] = None

    def has_room(self, kept: Any, limit: int, what: str) -> bool:
        if len(kept) >= limit:
            self.gap(f"Only the first {limit} {what} were noted.")
        return len(kept) < limit

    def footprint(self) -> Footprint | None:
        """Call once, after the attempt."""
        for page in list(self._pages.values()):
            try:
                page.finish(self)
            except Exception as error:
                self.gap(_fault(type(page).__name__, error))
        with self.lock:
            if not (self._touches or self._sessions or self.job_facets or self.run_facets or self._gaps):
                return Footprint(values_from=tuple(self._values)) if self._values else None
            touches, sessions = self._sendable(self._touches.values()), self._sendable(self._sessions)
            job, run = self._facets(self.job_facets), self._facets(self.run_facets)
            return Footprint(touches, sessions, tuple(self._values), job, run, tuple(self._gaps))

    def _facets(self, facets: dict[str, Any]) -> dict[str, Any]:
        kept = self._sendable({name: facet} for name, facet in facets.items())
        return {name: facet for one in kept for name, facet in one.items()}

    def _sendable(self, items: Iterable[_Item]) -> tuple[_Item, ...]:
        """The footprint travels with the outcome, which a part that cannot be sent would take with it."""
        kept = []
        for item in items:
            try:
                encoded = msgpack.encode(item)
                if len(encoded) > self._room:
                    self.gap(f"Only {MAX_BYTES >> 20} MB of lineage was kept.")
                    continue
                kept.append(_decoders[type(item)].decode(encoded))
                self._room -= len(encoded)
            except Exception as error:
                self.gap(_fault(f"Sending a {type(item).__name__}", error))
        return tuple(kept)


# Not a context variable: threads that a task starts write in the same notebook.
_open: Notebook | None = None


def current() -> Notebook | None:
    """Return None outside an attempt, such as during a file's import, and when lineage is off."""
    return _open


@contextmanager
def noting(notebook: Notebook | None) -> Iterator[None]:
    global _open
    outer, _open = _open, notebook
    try:
        yield
    finally:
        _open = outer


def harmless(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result | None]:
    """For our own part of a patched call: an error in it is a gap in the lineage, and never the task's."""

    @wraps(function)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if _open is not None:
                _open.gap(_fault(function.__qualname__, error))
            return None

    return guarded


def _fault(what: str, error: Exception) -> str:
    # Without its message, which may quote the task's data.
    return f"{what} failed with {type(error).__name__}."


def _forget() -> None:
    """A process that a task forks reports to nobody, and may have inherited the lock held."""
    global _open
    _open = None


os.register_at_fork(after_in_child=_forget)
