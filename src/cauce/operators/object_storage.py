"""``ObjectStoragePath``: a path in any file system that fsspec or an installed provider has."""

import posixpath
import shutil
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any, Self

from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.services import providers
from cauce.operators.libraries import require

_LOCAL = ("", "file", "local")


class ObjectStoragePath:
    """``s3://conn_id@bucket/key``. Making one touches nothing, so a DAG file may do it at its top."""

    def __init__(
        self, first: object, *more: object, conn_id: str | None = None, **storage_options: Any
    ) -> None:
        if isinstance(first, ObjectStoragePath):
            conn_id, storage_options = conn_id or first.conn_id, first.storage_options | storage_options
        self.protocol, _, rest = str(first).partition("://") if "://" in str(first) else ("", "", str(first))
        login, at, _ = rest.partition("/")[0].rpartition("@")
        if at and self.protocol:
            conn_id, rest = conn_id or login, rest.removeprefix(f"{login}@")
        self.path: str = posixpath.join(rest, *map(str, more)).rstrip("/") or "/"
        self.conn_id: str | None = conn_id
        self.storage_options: dict[str, Any] = storage_options

    def __str__(self) -> str:
        login = f"{self.conn_id}@" if self.conn_id else ""
        return f"{self.protocol}://{login}{self.path}" if self.protocol else self.path

    def __repr__(self) -> str:
        return f"ObjectStoragePath({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObjectStoragePath) and str(self) == str(other)

    def __lt__(self, other: Self) -> bool:
        return str(self) < str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __getstate__(self) -> dict[str, Any]:
        """The client, and with it the credentials, stays behind."""
        return {name: value for name, value in vars(self).items() if name != "fs"}

    def _at(self, path: str) -> Self:
        address = f"{self.protocol}://{path}" if self.protocol else path
        return type(self)(address, conn_id=self.conn_id, **self.storage_options)

    def joinpath(self, *parts: object) -> Self:
        return self._at(posixpath.join(self.path, *map(str, parts)))

    __truediv__ = joinpath

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1]

    @property
    def parent(self) -> Self:
        return self._at(posixpath.dirname(self.path) or self.path)

    @property
    def bucket(self) -> str:
        return "" if self.protocol in _LOCAL else self.path.partition("/")[0]

    container = bucket

    @property
    def key(self) -> str:
        return self.path.removeprefix(self.bucket).lstrip("/")

    def with_name(self, name: str) -> Self:
        return self.parent / name

    def with_suffix(self, suffix: str) -> Self:
        return self.with_name(self.stem + suffix)

    @cached_property
    def fs(self) -> Any:
        fsspec = require("fsspec", "fsspec")
        if self.protocol in _LOCAL:
            return fsspec.filesystem("file")
        for module in (import_module(name) for _, name in providers.offered("filesystems")):
            if self.protocol in module.schemes:
                return module.get_fs(self.conn_id, self.storage_options)
        if self.conn_id:
            raise AirflowException(
                f"No installed provider opens {self.protocol}:// with a connection. "
                "Add one with `cauce providers add`, or drop the connection to use fsspec's own settings."
            )
        return fsspec.filesystem(self.protocol, **self.storage_options)

    def open(self, mode: str = "r", **options: Any) -> Any:
        return self.fs.open(self.path, mode, **options)

    def read_bytes(self) -> Any:
        return self.fs.cat_file(self.path)

    def write_bytes(self, data: bytes) -> int:
        self.fs.pipe_file(self.path, data)
        return len(data)

    def read_text(self, encoding: str = "utf-8") -> Any:
        return self.read_bytes().decode(encoding)

    def write_text(self, data: str, encoding: str = "utf-8") -> int:
        self.write_bytes(data.encode(encoding))
        return len(data)

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def is_dir(self) -> bool:
        return bool(self.fs.isdir(self.path))

    def is_file(self) -> bool:
        return bool(self.fs.isfile(self.path))

    def size(self) -> int:
        return int(self.fs.size(self.path))

    def iterdir(self) -> Iterator[Self]:
        return map(self._at, self.fs.ls(self.path, detail=False))

    def glob(self, pattern: str) -> Iterator[Self]:
        return map(self._at, self.fs.glob(f"{self.path}/{pattern}"))

    def rglob(self, pattern: str) -> Iterator[Self]:
        return self.glob(f"**/{pattern}")

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        if not (exist_ok and self.is_dir()):
            self.fs.mkdir(self.path, create_parents=parents)

    def touch(self) -> None:
        if not self.exists():
            self.write_bytes(b"")

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.exists():
            self.fs.rm_file(self.path)

    def rmdir(self, recursive: bool = False) -> None:
        if recursive:
            self.fs.rm(self.path, recursive=True)
        else:
            self.fs.rmdir(self.path)

    def copy(self, dst: "ObjectStoragePath | str", recursive: bool = False) -> None:
        """A file that is copied to a folder goes into it."""
        target = ObjectStoragePath(dst)
        if not self.is_dir():
            self._copy_file(target / self.name if target.is_dir() else target)
        elif not recursive:
            raise IsADirectoryError(f"{self} is a folder. Pass recursive=True.")
        else:
            top = self.fs._strip_protocol(self.path)
            for file in self.fs.find(top):
                self._at(file)._copy_file(target / posixpath.relpath(file, top))

    def _copy_file(self, target: "ObjectStoragePath") -> None:
        # Opening it for writing would empty it.
        if target.fs == self.fs and self.fs._strip_protocol(self.path) == self.fs._strip_protocol(
            target.path
        ):
            raise shutil.SameFileError(f"{self} cannot be copied onto itself.")
        if target.protocol in _LOCAL:
            target.parent.mkdir(parents=True, exist_ok=True)
        with self.open("rb") as source, target.open("wb") as sink:
            shutil.copyfileobj(source, sink)

    def move(self, path: "ObjectStoragePath | str", recursive: bool = False) -> None:
        if f"{ObjectStoragePath(path)}/".startswith(f"{self}/"):
            raise shutil.Error(f"{self} cannot be moved into itself.")
        self.copy(path, recursive)
        self.fs.rm(self.path, recursive=recursive)
