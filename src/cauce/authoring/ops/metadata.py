"""Typed values that describe an output or an event, and the keys of what they describe."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import convert

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.model.events import Metadata
from cauce.model.targets import CheckKey


@dataclass(frozen=True, init=False, order=True)
class AssetKey:
    parts: tuple[str, ...]

    def __init__(self, path: str | Sequence[str]) -> None:
        object.__setattr__(self, "parts", (path,) if isinstance(path, str) else tuple(path))

    def __repr__(self) -> str:
        return f"AssetKey({self.path})"

    @property
    def path(self) -> list[str]:
        return list(self.parts)

    def to_user_string(self) -> str:
        return "/".join(self.parts)

    def to_string(self) -> str:
        return json.dumps(self.path)

    def with_prefix(self, prefix: str | Sequence[str]) -> "AssetKey":
        return AssetKey(AssetKey(prefix).parts + self.parts)

    @staticmethod
    def from_user_string(text: str) -> "AssetKey":
        return AssetKey(text.split("/"))

    @staticmethod
    def from_coercible(given: Any) -> "AssetKey":
        if not isinstance(given, AssetKey | str | list | tuple):
            raise DagsterInvalidDefinitionError(
                f"A {type(given).__name__} does not name an asset. Give the asset, its key or its name."
            )
        return given if isinstance(given, AssetKey) else AssetKey(given)

    def has_prefix(self, prefix: Sequence[str]) -> bool:
        return self.path[: len(prefix)] == list(prefix)

    def to_python_identifier(self, suffix: str | None = None) -> str:
        return "__".join(filter(None, (*self.parts, suffix))).replace("-", "_")


class AssetCheckKey(NamedTuple):
    asset_key: AssetKey
    name: str

    @property
    def plain(self) -> CheckKey:
        return CheckKey(self.asset_key.to_user_string(), self.name)

    def to_user_string(self) -> str:
        return str(self.plain)


class AssetLike:
    """An asset's definition or its spec, as code that does not import those recognises them."""

    key: AssetKey

    @property
    def keys(self) -> set[AssetKey]:
        return {self.key}


def assets_in(namespace: Mapping[str, Any]) -> Iterator[AssetLike]:
    """Yield those among a module's globals, and those in its lists."""
    for value in namespace.values():
        # By the real class, since isinstance would wake a lazy proxy.
        found = value if type(value) is list else [value]
        if all(issubclass(type(one), AssetLike) for one in found):
            yield from found


@dataclass(frozen=True)
class TableConstraints:
    other: Sequence[str] = ()


@dataclass(frozen=True)
class TableColumnConstraints:
    nullable: bool = True
    unique: bool = False
    other: Sequence[str] | None = None


@dataclass(frozen=True)
class TableColumn:
    name: str
    type: str = "string"
    description: str | None = None
    constraints: TableColumnConstraints | None = None
    tags: Mapping[str, str] | None = field(default_factory=dict)


@dataclass(frozen=True)
class TableSchema:
    columns: Sequence[TableColumn]
    constraints: TableConstraints | None = None

    @staticmethod
    def from_name_type_dict(name_type_dict: Mapping[str, str]) -> "TableSchema":
        return TableSchema([TableColumn(*column) for column in name_type_dict.items()])


@dataclass(frozen=True)
class TableColumnDep:
    asset_key: AssetKey
    column_name: str


@dataclass(frozen=True)
class TableColumnLineage:
    deps_by_column: Mapping[str, Sequence[TableColumnDep]]


@dataclass(frozen=True)
class TableRecord:
    data: Mapping[str, Any]


class _Maker:
    """``MetadataValue.text(...)`` makes a value of that kind, and ``value.text`` reads one."""

    def __init__(self, kind: str, *accepted: type) -> None:
        self.kind = kind
        self.accepted = accepted

    def __get__(self, instance: "MetadataValue | None", owner: type) -> Any:
        return self if instance is None else instance.value

    def __call__(self, *given: Any, **named: Any) -> "MetadataValue":
        (value,) = (*given, *named.values())
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        elif isinstance(value, datetime) and self.kind == "timestamp":
            value = value.timestamp()
        if not isinstance(value, self.accepted):
            wanted = " or ".join(kind.__name__ for kind in self.accepted if kind is not _NONE)
            raise DagsterInvariantViolationError(
                f"MetadataValue.{self.kind} takes {wanted}, not {type(value).__name__}. Convert the value."
            )
        return MetadataValue(self.kind, value)


