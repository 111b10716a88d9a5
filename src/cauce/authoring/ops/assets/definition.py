"""``AssetsDefinition``: an op or a graph, with the asset or the check that each of its ports stands for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Literal, Self, TypeVar

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.assets.specs import (
    MANAGER_ENTRY,
    AssetCheckSpec,
    AssetDep,
    AssetSpec,
    Prefix,
    named_key,
)
from cauce.authoring.ops.assets.step import StepAssets
from cauce.authoring.ops.composition import NodeDefinition, is_recording
from cauce.authoring.ops.dagster_types import Nothing
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvalidInvocationError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.hooks import HookDefinition, as_hooks
from cauce.authoring.ops.in_process.invocation import invoke
from cauce.authoring.ops.metadata import AssetCheckKey, AssetKey, AssetLike
from cauce.authoring.ops.op import OpDefinition
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition
from cauce.authoring.ops.partitions.mappings import BackfillPolicy, PartitionMapping
from cauce.authoring.ops.ports import DEFAULT_MANAGER, Out
from cauce.model.problems import Place, suggest

T = TypeVar("T")

_BY_OUTPUT = {
    "group_names_by_output_name": "group_name",
    "descriptions_by_output_name": "description",
    "metadata_by_output_name": "metadata",
    "tags_by_output_name": "tags",
    "owners_by_output_name": "owners",
    "code_versions_by_output_name": "code_version",
    "automation_conditions_by_output_name": "automation_condition",
    "auto_materialize_policies_by_output_name": "auto_materialize_policy",
    "freshness_policies_by_output_name": "freshness_policy",
}


def _by_key(attribute: str) -> Any:
    return property(lambda self: {spec.key: getattr(spec, attribute) for spec in self.specs})


class AssetsDefinition(AssetLike):
    def __init__(
        self,
        *,
        specs: Iterable[AssetSpec] = (),
        node_def: NodeDefinition | None = None,
        keys_by_input_name: Mapping[str, AssetKey] | None = None,
        keys_by_output_name: Mapping[str, AssetKey] | None = None,
        check_specs_by_output_name: Mapping[str, AssetCheckSpec] | None = None,
        can_subset: bool = False,
        resource_defs: Mapping[str, object] | None = None,
        backfill_policy: BackfillPolicy | None = None,
        observes: bool = False,
        **others: object,
    ) -> None:
        refuse_others("AssetsDefinition", others)
        self.specs = list(specs)
        self.node_def = node_def
        self.keys_by_input_name = dict(keys_by_input_name or {})
        self.keys_by_output_name = dict(keys_by_output_name or {})
        self.check_specs_by_output_name = dict(check_specs_by_output_name or {})
        self.can_subset = can_subset
        self.resource_defs = dict(resource_defs or {})
        self.backfill_policy = backfill_policy
        self.role: Literal["materializable", "observable", "external"] = (
            "external" if node_def is None else "observable" if observes else "materializable"
        )
        self.place: Place | None = (
            node_def.place if node_def else next((one.place for one in self.specs), None)
        )
        if node_def:
            self.__name__, self.__doc__ = node_def.name, node_def.description
        self._index()

    def _index(self) -> None:
        self.specs_by_key = {spec.key: spec for spec in self.specs}
        if len(self.specs_by_key) < len(self.specs):
            twice = next(spec.key for spec in self.specs if self.specs_by_key[spec.key] is not spec)
            raise DagsterInvalidDefinitionError(
                f"{self} has the key {twice.to_user_string()!r} twice. Rename one."
            )
        for check in self.check_specs if self.specs else ():
            if check.asset_key not in self.specs_by_key:
                name = check.asset_key.to_user_string()
                raise DagsterInvalidDefinitionError(
                    f"{self} has the check {check.name!r} of {name!r}, which is not one of its assets."
                    f"{suggest(name, (key.to_user_string() for key in self.specs_by_key))}"
                )

    def __str__(self) -> str:
        if self.node_def is None or len(self.specs) == 1:
            return f"Asset {', '.join(repr(spec.key.to_user_string()) for spec in self.specs)}"
        return f"{'Multi-asset' if self.specs else 'Check'} {self.node_def.name!r}"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.node_def is None:
            raise DagsterInvalidInvocationError(f"{self} is external, and has no function to call.")
        if is_recording() or not isinstance(self.node_def, OpDefinition):
            return self.node_def(*args, **kwargs)
        return invoke(self.node_def, args, kwargs, StepAssets.direct(self))

    group_names_by_key, descriptions_by_key = _by_key("group_name"), _by_key("description")
    metadata_by_key, tags_by_key, owners_by_key = _by_key("metadata"), _by_key("tags"), _by_key("owners")
    code_versions_by_key = _by_key("code_version")
    automation_conditions_by_key = _by_key("automation_condition")

    @property
    def keys(self) -> set[AssetKey]:
        return set(self.specs_by_key)

    @property
    def key(self) -> AssetKey:  # type: ignore[override]
        return self._only(self.specs, "assets").key

    @property
    def check_specs(self) -> list[AssetCheckSpec]:
        return list(self.check_specs_by_output_name.values())

    @property
    def check_keys(self) -> set[AssetCheckKey]:
        return {check.key for check in self.check_specs}

    @property
    def check_key(self) -> AssetCheckKey:
        return self._only(self.check_specs, "checks").key

    def _only(self, among: Sequence[T], what: str) -> T:
        if len(among) != 1:
            raise DagsterInvalidDefinitionError(
                f"{self} has {len(among)} {what}, and not one. Name one by its key."
            )
        return among[0]

    @property
    def op(self) -> OpDefinition:
        if not isinstance(self.node_def, OpDefinition):
            raise DagsterInvalidDefinitionError(f"{self} is not made by a single op.")
        return self.node_def

    @property
    def partitions_def(self) -> PartitionsDefinition | None:
        return next((spec.partitions_def for spec in self.specs if spec.partitions_def is not None), None)

    @property
    def asset_deps(self) -> dict[AssetKey, set[AssetKey]]:
        return {spec.key: {dep.asset_key for dep in spec.deps} for spec in self.specs}

    @property
    def dependency_keys(self) -> set[AssetKey]:
        return set(self.keys_by_input_name.values()).union(*self.asset_deps.values()) - self.keys

    @property
    def is_executable(self) -> bool:
        return self.node_def is not None

    def get_asset_spec(self, key: AssetKey | None = None) -> AssetSpec:
        return self.specs_by_key[key or self.key]

    def to_source_assets(self) -> list[AssetSpec]:
        return [self.to_source_asset(key) for key in self.specs_by_key]

    def to_source_asset(self, key: Any = None) -> AssetSpec:
        spec = self.get_asset_spec(key and AssetKey.from_coercible(key))
        external = spec.replace_attributes(deps=(), automation_condition=None)
        return external.with_io_manager_key(self.get_io_manager_key_for_asset_key(spec.key))

    def origin(self, output: str) -> tuple[str, str, Out]:
        """Return the path within it of the op that gives an output, and its name and port there."""
        definition, path = self.node_def, ""
        while isinstance(definition, GraphDefinition):
            handle = definition.returned[output]
            path, output = f"{path}.{handle.node}", handle.name
            definition = definition.node_dict[handle.node or ""].definition
        assert definition is not None
        return path, output, definition.outs[output]

    def get_output_name_for_asset_key(self, key: AssetKey) -> str:
        return next(name for name, one in self.keys_by_output_name.items() if one == key)

    def get_io_manager_key_for_asset_key(self, key: AssetKey) -> str:
        if self.role == "materializable":
            return self.origin(self.get_output_name_for_asset_key(key))[2].io_manager_key
        return str(self.specs_by_key[key].metadata.get(MANAGER_ENTRY, DEFAULT_MANAGER))

    def loaded_inputs(self) -> list[AssetKey]:
        """Return the assets whose values it takes, as opposed to those that only come before it."""
        ins = self.node_def.ins if self.node_def else {}
        return [key for name, key in self.keys_by_input_name.items() if ins[name].dagster_type is not Nothing]

    def map_asset_specs(self, fn: Callable[[AssetSpec], AssetSpec]) -> Self:
        twin = copy(self)
        twin.specs = list(map(fn, self.specs))
        if [spec.key for spec in twin.specs] != list(self.specs_by_key):
            raise DagsterInvalidDefinitionError(f"Mapping the specs of {self} cannot change their keys.")
        twin._index()
        return twin

    def with_resources(self, resource_defs: Mapping[str, object]) -> Self:
        twin = copy(self)
        twin.resource_defs = {**resource_defs, **self.resource_defs}
        return twin

    def with_hooks(self, hook_defs: Iterable[HookDefinition]) -> Self:
        twin = copy(self)
        if self.node_def is not None:
            twin.node_def = copy(self.node_def)
            twin.node_def.hooks = self.node_def.hooks | as_hooks(hook_defs)
        return twin

    def renamed(self, keys: Mapping[AssetKey, AssetKey]) -> Self:
        """Return a copy in which these assets, its own or upstream, have other keys."""

        def moved(deps: list[AssetDep]) -> list[AssetDep]:
            return [
                AssetDep(keys.get(one.asset_key, one.asset_key), partition_mapping=one.partition_mapping)
                for one in deps
            ]

        twin = copy(self)
        twin.specs = [
            one.replace_attributes(key=keys.get(one.key, one.key), deps=moved(one.deps)) for one in self.specs
        ]
        twin.keys_by_input_name = {name: keys.get(key, key) for name, key in self.keys_by_input_name.items()}
        twin.keys_by_output_name = {
            name: keys.get(key, key) for name, key in self.keys_by_output_name.items()
        }
        twin.check_specs_by_output_name = {
            name: copy(one) for name, one in self.check_specs_by_output_name.items()
        }
        for check in twin.check_specs:
            check.asset_key = keys.get(check.asset_key, check.asset_key)
            check.additional_deps = moved(check.additional_deps)
        twin._index()
        return twin

    @classmethod
    def from_graph(
        cls,
        node_def: NodeDefinition,
        /,
        *,
        keys_by_input_name: Mapping[str, AssetKey] | None = None,
        keys_by_output_name: Mapping[str, AssetKey] | None = None,
        key_prefix: Prefix = None,
        internal_asset_deps: Mapping[str, Iterable[AssetKey]] | None = None,
        partitions_def: PartitionsDefinition | None = None,
        partition_mappings: Mapping[str, PartitionMapping] | None = None,
        group_name: str | None = None,
        check_specs: Sequence[AssetCheckSpec] | None = None,
        **options: Any,
    ) -> Self:
        checks = by_output(check_specs)
        outputs = [name for name in node_def.outs if name not in checks]
        inputs, keys = dict(keys_by_input_name or {}), dict(keys_by_output_name or {})
        for given, known, what in ((inputs, node_def.ins, "input"), (keys | checks, node_def.outs, "output")):
            for name in given.keys() - known.keys():
                raise DagsterInvalidDefinitionError(
                    f"{node_def} has no {what} {name!r}.{suggest(name, known)}"
                )
        deps = {
            name: AssetDep(inputs.get(name, name), partition_mapping=(partition_mappings or {}).get(name))
            for name in node_def.ins
        }
        tables = {attribute: options.pop(argument, None) or {} for argument, attribute in _BY_OUTPUT.items()}
        specs = {}
        for name in outputs:
            key = named_key(keys.get(name), None, node_def.name if outputs == ["result"] else name)
            own = {
                attribute: table[name] for attribute, table in tables.items() if table.get(name) is not None
            }
            own.setdefault("description", node_def.description)
            spec = AssetSpec(key.with_prefix(key_prefix or ()), **own)
            specs[name] = spec.filled(group_name=group_name, partitions_def=partitions_def)
        return cls.of_node(
            node_def, deps, wired(specs, deps.values(), internal_asset_deps), checks, **options
        )

    from_op = from_graph

    @classmethod
    def of_node(
        cls,
        node_def: NodeDefinition,
        inputs: Mapping[str, AssetDep],
        specs: Mapping[str, AssetSpec],
        checks: Mapping[str, AssetCheckSpec],
        **options: Any,
    ) -> Self:
        """Each mapping is by the name of a port."""
        first: dict[AssetKey, str] = {}
        for name, dep in inputs.items():
            other = first.setdefault(dep.asset_key, name)
            if inputs[other].partition_mapping is not dep.partition_mapping:
                raise DagsterInvalidDefinitionError(
                    f"{node_def.name!r} takes {dep.asset_key.to_user_string()!r} as both {other!r} and "
                    f"{name!r}, but an asset has one partition mapping for each upstream asset. "
                    "Take it once, with a mapping that covers both."
                )
        return cls(
            specs=specs.values(),
            node_def=node_def,
            keys_by_input_name={name: dep.asset_key for name, dep in inputs.items()},
            keys_by_output_name={name: spec.key for name, spec in specs.items()},
            check_specs_by_output_name=checks,
            **options,
        )


def by_output(check_specs: Iterable[AssetCheckSpec] | None) -> dict[str, AssetCheckSpec]:
    checks: dict[str, AssetCheckSpec] = {}
    for check in check_specs or ():
        if checks.setdefault(check.get_python_identifier(), check) is not check:
            raise DagsterInvalidDefinitionError(
                f"Two checks are named {check.key.to_user_string()!r}. Rename one."
            )
    return checks


def wired(
    specs: Mapping[str, AssetSpec],
    deps: Iterable[AssetDep],
    internal: Mapping[str, Iterable[AssetKey]] | None,
) -> dict[str, AssetSpec]:
    """Have each output depend on all that its definition does, unless ``internal`` says on what."""
    outside = {dep.asset_key: dep for dep in deps}
    known = outside | {spec.key: AssetDep(spec) for spec in specs.values() if spec.key not in outside}
    for name in (internal or {}).keys() - specs.keys():
        raise DagsterInvalidDefinitionError(f"internal_asset_deps has {name!r}, which is not an output.")
    found = {}
    for name, spec in specs.items():
        keys = sorted(internal[name]) if internal and name in internal else list(outside)
        for key in (key for key in keys if key not in known):
            raise DagsterInvalidDefinitionError(
                f"internal_asset_deps has {key!r}, which is neither an input nor an output. Add it to deps."
            )
        found[name] = spec.merge_attributes(deps=map(known.__getitem__, keys)) if keys else spec
    return found


def as_definition(given: object) -> AssetsDefinition:
    if isinstance(given, AssetSpec):
        return AssetsDefinition(specs=[given], resource_defs=given.resource_defs)
    if not isinstance(given, AssetsDefinition):
        hint = " Unpack it with *." if isinstance(given, list | tuple) else ""
        raise DagsterInvalidDefinitionError(
            f"A {type(given).__name__} is among the assets. Give an @asset, a check or an AssetSpec.{hint}"
        )
    return given
