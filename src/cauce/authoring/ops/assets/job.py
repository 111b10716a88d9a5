"""A job of assets. Its work for a run, and for an attempt, is in proportion to what those select."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

from cauce.authoring.ops.assets.catalog import Catalog
from cauce.authoring.ops.assets.parts import Key, Part, outputs_of
from cauce.authoring.ops.assets.specs import AssetCheckSpec
from cauce.authoring.ops.assets.step import Made, StepAssets
from cauce.authoring.ops.composition import Call, Node
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvalidSubsetError, refusing_as
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.job import JobDefinition
from cauce.authoring.ops.op import OpDefinition
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition, present
from cauce.authoring.ops.partitions.slices import Slice
from cauce.authoring.ops.plan import Plan, Step, Upstream, members
from cauce.model import assets as plain
from cauce.model.partition_keys import Present
from cauce.model.problems import Place, suggest
from cauce.model.spec import DatasetRef, InputSpec, Source
from cauce.model.targets import CheckKey, Product, Target


class AssetJobDefinition(JobDefinition):
    has_assets = True

    def __init__(
        self, catalog: Catalog, name: str, place: Place | None, target: Target | None, **options: Any
    ) -> None:
        """Without a target, it is the implicit job of the catalog."""
        self.catalog = catalog
        self.is_implicit = target is None
        self.place = place
        self._chosen: dict[Part, list[Key]] = {}
        self._describe(name, **options)
        self.resource_defs = dict(catalog.resources)
        keys: list[Key] = (
            [*catalog.makers] if target is None else [*(target.assets or ()), *(target.checks or ())]
        )
        if keys and not self.is_implicit:
            with refusing_as(DagsterInvalidDefinitionError, place, f"Job {name!r}: "):
                self._check_selection(keys)
                catalog.graph.shared_partitions(key for key in keys if isinstance(key, str))
        self._choose(keys)
        if not self.is_implicit:
            self._adopt_partitions(self._own_partitions())

    def _choose(self, keys: Iterable[Key]) -> None:
        self._chosen = {}
        for key in keys:
            part = self.catalog.makers[key]
            if part.definition.can_subset:
                self._chosen.setdefault(part, []).append(key)
            elif part not in self._chosen:
                self._chosen[part] = list(part.outputs)
        for cached in ("graph", "plan", "keys"):
            vars(self).pop(cached, None)

    @cached_property
    def keys(self) -> dict[Key, None]:
        return dict.fromkeys(key for keys in self._chosen.values() for key in keys)

    def _own_partitions(self) -> PartitionsDefinition | None:
        """Those of its assets or, failing that, of the assets that it checks."""
        specs = self.catalog.specs
        assets = (key for key in self.keys if isinstance(key, str))
        checked = (key.asset for key in self.keys if not isinstance(key, str))
        found = (specs[key].partitions_def for keys in (assets, checked) for key in keys)
        return next((one for one in found if one is not None), None)

    @cached_property
    def graph(self) -> GraphDefinition:  # type: ignore[override]
        nodes = (Node(part.name, Call(part.node_def), {}, part.definition.place) for part in self._chosen)
        return GraphDefinition.of_nodes(self.name, nodes)

    @cached_property
    def plan(self) -> Plan:  # type: ignore[override]
        plan = Plan(self.graph, {part.name: self._feeds(part) for part in self._chosen})
        for part, keys in self._chosen.items():
            if part.definition.can_subset and isinstance(part.node_def, GraphDefinition):
                needed = {path for key in keys for path in plan.ancestry(part.origin(key)[0])}
                plan.steps = {
                    path: step
                    for path, step in plan.steps.items()
                    if path in needed or step.key[1] != part.name
                }
        return plan

    def _feeds(self, part: Part) -> dict[str, Upstream]:
        feeds = {}
        for name, key in part.definition.keys_by_input_name.items():
            asset, own = key.to_user_string(), part.node_def.ins[name].input_manager_key
            feeds[name] = Upstream(asset, own or self.catalog.origin(asset)[2].io_manager_key)
        return feeds

    # What a run selects.

    def _select_ops(self, op_selection: Sequence[str]) -> None:
        raise DagsterInvalidSubsetError(f"Job {self.name!r} is made of assets. Use asset_selection.")

    def is_elsewhere(self, name: str) -> bool:
        return name in self.catalog.parts and name not in self.graph.node_dict

    def narrowed(self, target: Target | None, node: str | None = None) -> Self:
        if node is None and target in (None, Target()):
            return self
        twin = copy(self)
        if node is None:
            twin._choose(self._targeted(target))
        else:
            twin._choose(_within(self._chosen[self.catalog.parts[node.partition(".")[0]]], target))
        if target and target.partition is not None and self.partitions_def is None:
            twin.partitions_def = twin._own_partitions() or (
                self.narrowed(target).partitions_def if node else None
            )
        return twin

    def _targeted(self, target: Target | None) -> list[Key]:
        if target is None or target.is_whole:
            return list(self.keys)
        assets = (
            [key for key in self.keys if isinstance(key, str)] if target.assets is None else target.assets
        )
        if target.checks is not None:
            return [*assets, *target.checks]
        of_assets = (CheckKey(key, check.name) for key in assets for check in self.catalog.graph[key].checks)
        return [*assets, *(key for key in of_assets if key in self.keys)]

    def _check_selection(self, keys: Iterable[Key]) -> None:
        assets, checks = _sorted_out(keys)
        self.catalog.graph.check_selection(assets, checks)

    def check_target(self, target: Target, now: Present) -> None:
        with refusing_as(DagsterInvalidSubsetError, self.place):
            keys = self._targeted(target)
            self._check_selection(keys)
        for key in (key for key in keys if key not in self.keys):
            hint = suggest(str(key), map(str, self.keys))
            raise DagsterInvalidSubsetError(
                f"{str(key)!r} is not part of the job {self.name!r}.{hint}", self.place
            )
        self.catalog.refuse_unknown_inputs({self.catalog.makers[key].definition for key in keys})
        assets, checks = _sorted_out(keys)
        if self.partitions_def is not None and target.partition is not None:
            super().check_target(Target(partition=target.partition), now)
        else:
            self.catalog.graph.check_partition(assets, (key.asset for key in checks), target.partition, now)

    # Steps.

    def assets_of(self, step: Step, covered: Slice | None) -> StepAssets:
        part = self.catalog.parts[str(step.key[1])]
        chosen, definition = set(self._chosen[part]), part.definition
        selected: dict[tuple[str, str], Made] = {}
        others: dict[tuple[str, str], Made] = {}
        for key, output in outputs_of(definition).items():
            path, inner, _ = definition.origin(output)
            (selected if key in chosen else others)[part.name + path, inner] = part.made(output)
        if covered is None:
            # The server starts a run without asking, when nothing is wrong with its config.
            self.catalog.graph.check_partition(_sorted_out(chosen)[0], (), None, present())
        inputs = {
            name: self.catalog.specs[one.asset].key
            for name, one in step.feeds.items()
            if isinstance(one, Upstream)
        }
        return StepAssets(definition, step.id, selected, others, inputs, self.catalog, covered)

    def declared_assets(self) -> Sequence[plain.AssetSpec]:
        return list(self.catalog.graph.assets.values()) if self.is_implicit else ()

    def node_fields(self, step: Step, ports: list[InputSpec]) -> dict[str, Any]:
        part = self.catalog.parts[str(step.key[1])]
        fed = {name: feed.asset for name, feed in step.feeds.items() if isinstance(feed, Upstream)}
        needs = self._needs(part, step)
        names = {asset: name for name, asset in fed.items()}
        types = {port.name: port.type for port in ports}
        inputs = [port for port in ports if port.name not in fed]
        for asset in needs:
            name = names.get(asset, asset)
            inputs.append(self._port(name, asset, part, types.get(name)))
            if part.definition.specs:
                blocking = (
                    CheckKey(asset, one.name) for one in self.catalog.graph[asset].checks if one.blocking
                )
                inputs += (self._port(str(key), key, part) for key in blocking if key in self.keys)
        made = [key for key in self._chosen[part] if self._helps(step, part, key)]
        return {
            "inputs": tuple(inputs),
            "kind": "asset" if part.definition.specs else "check",
            "products": tuple(map(_product, made)),
            "inlets": tuple(DatasetRef("asset", asset) for asset in needs),
            "outlets": tuple(
                DatasetRef("asset", key)
                for key in made
                if isinstance(key, str)
                and part.definition.role == "materializable"
                and part.origin(key)[0] == step.id
            ),
        }

    def _helps(self, step: Step, part: Part, key: Key) -> bool:
        is_whole = isinstance(part.node_def, OpDefinition) or not part.definition.can_subset
        return is_whole or step.id in self.plan.ancestry(part.origin(key)[0])

    def _needs(self, part: Part, step: Step) -> list[str]:
        """Return the assets that a step follows. In a graph, those that no op takes precede the first."""
        taken = [
            one.asset for feed in step.feeds.values() for one in members(feed) if isinstance(one, Upstream)
        ]
        declared = [asset for key in self._chosen[part] for asset in self._upstream(part, key)]
        if isinstance(part.node_def, GraphDefinition):
            inputs = {key.to_user_string() for key in part.definition.keys_by_input_name.values()}
            declared = [] if any(step.taps()) else [asset for asset in declared if asset not in inputs]
        elif part.is_split:
            taken = []
        return [asset for asset in dict.fromkeys([*taken, *declared]) if asset not in part.outputs]

    def _upstream(self, part: Part, key: Key) -> Iterator[str]:
        made = part.made(part.outputs[key])
        if isinstance(made, AssetCheckSpec):
            yield made.asset_key.to_user_string()
        deps = made.additional_deps if isinstance(made, AssetCheckSpec) else made.deps
        yield from (dep.asset_key.to_user_string() for dep in deps)

    def _port(self, name: str, key: Key, own: Part, kind: str | None = None) -> InputSpec:
        if key not in self.keys or (maker := self.catalog.makers[key]) is own:
            return InputSpec(name, type=kind)
        source = Source(*maker.origin(key)[:2])
        return InputSpec(name, (source,), kind, isinstance(key, str), _product(key))

    def output_of(self, asset: str) -> tuple[str, str]:
        if asset not in self.keys:
            return super().output_of(asset)
        return self.catalog.makers[asset].origin(asset)[:2]


def _product(key: Key) -> Product:
    return Product(key) if isinstance(key, str) else Product(*key)


def _sorted_out(keys: Iterable[Key]) -> tuple[list[str], list[CheckKey]]:
    every = list(keys)
    return [key for key in every if isinstance(key, str)], [key for key in every if not isinstance(key, str)]


def _within(keys: list[Key], target: Target | None) -> list[Key]:
    if target is None or target.is_whole:
        return keys
    assets, checks = (None if some is None else set(some) for some in (target.assets, target.checks))

    def is_wanted(key: Key) -> bool:
        if checks is not None and not isinstance(key, str):
            return key in checks
        return assets is None or (key if isinstance(key, str) else key.asset) in assets

    return list(filter(is_wanted, keys))