_NONE = type(None)
_MAKERS = (
    _Maker("text", str),
    _Maker("bool", bool, _NONE),
    _Maker("int", int, _NONE),
    _Maker("float", float, int, _NONE),
    _Maker("json", dict, list, tuple),
    _Maker("asset", AssetKey),
    _Maker("table_schema", TableSchema),
    _Maker("column_lineage", TableColumnLineage),
    _Maker("path", str),
    _Maker("md", str),
    _Maker("url", str),
    _Maker("notebook", str),
    _Maker("dagster_run", str),
    _Maker("timestamp", float, int),
)


@dataclass(frozen=True)
class MetadataValue:
    kind: str
    value: Any

    @property
    def data(self) -> Any:
        return self.value

    md_str = schema = asset_key = run_id = data

    @staticmethod
    def null() -> "MetadataValue":
        return MetadataValue("null", None)

    @staticmethod
    def table(records: Sequence[TableRecord], schema: TableSchema | None = None) -> "MetadataValue":
        return MetadataValue("table", {"records": [record.data for record in records], "schema": schema})


for _maker in _MAKERS:
    setattr(MetadataValue, _maker.kind, _maker)


class _Kind(type):
    """A class such as ``IntMetadataValue`` makes and recognises the values of one kind."""

    kind: str

    def __call__(cls, *given: Any, **named: Any) -> Any:
        return getattr(MetadataValue, cls.kind)(*given, **named)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, MetadataValue) and value.kind == cls.kind


_KINDS = {
    f"{name}MetadataValue": kind
    for name, kind in {
        **{
            kind.title(): kind
            for kind in [
                "text",
                "bool",
                "int",
                "float",
                "json",
                "path",
                "url",
                "notebook",
                "timestamp",
                "null",
                "table",
            ]
        },
        "Markdown": "md",
        "DagsterAsset": "asset",
        "DagsterRun": "dagster_run",
        "TableSchema": "table_schema",
        "TableColumnLineage": "column_lineage",
    }.items()
}
globals().update({name: _Kind(name, (), {"kind": kind}) for name, kind in _KINDS.items()})


def as_metadata(entries: Mapping[str, Any] | None) -> dict[str, MetadataValue]:
    return {label: _as_value(label, value) for label, value in (entries or {}).items()}


def _as_value(label: str, value: Any) -> MetadataValue:
    if isinstance(value, MetadataValue):
        return value
    if value is None:
        return MetadataValue.null()
    if isinstance(value, os.PathLike):
        return MetadataValue("path", os.fspath(value))
    for maker in _MAKERS:
        if isinstance(value, maker.accepted):
            return maker(value)
    raise DagsterInvariantViolationError(
        f"The metadata {label!r} is of type {type(value).__name__}, which cannot be shown. "
        "Convert it to text, a number, a list or a dict."
    )


def recorded(entries: Mapping[str, MetadataValue]) -> dict[str, Metadata]:
    """Copy metadata into plain JSON data, for the store."""
    return {
        label: Metadata(entry.kind, json.loads(json.dumps(entry.value, default=_plain)))
        for label, entry in entries.items()
    }


def restored(entries: Mapping[str, Metadata]) -> dict[str, MetadataValue]:
    def value_of(entry: Metadata) -> Any:
        if entry.kind == "table_schema":
            return convert(entry.value, TableSchema)
        return AssetKey.from_user_string(entry.value) if entry.kind == "asset" else entry.value

    return {label: MetadataValue(entry.kind, value_of(entry)) for label, entry in entries.items()}


def described_metadata(entries: Mapping[str, Any]) -> dict[str, Metadata]:
    """A definition's may hold any object, for its I/O manager. Such a one is shown by its class."""
    shown: dict[str, Metadata] = {}
    for label, value in entries.items():
        try:
            shown |= recorded({label: _as_value(label, value)})
        except (DagsterInvariantViolationError, TypeError, ValueError):
            shown[label] = Metadata("text", f"({type(value).__name__})")
    return shown


def _plain(value: object) -> object:
    if isinstance(value, AssetKey):
        return value.to_user_string()
    return vars(value) if is_dataclass(value) and not isinstance(value, type) else str(value)
