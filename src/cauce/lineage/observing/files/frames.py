"""pandas, Polars and pyarrow. They open many files in compiled code, and know their columns and rows."""

import glob
import inspect
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from types import ModuleType
from typing import Any

from cauce.lineage import naming
from cauce.lineage.naming import FILE, Name
from cauce.lineage.observing import notebook
from cauce.lineage.observing.files import ledger, remote, sifting
from cauce.lineage.observing.patching import Patches, transparent
from cauce.model.lineage import Column

_PANDAS = "csv excel feather hdf json orc parquet pickle stata xml"
_POLARS = "avro csv delta excel ipc ipc_stream json ndjson parquet"
_LAZY = "csv delta ipc ndjson parquet"


def _each(prefix: str, formats: str) -> str:
    return " ".join(prefix + one for one in formats.split())


# By module: what takes a source, what takes data and a target, and what takes only a target.
_CALLS = {
    "pandas": (
        _each("read_", f"{_PANDAS} fwf html sas spss table"),
        _each("DataFrame.to_", f"{_PANDAS} html"),
        "",
    ),
    "polars": (
        f"{_each('read_', f'{_POLARS} lines ods')} {_each('scan_', f'{_LAZY} lines')}",
        f"{_each('DataFrame.write_', _POLARS)} {_each('LazyFrame.sink_', _LAZY)}",
        "",
    ),
    "pyarrow": ("input_stream", "", "output_stream"),
    "pyarrow.csv": ("read_csv open_csv", "write_csv", ""),
    "pyarrow.dataset": ("dataset", "write_dataset", ""),
    "pyarrow.feather": ("read_feather read_table", "write_feather", ""),
    "pyarrow.ipc": ("open_file open_stream", "", "new_file new_stream"),
    "pyarrow.json": ("read_json open_json", "", ""),
    "pyarrow.orc": ("read_table ORCFile.__init__", "write_table", "ORCWriter.__init__"),
    "pyarrow.parquet": (
        "read_table ParquetFile.__init__ ParquetDataset.__init__",
        "write_table write_to_dataset",
        "ParquetWriter.__init__",
    ),
}
# With one of these, the frame's columns are not the file's.
_RESHAPING = ("usecols", "columns", "names", "new_columns", "index_col", "row_index_name", "convert_options")
_MOST_COLUMNS = 1_000

_thread = threading.local()


def watch(module: ModuleType, patches: Patches) -> None:
    for names, note in zip(_CALLS[module.__name__], (_read, _wrote, _began), strict=True):
        for dotted in names.split():
            holder, _, name = dotted.rpartition(".")
            if owner := getattr(module, holder, None) if holder else module:
                patches.wrap(owner, name, partial(_around, note))


