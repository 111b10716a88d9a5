"""Says when something may have happened to any of many paths, whether or not they exist."""

import logging
import os
import stat
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from cauce.scheduler.files.finding import can_matter

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

_MODIFIED = 2
_QUIET_MS, _LONGEST_BURST_MS = 50, 200

_log = logging.getLogger("cauce")


class Routes:
    """Every entry on the way to some paths, through links. A change to any may change where one leads."""

    def __init__(self) -> None:
        self.entries: set[str] = set()
        self.listed: set[str] = set()
        """Folders in which any new name counts."""
        self.surveyed: set[str] = set()
        """Folders in which a new Python file or folder counts."""
        self.folders: set[str] = set()
        """All that must be watched. Like the others, these paths are free of links."""
        self._resolved: dict[str, str | None] = {"/": "/"}

    def add(self, paths: Iterable[str], listed: Iterable[str] = (), surveyed: Iterable[str] = ()) -> None:
        for path in paths:
            self._resolve(path)
        for folders, known in ((listed, self.listed), (surveyed, self.surveyed)):
            real = set(filter(None, map(self._resolve, folders)))
            known |= real
            self.folders |= real

    def is_concerned(self, change: int, path: str) -> bool:
        folder, name = os.path.split(path)
        if path in self.entries or (folder in self.listed and change != _MODIFIED):
            return True
        return folder in self.surveyed and (can_matter(name) or os.path.isdir(path) or os.path.islink(path))

    def _resolve(self, path: str) -> str | None:
        """Return the folder that a path leads to, if it leads to one."""
        if path not in self._resolved:
            # This is what a loop of links finds.
            self._resolved[path] = None
            parent, name = os.path.split(path)
            if folder := self._resolve(parent):
                self._resolved[path] = self._enter(folder, name)
        return self._resolved[path]

    def _enter(self, folder: str, name: str) -> str | None:
        entry = os.path.normpath(os.path.join(folder, name))
        self.entries.add(entry)
        self.folders.add(folder)
        try:
            mode = os.lstat(entry).st_mode
            if stat.S_ISLNK(mode):
                return self._resolve(os.path.join(folder, os.readlink(entry)))
        except OSError:
            return None
        return entry if stat.S_ISDIR(mode) else None


class Watcher:
    """Watches folders singly: a recursive watch would spend the system's limit on environments and data."""

    def __init__(self, wake: Callable[[], None], polling: bool) -> None:
        self.stirred = threading.Event()
        """Set when the paths need another look. Whoever looks clears it first."""
        self.polling = polling
        """No word of changes will come, so the paths need a look every so often."""
        self.routes = Routes()
        self._wake = wake
        self._wanted = not polling
        self._folders: set[str] | None = None
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def follow(self, routes: Routes) -> None:
        self.routes = routes
        if not self._wanted or routes.folders == self._folders:
            return
        from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

        self._stopping.set()
        self._folders = set(routes.folders)
        readable = [folder for folder in self._folders if os.access(folder, os.R_OK)]
        try:
            # `watchfiles.watch` does not say when it has begun to watch.
            notifier = RustNotify(readable, False, False, 0, False, False)
        except (OSError, UnicodeError, WatchfilesRustInternalError) as error:
            # A folder that went just now changes the routes, and the next try works.
            if not self.polling and all(map(os.path.isdir, readable)):
                _log.warning("Files cannot be watched, so they are checked twice a second: %s", error)
            self.polling = True
            return
        self.polling, self._stopping = False, threading.Event()
        thread = threading.Thread(target=self._listen, args=(notifier, self._stopping), name="watcher")
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()
        # Whatever happened before the watch began has gone unheard.
        self.stirred.set()

    def close(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _listen(self, notifier: "RustNotify", stopping: threading.Event) -> None:
        from watchfiles._rust_notify import WatchfilesRustInternalError

        with notifier:
            try:
                while (changes := notifier.watch(_LONGEST_BURST_MS, _QUIET_MS, 0, stopping)) != "stop":
                    if isinstance(changes, set):
                        self._hear(changes)
            except (OSError, WatchfilesRustInternalError):
                # A name that is not UTF-8 is enough for this.
                self._stir(renew=True)

    def _hear(self, changes: set[tuple[int, str]]) -> None:
        routes = self.routes
        # A watch stays with a folder that was moved or deleted, and not with its path.
        replaced = any(change != _MODIFIED and path in routes.folders for change, path in changes)
        if replaced or any(routes.is_concerned(change, path) for change, path in changes):
            self._stir(renew=replaced)

    def _stir(self, renew: bool) -> None:
        if renew:
            self._folders = None
        self.stirred.set()
        self._wake()
