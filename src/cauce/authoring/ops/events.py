"""What an op yields or logs: its outputs, and news of the data that it touched."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

from cauce.authoring.ops.arguments import checked_name
from cauce.authoring.ops.metadata import AssetKey, MetadataValue, as_metadata, recorded
from cauce.model.events import Event, EventKind

RESULT = "result"
"""The name of an output that is not given one."""

T = TypeVar("T")


class _Record:
    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in vars(self).items())})"


class Output(_Record, Generic[T]):
    def __init__(
        self,
        value: T,
        output_name: str = RESULT,
        metadata: Mapping[str, Any] | None = None,
        *,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self.value = value
        self.output_name = output_name
        self.metadata = as_metadata(metadata)
        self.tags = tags

    def with_metadata(self, metadata: Mapping[str, Any] | None) -> "Output[T]":
        return Output(self.value, self.output_name, metadata, tags=self.tags)


class DynamicOutput(_Record, Generic[T]):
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
        labels = {name: value for name in ("partition", "tags") if (value := getattr(self, name))}
        metadata = recorded(as_metadata(labels) | self.metadata)
        return Event(self.kind, self.asset_key.to_user_string(), self.description, metadata=metadata)


class AssetMaterialization(_AssetEvent):
    kind = EventKind.MATERIALIZATION

    @staticmethod
    def file(
        path: str, description: str | None = None, asset_key: AssetKey | str | Sequence[str] | None = None
    ) -> "AssetMaterialization":
        return AssetMaterialization(asset_key or path, description, {"path": MetadataValue("path", path)})


class AssetObservation(_AssetEvent):
    kind = EventKind.OBSERVATION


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


UserEvent = AssetMaterialization | AssetObservation | ExpectationResult
AnyOutput = Output[Any] | DynamicOutput[Any]