@transparent
def _around(note: Callable[..., None], original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    # These call each other, and the outermost has the name that the user gave.
    if not notebook.current() or getattr(_thread, "is_inside", False):
        return original(*args, **kwargs)
    _thread.is_inside = True
    try:
        result = original(*args, **kwargs)
    finally:
        _thread.is_inside = False
    _note(note, original, args, kwargs, result)
    return result


@notebook.harmless
def _note(note: Callable[..., None], original: Any, args: Any, kwargs: Any, result: Any) -> None:
    names = _parameters(original)
    given = dict(zip(names, args, strict=False)) | kwargs
    skip = original.__name__ == "__init__"
    if files := ledger.current():
        note(files, [given.get(name) for name in names[skip : skip + 2]], given, result)


@cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _read(files: ledger.Ledger, first: list[Any], given: Mapping[str, Any], result: Any) -> None:
    names = list(_names(files, first[0], given, writes=False))
    for name in names:
        if name.namespace == FILE and not os.path.exists(name.name):
            continue
        entry = files.reading(name, os.path.getmtime(name.name) if name.namespace == FILE else 0.0)
        if entry and len(names) == 1:
            columns, entry.rows = _shape(result, with_index=False)
            is_numbered = given.get("header", 0) is None or given.get("has_header") is False
            if not is_numbered and all(given.get(option) is None for option in _RESHAPING):
                entry.columns = columns


def _wrote(files: ledger.Ledger, first: list[Any], given: Mapping[str, Any], result: Any) -> None:
    data, target = first
    adds = not _is_path(target) or str(given.get("mode", "w")).startswith("a")
    for name in _names(files, target, given, writes=True):
        if entry := files.writing(name, replaces=not adds):
            columns, rows = _shape(data, with_index=given.get("index") is not False)
            if (chosen := given.get("columns")) is not None:
                columns = tuple(column for one in chosen for column in columns if column.name == str(one))
            # With a list as its header, the file's columns are not the frame's.
            entry.columns = columns if isinstance(given.get("header", True), int) else ()
            entry.rows = None if rows is None else rows + (entry.rows or 0)


def _began(files: ledger.Ledger, first: list[Any], given: Mapping[str, Any], result: Any) -> None:
    for name in _names(files, first[0], given, writes=True):
        if entry := files.writing(name, replaces=True):
            entry.columns = _arrow_columns(given.get("schema"))


def _names(files: ledger.Ledger, where: Any, given: Mapping[str, Any], *, writes: bool) -> Iterator[Name]:
    if isinstance(where, list | tuple):
        for one in where:
            yield from _names(files, one, given, writes=writes)
    elif not _is_path(where):
        # An open file has been noted or passed over already.
        if (name := _name_of_open(where)) and name in (files.written if writes else files.read):
            yield name
    elif (location := _located(os.fspath(where), given.get("filesystem"))) is not None:
        # All that is below a folder is the dataset that was written to that folder.
        name = naming.of_location(os.path.expanduser(location).partition("/**/")[0])
        if name.namespace != FILE:
            yield from [name] if remote.is_lasting(name.namespace.partition(":")[0]) else []
        elif sifting.is_data(name.name, files.notebook, writes=writes):
            is_pattern = not writes and glob.has_magic(name.name) and not os.path.exists(name.name)
            paths = glob.glob(name.name) if is_pattern else [name.name]
            yield from (Name(FILE, path) for path in paths if not _is_special(path))


def _is_special(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _is_path(where: Any) -> bool:
    # A pandas ExcelWriter and an fsspec OpenFile have a path too, but are open files.
    return isinstance(where, str) or (isinstance(where, os.PathLike) and not hasattr(where, "close"))


def _name_of_open(file: Any) -> Name | None:
    file = getattr(file, "buffer", file)
    if hasattr(file, "fs") and isinstance(getattr(file, "path", None), str):
        return remote.name_in(file.fs, file.path) or naming.of_path(file.path)
    path = getattr(file, "name", None)
    return naming.of_path(path) if isinstance(path, str) else None


def _located(path: str, filesystem: Any) -> str | None:
    """Return None for a document that was given in place of a path, or a file system that we cannot name."""
    if not path or "\n" in path or "\0" in path or path.startswith(("{", "[", "<")):
        return None
    if filesystem is None or "://" in path:
        return path
    if isinstance(filesystem, str):
        return f"{filesystem.partition('?')[0].rstrip('/')}/{path}"
    if hasattr(filesystem, "unstrip_protocol"):
        return str(filesystem.unstrip_protocol(path))
    if filesystem.type_name == "subtree":
        return _located(filesystem.base_path + path, filesystem.base_fs)
    return {"local": path, "s3": f"s3://{path}", "gcs": f"gs://{path}"}.get(filesystem.type_name)


def _shape(data: Any, *, with_index: bool) -> tuple[tuple[Column, ...], int | None]:
    """Only of what is in memory: asking a lazy frame or a reader would run it."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    if ("pandas", "DataFrame") in kinds:
        levels = getattr(data.index, "levels", [data.index]) if with_index else []
        index = [(level.name, level.dtype) for level in levels if level.name is not None]
        return _columns([*index, *data.dtypes.items()]), len(data)
    if ("polars", "DataFrame") in kinds:
        return _columns(list(data.schema.items())), data.height
    if kinds & {("pyarrow", "Table"), ("pyarrow", "RecordBatch")}:
        return _arrow_columns(data.schema), data.num_rows
    return (), None


def _arrow_columns(schema: Any) -> tuple[Column, ...]:
    return _columns([(field.name, field.type) for field in schema or ()])


def _columns(pairs: list[tuple[Any, Any]]) -> tuple[Column, ...]:
    return tuple(Column(str(name), str(kind)) for name, kind in pairs) if len(pairs) <= _MOST_COLUMNS else ()
