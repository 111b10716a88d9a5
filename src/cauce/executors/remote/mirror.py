"""This machine's copy of the server's workflow folder. What tasks write there stays here."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError, json, msgpack
from msgspec.structs import replace

from cauce.executors.remote.api import Api, Refused
from cauce.model.home import replacing
from cauce.model.messages import Code
from cauce.model.remote import FileEntry, Listing

T = TypeVar("T")

_VERSIONS_KEPT = 256


class Mirror:
    """A path of the server's is here under one prefix, so that relative paths lead where they do there."""

    def __init__(self, folder: Path) -> None:
        self._prefix = str(folder)
        self._index = folder.with_suffix(".index")
        self._lock = threading.Lock()
        self._codes: dict[str, Code] = {}
        self._copied: dict[str, FileEntry] = {}
        with suppress(OSError, DecodeError):
            self._copied = msgpack.decode(self._index.read_bytes(), type=dict[str, FileEntry])

    def fetch(self, api: Api, version: str) -> Code:
        """Bring the folder up to date, and return a version's code as it is to be imported here."""
        with self._lock:
            if version not in self._codes:
                self._codes[version] = api.get("code", Code, version=version)
            code = self._codes[version]
            if len(self._codes) > _VERSIONS_KEPT:
                del self._codes[next(iter(self._codes))]
            before = dict(self._copied)
            try:
                self._copy(api, version, api.get("folder", Listing, version=version))
                self._fill_in(code)
            finally:
                if self._copied != before:
                    with replacing(self._index) as file:
                        file.write(msgpack.encode(self._copied))
        # The server's paths stay too, for a file that names a template or a module by one.
        sources = code.sources | {self._here(path): source for path, source in code.sources.items()}
        roots = tuple(map(self._here, code.roots))
        return replace(
            code, file=self._here(code.file), workdir=self._here(code.workdir), roots=roots, sources=sources
        )

    def as_on_server(self, told: T) -> T:
        """Give an error or a footprint the paths that people and other workers know."""
        text, prefix = json.encode(told), json.encode(self._prefix)[1:-1]
        return json.decode(text.replace(prefix, b""), type=type(told)) if prefix in text else told

    def _copy(self, api: Api, version: str, listing: Listing) -> None:
        for path in self._copied.keys() - {path for path, entry in listing.items() if entry}:
            # One that no listed folder holds belongs to another workflow's folders.
            if any(str(folder) in listing for folder in Path(path).parents):
                Path(self._here(path)).unlink(missing_ok=True)
                del self._copied[path]
        for path, entry in listing.items():
            local = Path(self._here(path))
            if entry is None:
                local.mkdir(parents=True, exist_ok=True)
            elif self._copied.get(path) != entry or not local.exists():
                if local.is_dir():
                    shutil.rmtree(local)
                try:
                    api.download(
                        "folder/file", local, 0o755 if entry.executable else 0o644, version=version, path=path
                    )
                except Refused as refusal:
                    if refusal.status != 404:
                        raise
                else:
                    self._copied[path] = entry

    def _fill_in(self, code: Code) -> None:
        """A package outside the listed folders is importable only if its folder is there."""
        for folder in (code.workdir, *(str(Path(path).parent) for path in code.sources)):
            Path(self._here(folder)).mkdir(parents=True, exist_ok=True)
        for path in code.sources:
            if path.endswith("/__init__.py") and not (local := Path(self._here(path))).exists():
                local.write_bytes(code.sources[path])

    def _here(self, path: str) -> str:
        return self._prefix + os.path.normpath(path) if path.startswith("/") else path
