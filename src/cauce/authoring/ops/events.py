"""What an op yields or logs: its outputs, and news of the data that it touched."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, Self, TypeVar

from cauce.authoring.ops.arguments import checked_name
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.metadata import (
    AssetCheckKey,
    AssetKey,
    MetadataValue,
    as_metadata,
    recorded,
    restored,
)
from cauce.model.events import AssetReport, Event, EventKind, Metadata

RESULT = "result"
"""The name of an output that is not given one."""

T = TypeVar("T")


class _Record:
    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in vars(self).items())})"


class Result(_Record):
    """What an asset's or a check's function may give in the place of an ``Output``."""


@dataclass(frozen=True)
class DataVersion:
    value: str

    def __post_init__(self) -> None:
        if not isinstance(self.value, str):
            raise DagsterInvariantViolationError(f"A DataVersion is text, not a {type(self.value).__name__}.")


class Output(_Record, Generic[T]):
    is_empty = False
    """It stands for a result that has no value to store."""

    def __init__(
        self,
        value: T,
        output_name: str = RESULT,
        metadata: Mapping[str, Any] | None = None,
        data_version: DataVersion | None = None,
        *,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(data_version, DataVersion | None):
            raise DagsterInvariantViolationError(
                f"{data_version!r} is not a data version. Wrap it: DataVersion(...)."
            )
        self.value = value
        self.data_version = data_version
        self.output_name = output_name
        self.metadata = as_metadata(metadata)
        self.tags = tags

    def with_metadata(self, metadata: Mapping[str, Any] | None) -> "Output[T]":
        return Output(self.value, self.output_name, metadata, self.data_version, tags=self.tags)


class DynamicOutput(_Record, Generic[T]):
    is_empty = False

    def __init__(
        self, value: T, mapping_key: str, output_name: str = RESULT, metadata: Mapping[str, Any] | None = None
    ) -> None:
        self.value = value
        self.mapping_key = checked_name(mapping_key, "a dynamic output's part (its mapping_key)")
        self.output_name = output_name
        self.metadata = as_metadata(metadata)


class _AssetEvent(_Record):
    kind: EventKind

    def __init__(
        self,
        asset_key: AssetKey | str | Sequence[str],
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        partition: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        if isinstance(asset_key, str):
            asset_key = [part for part in re.split(r"[^A-Za-z0-9_]", asset_key) if part]
        self.asset_key = asset_key if isinstance(asset_key, AssetKey) else AssetKey(asset_key)
        self.description = description
        self.metadata = as_metadata(metadata)
        self.partition = partition
        self.tags = dict(tags or {})

    @property
    def label(self) -> str:
        return " ".join(self.asset_key.parts)

    def as_event(self) -> Event:
        tags, key = dict(self.tags), self.asset_key.to_user_string()
        partition = None if self.partition is None else str(self.partition)
        data, code = (tags.pop(f"dagster/{of}_version", None) for of in ("data", "code"))
        labels = {name: value for name, value in (("partition", partition), ("tags", tags)) if value}
        added = tuple(name for name in labels if name not in self.metadata)
        report = AssetReport(key, partition, data and str(data), code and str(code), labels=added)
        return Event(
            self.kind, key, self.description, None, recorded(as_metadata(labels) | self.metadata), report
        )

    @classmethod
    def restored(cls, report: AssetReport, message: str | None, metadata: Mapping[str, Metadata]) -> Self:
        entries = restored(metadata)
        labels = {name: entries.pop(name).value for name in report.labels if name in entries}
        versions = {"dagster/data_version": report.data_version, "dagster/code_version": report.code_version}
        tags = labels.get("tags", {}) | {tag: text for tag, text in versions.items() if text is not None}
        return cls(AssetKey.from_user_string(report.asset), message, entries, report.partition, tags)


class AssetMaterialization(_AssetEvent):
    kind = EventKind.MATERIALIZATION

    @staticmethod
    def file(
        path: str, description: str | None = None, asset_key: AssetKey | str | Sequence[str] | None = None
    ) -> "AssetMaterialization":
        return AssetMaterialization(asset_key or path, description, {"path": MetadataValue("path", path)})


class AssetObservation(_AssetEvent):
    kind = EventKind.OBSERVATION


class AssetCheckSeverity(Enum):
    WARN = "WARN"
    ERROR = "ERROR"


@dataclass(frozen=True)
class AssetCheckEvaluation:
    asset_key: AssetKey
    check_name: str
    passed: bool
    metadata: Mapping[str, Any] | None = None
    severity: AssetCheckSeverity = AssetCheckSeverity.ERROR
    description: str | None = None
    blocking: bool | None = None
    partition: str | None = None

    @property
    def asset_check_key(self) -> AssetCheckKey:
        return AssetCheckKey(self.asset_key, self.check_name)

    def as_event(self) -> Event:
        key, partition = self.asset_check_key.plain, self.partition and str(self.partition)
        report = AssetReport(
            key.asset, partition, check=key.name, warns=self.severity is AssetCheckSeverity.WARN
        )
        metadata = recorded(as_metadata(self.metadata))
        return Event(EventKind.CHECK, str(key), self.description, bool(self.passed), metadata, report)


class ExpectationResult(_Record):
    def __init__(
        self,
        success: bool,
        label: str | None = None,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self.success = bool(success)
        self.label = label or RESULT
        self.description = description
        self.metadata = as_metadata(metadata)

    def as_event(self) -> Event:
        return Event(
            EventKind.EXPECTATION, self.label, self.description, self.success, recorded(self.metadata)
        )


class TypeCheck(_Record):
    def __init__(
        self, success: bool, description: str | None = None, metadata: Mapping[str, Any] | None = None
    ) -> None:
        self.success = bool(success)
        self.description = description
        self.metadata = as_metadata(metadata)


UserEvent = AssetCheckEvaluation | AssetMaterialization | AssetObservation | ExpectationResult
AnyOutput = Output[Any] | DynamicOutput[Any]
