"""A set of assets, checked as a whole: who makes each, and the plain data that describes them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from cauce.authoring.ops.assets.definition import AssetsDefinition, as_definition
from cauce.authoring.ops.assets.parts import Part, parts_of
from cauce.authoring.ops.assets.specs import MANAGER_ENTRY, AssetCheckSpec, AssetSpec
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, refusing_as
from cauce.authoring.ops.events import RESULT
from cauce.authoring.ops.metadata import AssetKey, described_metadata
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition
from cauce.authoring.ops.ports import DEFAULT_MANAGER, Out
from cauce.model import assets as plain
from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_selections import resolve
from cauce.model.partition_mappings import Edge, default_mapping, misfit
from cauce.model.partitions import ByDimension, Overlap, PartitionMapping
from cauce.model.problems import Problem, suggest
from cauce.model.targets import CheckKey


class Catalog:
    """Assets go by their keys as text."""

    def __init__(
        self,
        assets: Iterable[object],
        resources: Mapping[str, object] | None = None,
    ) -> None:
        self.definitions = _linked([as_definition(one) for one in {id(one): one for one in assets}.values()])
        self.specs: dict[str, AssetSpec] = {}
        self.owners: dict[str, AssetsDefinition] = {}
        """It lacks the assets that are only named."""
        self.checks: dict[CheckKey, AssetCheckSpec] = {}
        self.resources = dict(resources or {})
        for definition in self.definitions:
            self._add(definition)
        for key in [key for definition in self.definitions for key in _named(definition)]:
            if (text := key.to_user_string()) not in self.specs:
                self.specs[text] = AssetSpec(key)
        self.parts = parts_of(self.definitions, self._in_order())
        self.makers: dict[str | CheckKey, Part] = {
            key: part for part in self.parts.values() for key in part.outputs
        }

    def _add(self, definition: AssetsDefinition) -> None:
        for spec in definition.specs:
            if (
                first := self.owners.setdefault(key := spec.key.to_user_string(), definition)
            ) is not definition:
                raise DagsterInvalidDefinitionError(
                    f"The asset key {key!r} is already used at {first.place}. Rename one, "
                    "or give it a key_prefix.",
                    definition.place,
                )
            self.specs[key] = spec
        for check in definition.check_specs:
            if self.checks.setdefault(check.key.plain, check) is not check:
                raise DagsterInvalidDefinitionError(
                    f"Two checks are named {check.key.to_user_string()!r}. Rename one.", definition.place
                )
        for key, resource in definition.resource_defs.items():
            if self.resources.setdefault(key, resource) is not resource:
                raise DagsterInvalidDefinitionError(
                    f"{definition} has a resource {key!r}, and so do the other definitions. Give each its "
                    "own key, or both the same object.",
                    definition.place,
                )

    def _in_order(self) -> dict[str, list[str]]:
        """Return each asset's parents, with every asset after its own."""
        parents = {
            key: [dep.asset_key.to_user_string() for dep in spec.deps if dep.asset_key != spec.key]
            for key, spec in self.specs.items()
        }
        try:
            return {key: parents[key] for key in TopologicalSorter(parents).static_order()}
        except CycleError as error:
            cycle = error.args[1]
            raise DagsterInvalidDefinitionError(
                f"Assets depend on each other: {' -> '.join(cycle)}. Remove one of these dependencies.",
                self.owners[cycle[0]].place,
            ) from None

    def unknown_inputs(self, definitions: Iterable[AssetsDefinition]) -> Iterator[Problem]:
        for definition in definitions:
            for key in (one.to_user_string() for one in definition.loaded_inputs()):
                if key not in self.owners:
                    yield Problem(
                        f"{definition} takes {key!r}, which is not among the "
                        f"assets.{suggest(key, self.owners)} "
                        f"Add that asset, or AssetSpec({key.split('/')!r}) if it is made elsewhere. "
                        "If it is a resource, annotate the parameter.",
                        definition.place,
                    )

    def refuse_unknown_inputs(self, definitions: Iterable[AssetsDefinition]) -> None:
        for problem in self.unknown_inputs(definitions):
            raise DagsterInvalidDefinitionError(problem.message, problem.place)

    def origin(self, key: str) -> tuple[str | None, str, Out]:
        """Return the step and the output that give an asset, and their port."""
        if key in self.makers and self.owners[key].role == "materializable":
            return self.makers[key].origin(key)
        return None, RESULT, Out(io_manager_key=self.specs[key].metadata.get(MANAGER_ENTRY, DEFAULT_MANAGER))

    def edge(self, upstream: str, user: AssetSpec | None, own: PartitionsDefinition | None) -> Edge:
        """Take a partitioned asset, and the asset that depends on it, unless that is a check."""
        above = self.specs[upstream]
        assert above.partitions_def is not None
        ends = above.partitions_def.spec, own.spec if own else None
        given = user.partition_mappings.get(above.key) if user else None
        return Edge(*ends, given.compile(*ends) if given else default_mapping(*ends))

    @cached_property
    def graph(self) -> AssetGraph:
        checks = defaultdict(list)
        for key in self.checks:
            checks[key.asset].append(key)
        graph = AssetGraph(self._compiled(key, spec, checks.get(key, [])) for key, spec in self.specs.items())
        # A condition may select among the assets, so it is compiled once they all are.
        return AssetGraph([self._automated(asset, graph) for asset in graph.assets.values()])

    def _compiled(self, key: str, spec: AssetSpec, checks: list[CheckKey]) -> plain.AssetSpec:
        owner, part = self.owners.get(key), self.makers.get(key)
        node, output = part.origin(key)[:2] if part else (None, None)
        policy, place = (owner.backfill_policy, owner.place) if owner else (None, None)
        kind = part.node_def.tags.get("dagster/compute_kind") if part else None
        with refusing_as(DagsterInvalidDefinitionError, place):
            upstream = tuple(self._dependency(spec, dep.asset_key) for dep in spec.deps)
        return plain.AssetSpec(
            key,
            owner.role if owner else "external",
            upstream,
            None,
            node,
            output,
            part.unit if part else None,
            spec.partitions_def.spec if spec.partitions_def else None,
            policy.max_partitions_per_run if policy else 1,
            tuple(map(self._compiled_check, checks)),
            spec.code_version,
            spec.freshness_policy.spec if spec.freshness_policy else None,
            group=spec.group_name or "default",
            kinds=tuple(sorted(spec.kinds)) or ((kind,) if kind else ()),
            owners=tuple(spec.owners),
            tags=spec.tags,
            description=spec.description,
            metadata=described_metadata(spec.metadata),
            place=place,
            declared=owner is not None,
        )

    def _compiled_check(self, key: CheckKey) -> plain.CheckSpec:
        check, part = self.checks[key], self.makers[key]
        return plain.CheckSpec(
            check.name, *part.origin(key)[:2], check.blocking, check.description, unit=part.unit
        )

    def _dependency(self, spec: AssetSpec, upstream: AssetKey) -> plain.Dependency:
        key, own, mapping = upstream.to_user_string(), spec.key.to_user_string(), None
        if self.specs[key].partitions_def is not None:
            edge = self.edge(key, spec, spec.partitions_def)
            if fault := misfit(edge.mapping, edge.upstream, edge.downstream):
                raise DagsterInvalidDefinitionError(
                    f"The partitions of {own!r} cannot be mapped to those of {key!r}: {fault}."
                )
            mapping = edge.mapping if upstream in spec.partition_mappings else None
        if key == own and not _looks_back(mapping):
            raise DagsterInvalidDefinitionError(
                f"{own!r} depends on itself. Remove that, or make it a dependency on earlier partitions with "
                "TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)."
            )
        return plain.Dependency(key, mapping)

    def _automated(self, asset: plain.AssetSpec, graph: AssetGraph) -> plain.AssetSpec:
        def compiled(of: AssetSpec | AssetCheckSpec, upstream: set[str]) -> plain.Automation | None:
            if (condition := of.automation_condition) is None:
                return None
            with refusing_as(DagsterInvalidDefinitionError, asset.place):
                return condition.compile(upstream, lambda tree: resolve(tree, graph).assets)

        spec = self.specs[asset.key]
        if not (spec.automation_condition or asset.checks):
            return asset
        checks = tuple(
            replace(one, automation=compiled(self.checks[CheckKey(asset.key, one.name)], {asset.key}))
            for one in asset.checks
        )
        return replace(asset, automation=compiled(spec, {one.asset for one in asset.upstream}), checks=checks)


