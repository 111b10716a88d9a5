"""Stores values exactly: small ones in the message, large ones in a file that is synced first."""

import io
import json
import os
import pickle
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal, Protocol

from msgspec.structs import replace

from cauce.lineage.observing import notebook
from cauce.model import bounds
from cauce.model.home import Home, move_into_place, replacing, sync_folder, value_stamp
from cauce.model.problems import Refusal
from cauce.model.runs import AttemptId
from cauce.model.runtime import current
from cauce.model.values import NeverKept, Preview, StoredValue
from cauce.worker.values.previews import preview

SMALL = 16 * 1024

_OFFSET = 8
_SECRETS_MARK = b"\xffsecrets"
_SEARCHED_AT_ONCE = 1 << 20


class UnstorableValue(TypeError):
    pass


class Keeper(Protocol):
    """Turns values into references, and back."""

    def store(self, attempt: AttemptId, name: str, part: str, value: Any, itemwise: bool) -> StoredValue: ...

    def load(self, stored: StoredValue) -> Any: ...

    def item(self, stored: StoredValue, position: int) -> Any: ...

    def keep(
        self, attempt: AttemptId, name: str, value: Any, asset: str, partition: str | None
    ) -> StoredValue:
        """Store a value, and make it an asset's latest."""

    def kept(self, asset: str, partition: str | None) -> Any: ...

    def storage(self) -> str | None: ...


@dataclass(slots=True)
class Handle:
    """A stored value as user code gets it."""

    node: str
    index: int
    name: str
    part: str
    _stored: StoredValue
    _keeper: Keeper
    _is_source: bool = False
    """It was made in this run."""

    def load(self) -> Any:
        self._note()
        return self._keeper.load(self._stored)

    def item(self, position: int) -> Any:
        self._note()
        return self._keeper.item(self._stored, position)

    def _note(self) -> None:
        if self._is_source and (noted := notebook.current()):
            noted.value(self.node, self.index)


def item_of(value: Any, position: int) -> Any:
    return next(islice(value.items(), position, None)) if isinstance(value, Mapping) else value[position]


class Pickles:
    """The format ``items`` is a pickle per item of a list, then the offset of each, then their count.

    With it, a copy of a mapped task loads its own item and not the whole list.

    A value that contains some of ``secrets`` ends with their list, its offset and a mark. Whoever loads it
    has them masked again: in another run, or under a worker that never heard of them.
    """

    def __init__(self, home: Home, secrets: Collection[str] = ()) -> None:
        self._secrets = secrets
        self._home = home

    def store(self, attempt: AttemptId, name: str, part: str, value: Any, itemwise: bool) -> StoredValue:
        stored = self._pickled(attempt, name, part, value, itemwise)
        return self._share(attempt, stored) if stored.file else stored

    def _pickled(self, attempt: AttemptId, name: str, part: str, value: Any, itemwise: bool) -> StoredValue:
        itemwise = itemwise and type(value) is list
        sink = _Sink(self._home, attempt, self._secrets)
        try:
            if itemwise:
                _dump_items(value, sink)
            else:
                pickle.dump(value, sink, protocol=5)
            data, file = sink.finish()
        except BaseException as error:
            sink.discard()
            if isinstance(error, pickle.PicklingError | TypeError | AttributeError):
                raise UnstorableValue(
                    f"The value of {name!r}, a {type(value).__name__}, cannot be passed to another process: "
                    f"{error}. Return plain data instead, such as a list, a DataFrame or a path."
                ) from None
            raise
        shown = _as_json(value) if data is not None or (itemwise and len(value) < SMALL // 4) else None
        form: Literal["items", "pickle"] = "items" if itemwise else "pickle"
        seen = None
        if shown is None:
            seen = preview(value, sink.size, bool(sink.found))
        elif data is None:
            seen = Preview(sink.size)
        return StoredValue(
            attempt.node, attempt.index, name, part, form, data, file, shown, type(value).__name__, seen
        )

    def load(self, stored: StoredValue) -> Any:
        with self._open(stored) as (file, end):
            count = _number_before(file, end, 1) if stored.format == "items" else None
            file.seek(0)
            return pickle.load(file) if count is None else [pickle.load(file) for _ in range(count)]

    def item(self, stored: StoredValue, position: int) -> Any:
        if stored.format != "items":
            return item_of(self.load(stored), position)
        with self._open(stored) as (file, end):
            count = _number_before(file, end, 1)
            file.seek(_number_before(file, end, 1 + count - range(count)[position]))
            return pickle.load(file)

    def keep(
        self, attempt: AttemptId, name: str, value: Any, asset: str, partition: str | None
    ) -> StoredValue:
        stored, place = self._pickled(attempt, name, "", value, False), self._home.kept(asset, partition)
        self._place(stored, self._name(place))
        # The run keeps no copy, or each materialization of a large asset would add its size to the disk.
        return (
            replace(stored, format="kept", data=self._name(place).encode(), file=None)
            if stored.file
            else stored
        )

    def kept(self, asset: str, partition: str | None) -> Any:
        try:
            file = self._reader(self._name(self._home.kept(asset, partition)))
        except FileNotFoundError:
            raise NeverKept from None
        with file:
            _end_of_value(file)
            file.seek(0)
            return pickle.load(file)

    def storage(self) -> str:
        return str(self._home.storage)

    @contextmanager
    def _open(self, stored: StoredValue) -> Iterator[tuple[IO[bytes], int]]:
        """Yield a file, and where the value ends in it."""
        name = os.fsdecode(stored.data or b"") if stored.format == "kept" else stored.file
        with self._reader(name) if name else io.BytesIO(stored.data or b"") as file:
            yield file, _end_of_value(file)

    def _share(self, attempt: AttemptId, stored: StoredValue) -> StoredValue:
        """Put a large value where other tasks will find it."""
        return stored

    def _place(self, stored: StoredValue, name: str) -> None:
        """Move a value to a path in the home."""
        if stored.file:
            move_into_place(self._home.path / stored.file, self._home.path / name)
        else:
            with replacing(self._home.path / name) as file:
                file.write(stored.data or b"")

    def _reader(self, name: str) -> IO[bytes]:
        if "://" not in name:
            return (self._home.path / name).open("rb")
        import fsspec

        with notebook.noting(None):
            system, path = fsspec.url_to_fs(name)
            file: IO[bytes] = system.open(path, "rb")
        return file

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._home.path))


