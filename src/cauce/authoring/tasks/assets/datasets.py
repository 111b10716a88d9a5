"""Data that tasks declare in ``inlets`` and ``outlets``, and that DAGs wait for."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit, urlunsplit

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.lineage.naming import of_path
from cauce.model import starters
from cauce.model.runtime import current
from cauce.model.spec import DatasetRef


@dataclass
class File:
    template_fields: ClassVar = ("url",)

    url: str
    type_hint: str | None = None

    def reference(self) -> DatasetRef:
        return DatasetRef("file", str(self.url))


@dataclass(kw_only=True)
class User:
    template_fields: ClassVar = ("email", "first_name", "last_name")

    email: str
    first_name: str | None = None
    last_name: str | None = None


@dataclass(kw_only=True)
class Tag:
    template_fields: ClassVar = ("tag_name",)

    tag_name: str


@dataclass(kw_only=True)
class Column:
    template_fields: ClassVar = ("name", "description", "data_type", "tags")

    name: str
    data_type: str
    description: str | None = None
    tags: list[Tag] = field(default_factory=list)


@dataclass(kw_only=True)
class Table:
    template_fields: ClassVar = (
        "database",
        "cluster",
        "name",
        "description",
        "tags",
        "columns",
        "owners",
        "extra",
    )

    database: str
    cluster: str
    name: str
    description: str | None = None
    tags: list[Tag] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    owners: list[User] = field(default_factory=list)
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

    def assets(self) -> Iterator[Asset]:
        raise NotImplementedError

    def compile(self) -> starters.Condition | str:
        raise NotImplementedError


class _Combination(Condition):
    how: ClassVar[Literal["all", "any"]]

    def __init__(self, *objects: Condition) -> None:
        self.objects: list[Condition] = []
        for one in objects:
            if not isinstance(one, Condition):
                raise BadDefinition(f"{one!r} is not an asset. Write it as Asset(...) or Dataset(...).")
            self.objects += one.objects if isinstance(one, _Combination) and one.how == self.how else [one]

    def assets(self) -> Iterator[Asset]:
        return (asset for one in self.objects for asset in one.assets())

    def compile(self) -> starters.Condition:
        return starters.Condition(self.how, tuple(one.compile() for one in self.objects))


class AssetAll(_Combination):
    how = "all"


class AssetAny(_Combination):
    how = "any"


class Asset(Condition):
    """Known by its URI. Without one, its name stands in."""

    def __init__(
        self,
        name: str | None = None,
        uri: str | None = None,
        *,
        group: str = "asset",
        extra: dict[str, Any] | None = None,
        watchers: object = None,
        access_control: object = None,
    ) -> None:
        if not (name or uri):
            raise BadDefinition(f"{type(self).__name__} needs a name or a URI.")
        if watchers:
            raise BadDefinition(
                "Cauce has no asset watchers. Have a sensor task with this outlet wait instead."
            )
        if access_control:
            current().warn("An asset's access_control has no effect: Cauce has no teams.")
        self.uri = _normal(str(uri or name))
        self.name = str(name) if name and uri else self.uri
        self.group = group
        self.extra = extra or {}

    @staticmethod
    def ref(*, name: str | None = None, uri: str | None = None) -> Asset:
        """An update is found by its asset's name as well as by the URI."""
        return Asset(name or uri)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, uri={self.uri!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and self.uri == other.uri

    def __hash__(self) -> int:
        return hash(self.uri)

    def __fspath__(self) -> str:
        return self.uri

    def is_meant_by(self, key: object) -> bool:
        if isinstance(key, Asset):
            return key == self or key.name == self.name
        return isinstance(key, str) and (key == self.name or _normal(key) == self.uri)

    def reference(self) -> DatasetRef:
        return DatasetRef("asset", self.uri)

    def assets(self) -> Iterator[Asset]:
        yield self

    def compile(self) -> str:
        return self.uri


class Dataset(Asset):
    def __init__(self, uri: str, extra: dict[str, Any] | None = None, **options: Any) -> None:
        super().__init__(uri=uri, extra=extra, **options)


class WritesTo(Asset):
    """Updated when a task that succeeds is seen to write a table or a file, whatever it declares."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        if not (text := os.fspath(location)):
            raise BadDefinition("WritesTo needs a path or a URI.")
        super().__init__(text)
        where = of_path(text).name if "://" not in text else self.uri if "@" in text else text
        self.name = self.uri = f"{starters.WRITES_TO}{where}"


@dataclass(frozen=True)
class AssetAlias(Condition):
    """An outlet that stands for the assets which the task names as it runs."""

    name: str
    group: str = field(default="asset", compare=False)

    def is_meant_by(self, key: object) -> bool:
        return key in (self, self.name)

    def assets(self) -> Iterator[Asset]:
        return iter(())

    def compile(self) -> str:
        return f"alias {self.name}"


@dataclass
class AssetAccessControl:
    producer_teams: Any = None
    consumer_teams: Any = None
    allow_global: bool = True


def partitions_of(name: str) -> str:
    """Return the name that finds an asset's partitioned updates, which start no unpartitioned DAG."""
    return f"partitions of {name}"


def as_asset(given: Asset | str) -> Asset:
    return given if isinstance(given, Asset) else Asset(given)


def _normal(uri: str) -> str:
    """Spell a URI one way, so that a stray slash does not part a producer from its consumer."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return uri
    if not parts.scheme or parts.scheme.startswith("x-"):
        return uri
    # The URI is stored and shown, so it keeps no password.
    host = parts.netloc.rpartition("@")[2] if parts.password else parts.netloc
    query = urlencode(sorted(parse_qsl(parts.query)))
    return urlunsplit((parts.scheme, host, parts.path.rstrip("/") or "/", query, ""))