def _looks_back(mapping: PartitionMapping | None) -> bool:
    if isinstance(mapping, ByDimension):
        return any(_looks_back(link.mapping) for link in mapping.links)
    return isinstance(mapping, Overlap) and mapping.start_offset < 0 and mapping.end_offset < 0


def _named(definition: AssetsDefinition) -> Iterator[AssetKey]:
    yield from definition.keys_by_input_name.values()
    yield from (dep.asset_key for spec in definition.specs for dep in spec.deps)
    for check in definition.check_specs:
        yield check.asset_key
        yield from (dep.asset_key for dep in check.additional_deps)


def _linked(definitions: list[AssetsDefinition]) -> list[AssetsDefinition]:
    """Let a bare name stand for the one asset of the same group whose key ends in it.

    A name with slashes stands for the key that is written the same, as both are one asset on record.
    """
    keys = {key for definition in definitions for key in definition.specs_by_key}
    written = {text: key for key in keys if "/" in (text := key.to_user_string())}
    namesakes = defaultdict(list)
    for spec in (spec for definition in definitions for spec in definition.specs if len(spec.key.parts) > 1):
        namesakes[spec.group_name or "default", spec.key.parts[-1:]].append(spec.key)

    def meant(definition: AssetsDefinition) -> Iterator[tuple[AssetKey, AssetKey]]:
        for key in (key for key in _named(definition) if key not in keys):
            if same := written.get(key.to_user_string()):
                yield key, same
        for spec in definition.specs:
            for key in (dep.asset_key for dep in spec.deps if dep.asset_key not in keys):
                found = [
                    one
                    for one in namesakes.get((spec.group_name or "default", key.parts), ())
                    if one != spec.key
                ]
                if len(found) == 1:
                    yield key, found[0]

    if not written:
        return definitions
    return [one.renamed(changes) if (changes := dict(meant(one))) else one for one in definitions]
