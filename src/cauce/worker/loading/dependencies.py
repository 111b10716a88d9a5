"""Notes what an import looks at, so that a change to any of it can load the file again.

An audit hook cannot be removed, so only a load that asks for it is observed, and never a run's.
"""

import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from msgspec import DecodeError, json

from cauce.model.errors import is_users
from cauce.model.messages import (
    Answer,
    GetConnection,
    GetVariable,
    Look,
    Question,
    Reads,
    SetVariable,
    Sight,
)
from cauce.worker.channel import Channel
from cauce.worker.link import WorkerLink
from cauce.worker.loading.stamps import NOTHING, signature, stamp

_SYSTEM = ("/proc/", "/sys/", "/dev/null", "/dev/urandom", "/dev/fd/", "/usr/share/", "/usr/lib/")
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_OUTSIDE = {
    *("socket.connect", "socket.sendto", "socket.getaddrinfo", "sqlite3.connect"),
    *("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.forkpty"),
}
_CHANGING = {"os.rename": 2, "os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.truncate": 1}
"""With how many of their arguments are paths."""
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", *_OUTSIDE, *_CHANGING})
# These connect from C, where no audit hook sees it.
_DRIVERS = frozenset(
    {"psycopg", "psycopg2", "MySQLdb", "mysql.connector", "pyodbc", "pymssql", "oracledb", "duckdb"}
)
_UNSTEADY = "changed while it was read"


class _Notes:
    """What has been seen so far. Each note is a kind, a name and a stamp."""

    def __init__(self) -> None:
        self.stamps: dict[tuple[Any, str], str] = {}

    def reads(self) -> Reads:
        named = {kind: set[str]() for kind in ("variable", "overwritten", "connection", "outside", "written")}
        for kind, name in self.stamps:
            named.get(kind, set()).add(name)
        written = named["written"]
        altered, inside = {str(Path(path).parent) for path in written}, tuple(f"{path}/" for path in written)
        sights = []
        for (look, path), seen in self.stamps.items():
            if look in named:
                continue
            # A default that it writes only if there is none is the user's to edit.
            if look == "content" and path in written and not self._made_if_missing(path):
                continue
            own_doing = path in written or path.startswith(inside) or (look == "listing" and path in altered)
            sights.append(Sight(look, path, stamp(look, path) if own_doing else seen))
        variables = tuple(sorted(named["variable"] - named["overwritten"]))
        return Reads(tuple(sights), variables, tuple(sorted(named["connection"])), bool(named["outside"]))

    def _made_if_missing(self, path: str) -> bool:
        return NOTHING in (self.stamps.get(("presence", path)), self.stamps.get(("content", path)))


def recover(journal: Path) -> Reads:
    """Return what an import that has hung or crashed got as far as reading."""
    notes = _Notes()
    with suppress(OSError, DecodeError):
        for line in journal.read_bytes().splitlines():
            kind, name, seen = json.decode(line)
            notes.stamps[kind, name] = seen
    return notes.reads()


