"""The files that an attempt has touched, and which of them turn out to be its inputs and outputs."""

import os
import time
from typing import IO, Any
from weakref import ref

from msgspec import Struct

from cauce.lineage.naming import FILE, Name
from cauce.lineage.observing import notebook
from cauce.lineage.observing.files import scratch
from cauce.model.lineage import Column, Touch

# Far more than are sent, since most of a great many are scratch files, which only the end shows.
_MOST = 50_000
_COARSEST_TIME = 2.0


class Entry(Struct):
    columns: tuple[Column, ...] = ()
    rows: int | None = None
    is_new: bool = False
    """It was read, but only came to be during this attempt, as a subprocess's output does."""
    found_as: tuple[int, int] | None = None
    """It was only opened for writing, with this size and time, and need not have been written."""
    opened: tuple[ref[IO[Any]], ...] = ()


class Ledger:
    def __init__(self) -> None:
        noted = notebook.current()
        assert noted is not None
        self.notebook = noted
        self.read: dict[Name, Entry] = {}
        self.written: dict[Name, Entry] = {}
        self._replaced: set[Name] = set()
        """Those whose earlier content is gone, so that reading them is reading one's own work."""

    def reading(self, name: Name, modified: float = 0.0) -> Entry | None:
        if name in self._replaced or (entry := self._entry(self.read, name)) is None:
            return None
        entry.is_new = modified > self.notebook.began and name not in self.written
        return entry

    def writing(self, name: Name, *, replaces: bool, found: os.stat_result | None = None) -> Entry | None:
        is_first = name not in self.written
        entry = self._entry(self.written, name)
        if entry and (is_first or replaces or not found):
            # A file's time is too coarse to show a second change within a moment.
            is_old = found and not replaces and found.st_mtime < time.time() - _COARSEST_TIME
            entry.found_as = (found.st_size, found.st_mtime_ns) if found and is_old else None
        if entry and replaces:
            self._replaced.add(name)
            entry.columns, entry.rows = (), None
        return entry

    def remove(self, name: Name, *, is_folder: bool) -> None:
        """For a remote file. Whether a local one is still there is looked up at the end."""
        for one in self._written_at(name, is_folder):
            self.written.pop(one, None)

    def move(self, source: Name, target: Name, *, is_folder: bool) -> bool:
        """Say whether it was this attempt's own work that moved."""
        moved = self._written_at(source, is_folder)
        for name, was in moved.items():
            new = Name(target.namespace, target.name + name.name.removeprefix(source.name))
            details = was.columns, was.rows
            if entry := self.writing(new, replaces=True):
                entry.columns, entry.rows = details
        return source in self._replaced or (is_folder and bool(moved))

    def finish(self, noted: notebook.Notebook) -> None:
        for writes, entries in ((True, dict(self.written)), (False, dict(self.read))):
            for name, entry in entries.items():
                if name.namespace == FILE and _was_passing(
                    name.name, noted, must_last=writes or entry.is_new
                ):
                    continue
                if entry.found_as and _is_as_found(name.name, entry):
                    continue
                # A partitioned dataset is its folder, and not each part as well.
                if not any(Name(name.namespace, folder) in entries for folder in scratch.folders(name.name)):
                    noted.touch(Touch(*name, writes, "observed", entry.columns, entry.rows))

    def _written_at(self, name: Name, is_folder: bool) -> dict[Name, Entry]:
        if is_folder:
            return {one: entry for one, entry in self.written.copy().items() if _is_within(one, name)}
        return {name: entry} if (entry := self.written.get(name)) else {}

    def _entry(self, entries: dict[Name, Entry], name: Name) -> Entry | None:
        if name not in entries and self.notebook.has_room(entries, _MOST, "files"):
            return entries.setdefault(name, Entry())
        return entries.get(name)


def current() -> Ledger | None:
    noted = notebook.current()
    return noted.page(Ledger) if noted else None


def _was_passing(path: str, noted: notebook.Notebook, *, must_last: bool) -> bool:
    # A name with escaped bytes cannot be looked up.
    return scratch.is_scratch(path, noted) or (must_last and "\\udc" not in path and not os.path.exists(path))


def _is_as_found(path: str, entry: Entry) -> bool:
    # What is still open may have writes in its buffer.
    if any((file := opened()) and not file.closed for opened in entry.opened):
        return False
    try:
        status = os.stat(path)
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == entry.found_as


def _is_within(name: Name, folder: Name) -> bool:
    return name.namespace == folder.namespace and f"{name.name}/".startswith(f"{folder.name}/")