def _end_of_value(file: IO[bytes]) -> int:
    """Also have the secrets that follow it masked."""
    end = file.seek(0, os.SEEK_END)
    file.seek(max(0, end - len(_SECRETS_MARK)))
    if file.read() == _SECRETS_MARK:
        end = file.seek(_number_before(file, end - len(_SECRETS_MARK), 1))
        for secret in pickle.load(file):
            current().add_secret(secret)
    return end


class _Sink:
    """Memory at first, and a file once there is too much, so that a large value is never held twice."""

    def __init__(self, home: Home, attempt: AttemptId, secrets: Collection[str]) -> None:
        self.size = 0
        self._sought = {secret: secret.encode(errors="surrogatepass") for secret in list(secrets) if secret}
        self.found: list[str] = []
        self._home = home
        self._attempt = attempt
        self._path: Path | None = None
        self._file: IO[bytes] = io.BytesIO()

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
        if self.size > bounds.LARGEST_VALUE:
            raise Refusal(
                f"The value is larger than {bounds.LARGEST_VALUE >> 30} GiB. "
                "Write it to a file or a table, and return its name."
            )
        if self.size > SMALL and self._path is None:
            assert isinstance(self._file, io.BytesIO)
            name = value_stamp(self._attempt) + os.urandom(16).hex()
            self._path = self._home.values(self._attempt.run) / name
            self._path.parent.mkdir(parents=True, exist_ok=True)
            start, self._file = self._file.getvalue(), self._path.open("xb")
            self._file.write(start)
        # An array in column order hands over a buffer that only `raw` can flatten.
        flat = data.raw() if isinstance(data, pickle.PickleBuffer) else data
        self._file.write(flat)
        if self._sought:
            self._search(memoryview(flat))

    def _search(self, data: memoryview) -> None:
        """Pickle never divides a text between two writes."""
        overlap = max(map(len, self._sought.values()))
        for start in range(0, len(data), _SEARCHED_AT_ONCE):
            piece = bytes(data[start : start + _SEARCHED_AT_ONCE + overlap])
            for secret in [secret for secret, encoded in self._sought.items() if encoded in piece]:
                del self._sought[secret]
                self.found.append(secret)

    def finish(self) -> tuple[bytes | None, str | None]:
        if self.found:
            self._sought.clear()
            self.write(pickle.dumps(self.found) + self.size.to_bytes(_OFFSET) + _SECRETS_MARK)
        if self._path is None:
            assert isinstance(self._file, io.BytesIO)
            return self._file.getvalue(), None
        with self._file as file:
            file.flush()
            os.fsync(file.fileno())
        for folder in self._path.parents[:3]:
            sync_folder(folder)
        return None, str(self._path.relative_to(self._home.path))

    def discard(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)


def _dump_items(items: list[Any], sink: _Sink) -> None:
    offsets = []
    for item in items:
        offsets.append(sink.size)
        pickle.dump(item, sink, protocol=5)
    sink.write(b"".join(number.to_bytes(_OFFSET) for number in (*offsets, len(items))))


def _number_before(file: IO[bytes], end: int, position: int) -> int:
    file.seek(end - _OFFSET * position)
    return int.from_bytes(file.read(_OFFSET))


_encode_json = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def _as_json(value: Any) -> str | None:
    # A small pickle can refer to one list a billion times.
    if isinstance(value, dict | list | tuple) and bounds.excess(value):
        return None
    try:
        text = _encode_json(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return text if len(text) <= SMALL * 4 else None