class Observer(WorkerLink):
    """Stands in for an import's link to the worker, so that it also hears what the import asks."""

    def __init__(self, channel: Channel[Any], journal: str, workdir: str) -> None:
        super().__init__(channel)
        self._journal = journal
        self._workdir, self._real_workdir = workdir, os.path.realpath(workdir)
        self._notes = _Notes()
        self._signatures: dict[str, object] = {}
        self._answered: dict[str, str | None] = {}
        self._thread = threading.local()
        self._active = False

    @contextmanager
    def observing(self) -> Iterator[None]:
        sys.addaudithook(self._audit)
        sys.meta_path.insert(0, self)
        # Audit hooks do not see these, which `exists` and `resolve` go through.
        originals = os.stat, os.lstat
        os.stat, os.lstat = self._probing(os.stat), self._probing(os.lstat)
        for name in _DRIVERS & sys.modules.keys():
            self._watch_driver(sys.modules[name])
        self._active = True
        try:
            yield
        finally:
            self._active = False
            os.stat, os.lstat = originals

    def reads(self) -> Reads:
        # It may have been read half-written, and be as it was by now.
        for path, before in list(self._signatures.items()):
            if before is not None and signature(path) != before:
                self._notes.stamps["content", path] = _UNSTEADY
        return self._notes.reads()

    def ask(self, question: Question) -> Answer:
        with self._unobserved():
            match question:
                case GetVariable(key):
                    self._note("variable", key)
                    answer = super().ask(question)
                    self._answered[key] = answer.text
                    return answer
                case SetVariable(key, value):
                    # A file that counts its imports in a variable would load for ever.
                    if self._answered.get(key, "") not in (None, value):
                        self._note("overwritten", key)
                case GetConnection(id):
                    self._note("connection", id)
                case _:
                    self._note("outside", "")
            return super().ask(question)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Note where a module would be found if it were the user's, since one may appear there."""
        if name in _DRIVERS:
            return self._driver_spec(name, path)
        if name not in sys.stdlib_module_names:
            self._observe(self._on_import, name.rpartition(".")[2], path or sys.path)
        return None

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            self._observe(self._on_event, event, arguments)

    def _observe(self, handle: Callable[..., None], *arguments: Any) -> None:
        if self._active and not getattr(self._thread, "busy", False):
            # Whatever is wrong with an argument, the call itself is the one to say so.
            with self._unobserved(), suppress(OSError, TypeError, ValueError):
                handle(*arguments)

    @contextmanager
    def _unobserved(self) -> Iterator[None]:
        self._thread.busy = True
        try:
            yield
        finally:
            self._thread.busy = False

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, flags = _absolute(arguments[0]), arguments[2]
            if flags & _WRITING:
                self._wrote(path)
            else:
                self._saw("content", source_from_cache(path) if "/__pycache__/" in path else path)
                if flags & os.O_RDWR:
                    self._wrote(path)
        elif event in _CHANGING:
            for path in map(_absolute, arguments[: _CHANGING[event]]):
                if event != "os.mkdir" or signature(path) is None:
                    self._wrote(path)
        elif event in _OUTSIDE:
            if arguments[:1] != (":memory:",) and not _is_librarys():
                self._note("outside", "")
        else:
            self._saw("listing", _absolute(arguments[0] or "."))

    def _on_import(self, name: str, folders: Sequence[str]) -> None:
        for stem in (_absolute(f"{folder or '.'}/{name}") for folder in folders):
            for candidate in (f"{stem}.py", stem, *([f"{stem}/__init__.py"] if signature(stem) else [])):
                self._saw("presence", candidate)

    def _on_probe(self, target: Any, probe: Callable[..., os.stat_result]) -> None:
        path = _absolute(target)
        self._saw("presence", path)
        if stat.S_ISLNK(probe(path).st_mode):
            self._saw("link", path)

    def _probing(self, probe: Callable[..., os.stat_result]) -> Any:
        @wraps(probe)
        def probing(path: Any, **options: Any) -> os.stat_result:
            if options.get("dir_fd") is None:
                self._observe(self._on_probe, path, probe)
            return probe(path, **options)

        for supporters in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if probe in supporters:
                supporters.add(probing)
        return probing

    def _driver_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None or is_users(spec.origin or ""):
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            self._watch_driver(module)

        spec.loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec

    def _watch_driver(self, module: ModuleType) -> None:
        if (connect := vars(module).get("connect")) is None:
            return

        @wraps(connect)
        def connecting(*arguments: Any, **options: Any) -> Any:
            self._observe(self._note, "outside", "")
            return connect(*arguments, **options)

        vars(module)["connect"] = connecting

    def _saw(self, look: Look, path: str) -> None:
        if (look, path) in self._notes.stamps or not _is_users_path(path) or _is_librarys(look):
            return
        if look == "content":
            self._signatures[path] = signature(path)
        self._note(look, path, stamp(look, path))
        # A relative path is resolved from where the link led at the time.
        if self._real_workdir != self._workdir and f"{path}/".startswith(f"{self._real_workdir}/"):
            self._note("link", self._workdir, self._real_workdir)

    def _wrote(self, path: str) -> None:
        if _is_users_path(path):
            self._note("written", path)

    def _note(self, kind: str, name: str, seen: str = NOTHING) -> None:
        if (kind, name) not in self._notes.stamps:
            line = json.encode((kind, name, seen)) + b"\n"
            self._notes.stamps[kind, name] = seen
            with suppress(OSError), open(self._journal, "ab", buffering=0) as journal:  # noqa: PTH123
                journal.write(line)


def _absolute(path: Any) -> str:
    text = os.fsdecode(path)
    # After a link, `..` is not the folder that the text suggests.
    if ".." in text.split("/"):
        return str(Path(text).absolute())
    return os.path.abspath(text)  # noqa: PTH100 - pathlib is slow, and a library's import probes a lot


def _is_users_path(path: str) -> bool:
    return is_users(f"{path}/") and not path.startswith(_SYSTEM)


def _is_librarys(look: Look | None = None) -> bool:
    """Say whether this is a library setting itself up, or Python looking for modules and packages."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_users(frame.f_code.co_filename):
        module = str(frame.f_globals.get("__name__"))
        if frame.f_code.co_name == "<module>" and module != "__main__":
            return True
        if look == "listing" and module.startswith(("importlib", "_frozen_importlib")):
            return True
        frame = frame.f_back
    return False
