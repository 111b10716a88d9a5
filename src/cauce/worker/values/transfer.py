"""Values for a task whose large ones do not stay on its own disk."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from cauce.lineage.observing.notebook import noting
from cauce.model.home import Home, replacing
from cauce.model.messages import FetchFile, SendFile
from cauce.model.runs import AttemptId
from cauce.model.values import StoredValue
from cauce.worker.children.runtime import Link
from cauce.worker.values.storage import Pickles


class Uploaded(Pickles):
    """Puts a run's large values in an object store, and their URLs in the references."""

    def __init__(self, home: Home, secrets: Collection[str], url: str | None) -> None:
        super().__init__(home, secrets)
        self._url = url

    def _share(self, attempt: AttemptId, stored: StoredValue) -> StoredValue:
        import fsspec

        assert self._url and stored.file
        local, url = self._home.path / stored.file, f"{self._url.rstrip('/')}/{stored.file}"
        try:
            # It is no dataset of the task's.
            with noting(None):
                system, path = fsspec.url_to_fs(url)
                system.makedirs(path.rpartition("/")[0], exist_ok=True)
                system.put_file(str(local), path)
        finally:
            local.unlink()
        return replace(stored, file=url)


class Carried(Uploaded):
    """On another machine than the home. The worker moves the files, so that the task needs no credentials."""

    def __init__(self, home: Home, secrets: Collection[str], url: str | None, link: Link, run: str) -> None:
        super().__init__(home, secrets, url)
        self._link = link
        self._run = run

    def _share(self, attempt: AttemptId, stored: StoredValue) -> StoredValue:
        if self._url:
            return super()._share(attempt, stored)
        assert stored.file
        self._link.ask(SendFile(self._run, stored.file, stored.file))
        return stored

    def _place(self, stored: StoredValue, name: str) -> None:
        local = self._home.path / stored.file if stored.file else self._scratch()
        try:
            if not stored.file:
                with replacing(local) as file:
                    file.write(stored.data or b"")
            self._link.ask(SendFile(self._run, self._name(local), name))
        finally:
            local.unlink(missing_ok=True)

    def _reader(self, name: str) -> IO[Any]:
        if "://" in name:
            return super()._reader(name)
        # A run's value never changes, and an asset's does.
        lasts = name.startswith("values/")
        local = self._home.values(self._run) / Path(name).name if lasts else self._scratch()
        if not local.exists():
            self._link.ask(FetchFile(self._run, name, self._name(local)))
        file = local.open("rb")
        if not lasts:
            local.unlink()
        return file

    def _scratch(self) -> Path:
        return self._home.values(self._run) / os.urandom(16).hex()
