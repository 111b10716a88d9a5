"""Data that tasks declare in ``inlets`` and ``outlets``."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.model.spec import DatasetRef


@dataclass
class File:
    template_fields: ClassVar = ("url",)

    url: str
    type_hint: str | None = None

    def reference(self) -> DatasetRef:
        return DatasetRef("file", str(self.url))


@dataclass(kw_only=True)
class Table:
    template_fields: ClassVar = ("database", "cluster", "name")

    database: str
    cluster: str
    name: str
    description: str | None = None
    tags: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    owners: list[Any] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    type_hint: str | None = None

    def reference(self) -> DatasetRef:
        return DatasetRef("table", f"{self.cluster}/{self.database}.{self.name}")


class Condition:
    """Assets joined by ``&`` and ``|``, as a DAG's schedule."""

    def __and__(self, other: Condition) -> Condition:
        return AssetAll(self, other)

    def __or__(self, other: Condition) -> Condition:
        return AssetAny(self, other)


class _Combination(Condition):
    def __init__(self, *objects: Condition) -> None:
        self.objects = objects


class AssetAll(_Combination):
    pass


class AssetAny(_Combination):
    pass


class Asset(Condition):
    """Known by its name and its URI. Either one stands in for the other."""

    def __init__(
        self,
        name: str | None = None,
        uri: str | None = None,
        *,
        group: str = "asset",
        extra: dict[str, Any] | None = None,
    ) -> None:
        if not (name or uri):
            raise BadDefinition(f"{type(self).__name__} needs a name or a URI.")
        self.name, self.uri = str(name or uri), str(uri or name)
        self.group = group
        self.extra = extra or {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, uri={self.uri!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and (self.name, self.uri) == (other.name, other.uri)

    def __hash__(self) -> int:
        return hash((self.name, self.uri))

    def __fspath__(self) -> str:
        return self.uri

    def reference(self) -> DatasetRef:
        return DatasetRef("asset", self.uri)


class Dataset(Asset):
    def __init__(self, uri: str, extra: dict[str, Any] | None = None, **options: Any) -> None:
        super().__init__(uri=uri, extra=extra, **options)
