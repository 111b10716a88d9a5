"""What users say of an asset or a check, apart from the code that makes it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.assets.automation import FreshnessPolicy, condition_of
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.metadata import AssetCheckKey, AssetKey, AssetLike
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition, expect_partitions
from cauce.authoring.ops.partitions.mappings import BackfillPolicy, PartitionMapping
from cauce.authoring.ops.ports import In, Out
from cauce.authoring.ops.signatures import UNANNOTATED
from cauce.model.errors import users_place

Prefix = str | Sequence[str] | None
MANAGER_ENTRY = "dagster/io_manager_key"
_KIND_TAG = "dagster/kind/"


def key_of(given: Any) -> AssetKey:
    return given.key if isinstance(given, AssetLike) else AssetKey.from_coercible(given)


def named_key(key: Any, prefix: Prefix, name: str) -> AssetKey:
    if key is not None and prefix:
        raise DagsterInvalidDefinitionError(f"{name!r} has both a key and a key_prefix. Keep one.")
    return AssetKey(name).with_prefix(prefix or ()) if key is None else key_of(key)


def identifier(key: AssetKey) -> str:
    """Return what an asset's op or output is called."""
    return re.sub(r"\W", "_", key.to_python_identifier(), flags=re.ASCII)


class AssetDep:
    def __init__(
        self,
        asset: Any,
        *,
        partition_mapping: PartitionMapping | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(partition_mapping, PartitionMapping | None):
            raise DagsterInvalidDefinitionError(f"{partition_mapping!r} is not a partition mapping.")
        self.asset_key = key_of(asset)
        self.partition_mapping = partition_mapping
        self.metadata = metadata or {}


def as_deps(given: Iterable[Any] | None) -> list[AssetDep]:
    """A definition of several assets stands for them all."""
    if isinstance(given, str | AssetKey | AssetLike):
        raise DagsterInvalidDefinitionError("Dependencies come in a list. Write deps=[...].")
    deps: dict[AssetKey, AssetDep] = {}
    for one in given or ():
        for dep in (
            map(AssetDep, one.keys)
            if isinstance(one, AssetLike)
            else [one if isinstance(one, AssetDep) else AssetDep(one)]
        ):
            if dep.asset_key not in deps or dep.partition_mapping:
                deps[dep.asset_key] = dep
    return list(deps.values())


class AssetSpec(AssetLike):
    resource_defs: Mapping[str, object] = {}
    """Only a source asset has any."""

    def __init__(
        self,
        key: Any,
        *,
        deps: Iterable[Any] | None = None,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        skippable: bool = False,
        group_name: str | None = None,
        code_version: str | None = None,
        automation_condition: object = None,
        auto_materialize_policy: object = None,
        owners: Sequence[str] | None = None,
        tags: Mapping[str, str] | None = None,
        kinds: Iterable[str] | None = None,
        partitions_def: PartitionsDefinition | None = None,
        freshness_policy: FreshnessPolicy | None = None,
        legacy_freshness_policy: FreshnessPolicy | None = None,
        **others: object,
    ) -> None:
        refuse_others("An asset", others)
        self.key = key_of(key)
        self.place = users_place()
        self.deps = as_deps(deps)
        self.description = description
        self.metadata = dict(metadata or {})
        self.skippable = skippable
        self.group_name = group_name
        self.code_version = code_version
        self.automation_condition = condition_of(automation_condition, auto_materialize_policy)
        self.owners = owners or []
        self.tags = {**(tags or {}), **{f"{_KIND_TAG}{kind}": "" for kind in _listed(kinds, "kinds")}}
        self.partitions_def = partitions_def
        self.freshness_policy = freshness_policy or legacy_freshness_policy
        self._check()

    def _check(self) -> None:
        name = repr(self.key.to_user_string())
        expect_partitions(self.partitions_def, name)
        texts = {
            "key": self.key.parts,
            "group_name": [self.group_name or ""],
            "description": [self.description or ""],
            "code_version": [self.code_version or ""],
            "owners": _listed(self.owners, "owners"),
            "tags": [*self.tags, *self.tags.values()],
            "metadata": self.metadata,
        }
        for field, values in texts.items():
            for value in values:
                if not isinstance(value, str):
                    raise DagsterInvalidDefinitionError(
                        f"Asset {name} has {value!r} in its {field}. Give text."
                    )
        if not (self.key.parts and all(self.key.parts)):
            raise DagsterInvalidDefinitionError(f"The key {self.key.path} has an empty part. Remove it.")
        if not isinstance(self.freshness_policy, FreshnessPolicy | None):
            raise DagsterInvalidDefinitionError(f"The freshness_policy of {name} is not a FreshnessPolicy.")

    def __repr__(self) -> str:
        return f"AssetSpec({self.key.path})"

    @property
    def kinds(self) -> set[str]:
        return {tag.removeprefix(_KIND_TAG) for tag in self.tags if tag.startswith(_KIND_TAG)}

    @property
    def partition_mappings(self) -> dict[AssetKey, PartitionMapping]:
        return {dep.asset_key: dep.partition_mapping for dep in self.deps if dep.partition_mapping}

    def replace_attributes(self, **changes: Any) -> Self:
        twin = copy(self)
        kinds = changes.pop("kinds", self.kinds)
        refuse_others("replace_attributes", {name: 1 for name in changes if name not in vars(self)})
        vars(twin).update(changes)
        twin.key, twin.deps = key_of(twin.key), as_deps(twin.deps)
        twin.metadata, twin.owners = dict(twin.metadata or {}), twin.owners or []
        twin.automation_condition = condition_of(twin.automation_condition)
        plain = {tag: value for tag, value in (twin.tags or {}).items() if not tag.startswith(_KIND_TAG)}
        twin.tags = plain | {f"{_KIND_TAG}{kind}": "" for kind in sorted(kinds or ())}
        twin._check()
        return twin

    def merge_attributes(
        self,
        *,
        deps: Iterable[Any] = (),
        metadata: Mapping[str, Any] | None = None,
        owners: Sequence[str] = (),
        tags: Mapping[str, str] | None = None,
        kinds: Iterable[str] = (),
    ) -> Self:
        return self.replace_attributes(
            deps=[*self.deps, *deps],
            metadata={**self.metadata, **(metadata or {})},
            owners=[*self.owners, *owners],
            tags={**self.tags, **(tags or {})},
            kinds={*self.kinds, *kinds},
        )

    def with_io_manager_key(self, io_manager_key: str) -> Self:
        return self.merge_attributes(metadata={MANAGER_ENTRY: io_manager_key})

    def filled(self, **shared: Any) -> Self:
        """Take what its definition says of all its assets, or refuse a contradiction."""
        given = {name: value for name, value in shared.items() if value is not None}
        for name, value in given.items():
            if getattr(self, name) not in (None, value):
                raise DagsterInvalidDefinitionError(
                    f"{self.key.to_user_string()!r} is given two different values for {name}. Keep one."
                )
        return self.replace_attributes(**given) if given else self


def _listed(given: Iterable[str] | None, what: str) -> list[str]:
    if isinstance(given, str):
        raise DagsterInvalidDefinitionError(f"An asset's {what} come in a list. Write [{given!r}].")
    return sorted(given) if isinstance(given, set | frozenset) else list(given or ())


class AssetIn:
    def __init__(
        self,
        key: Any = None,
        metadata: Mapping[str, Any] | None = None,
        key_prefix: Prefix = None,
        input_manager_key: str | None = None,
        partition_mapping: PartitionMapping | None = None,
        dagster_type: Any = UNANNOTATED,
    ) -> None:
        self.key, self.key_prefix = key, key_prefix
        self.partition_mapping = partition_mapping
        self.port = In(dagster_type, metadata=metadata, input_manager_key=input_manager_key)

    def dep(self, name: str) -> AssetDep:
        return AssetDep(named_key(self.key, self.key_prefix, name), partition_mapping=self.partition_mapping)


class AssetOut:
    def __init__(
        self,
        key_prefix: Prefix = None,
        key: Any = None,
        dagster_type: Any = UNANNOTATED,
        description: str | None = None,
        is_required: bool = True,
        io_manager_key: str | None = None,
        *,
        backfill_policy: BackfillPolicy | None = None,
        **attributes: Any,
    ) -> None:
        self.key, self.key_prefix = key, key_prefix
        self.backfill_policy = backfill_policy
        self.port = Out(dagster_type, description, is_required, io_manager_key)
        self._spec = AssetSpec("output", description=description, skippable=not is_required, **attributes)

    @classmethod
    def from_spec(cls, spec: AssetSpec, **options: Any) -> Self:
        manager: dict[str, Any] = {
            "io_manager_key": spec.metadata.get(MANAGER_ENTRY),
            "is_required": not spec.skippable,
        }
        out = cls(key=spec.key, **manager | options)
        out._spec = spec
        return out

    def spec(self, name: str) -> AssetSpec:
        return self._spec.replace_attributes(key=named_key(self.key, self.key_prefix, name))


class AssetCheckSpec:
    def __init__(
        self,
        name: str,
        *,
        asset: Any,
        description: str | None = None,
        additional_deps: Iterable[Any] | None = None,
        blocking: bool = False,
        metadata: Mapping[str, Any] | None = None,
        automation_condition: object = None,
        partitions_def: PartitionsDefinition | None = None,
    ) -> None:
        """With a ``partitions_def``, its inputs cover its run's partitions. Without one, they cover all."""
        if not (isinstance(name, str) and name):
            raise DagsterInvalidDefinitionError(f"{name!r} cannot be the name of a check. Give some text.")
        self.name = name
        self.asset_key = key_of(asset)
        self.description = description
        self.additional_deps = as_deps(additional_deps)
        self.blocking = bool(blocking)
        self.metadata = metadata or {}
        self.automation_condition = condition_of(automation_condition)
        self.partitions_def = partitions_def

    @property
    def key(self) -> AssetCheckKey:
        return AssetCheckKey(self.asset_key, self.name)

    def get_python_identifier(self) -> str:
        return f"{identifier(self.asset_key)}_{identifier(AssetKey(self.name))}"
