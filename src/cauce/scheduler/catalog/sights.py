"""What each file's import saw, to be compared with what is there now."""

import os
import time
from collections.abc import Iterable

from cauce.model.home import Home
from cauce.model.messages import Look, Reads, Sight
from cauce.scheduler.catalog.watcher import Routes
from cauce.worker.loading.stamps import signature, stamp

# A file's times are coarse: one that has just been written may be written again without their changing.
_SETTLED_NS = 2_000_000_000


class Sights:
    def __init__(self, home: Home, served: str) -> None:
        homes = {f"{home.path}/", f"{os.path.realpath(home.path)}/"}
        self._ignored = tuple(prefix for prefix in homes if not f"{served}/".startswith(prefix))
        self._reads: dict[str, Reads] = {}
        self._digests: dict[str, tuple[object, str]] = {}

    def __contains__(self, file: str) -> bool:
        return file in self._reads

    def files(self) -> list[str]:
        return list(self._reads)

    def of(self, file: str) -> Reads:
        return self._reads[file]

    def put(self, file: str, reads: Reads) -> None:
        self._reads[file] = reads

    def forget(self, file: str) -> None:
        del self._reads[file]
        self._digests.pop(file, None)

    def trace(self, files: Iterable[str], routes: Routes) -> None:
        """Add to some routes all that these files saw."""
        sights = {sight for file in files for sight in self._heeded(file)}
        routes.add({one.path for one in sights}, {one.path for one in sights if one.look == "listing"})

    def stale(self, files: Iterable[str]) -> list[str]:
        """Return those of these files that would see something else now."""
        stamps: dict[tuple[Look, str], str] = {}

        def differs(sight: Sight) -> bool:
            if (key := (sight.look, sight.path)) not in stamps:
                stamps[key] = self._stamp(*key)
            return stamps[key] != sight.stamp

        return [file for file in files if any(map(differs, self._heeded(file)))]

    def _heeded(self, file: str) -> Iterable[Sight]:
        return (sight for sight in self._reads[file].sights if not sight.path.startswith(self._ignored))

    def _stamp(self, look: Look, path: str) -> str:
        if look != "content" or (current := signature(path)) is None:
            return stamp(look, path)
        if (known := self._digests.get(path)) and known[0] == current:
            return known[1]
        settled = time.time_ns() - current[-1] > _SETTLED_NS
        digest = stamp(look, path)
        if settled:
            self._digests[path] = current, digest
        return digest
