"""Assets, indexed by what depends on what, and the rules for running some of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Self

from cauce.model.assets import AssetSpec, CheckSpec
from cauce.model.partition_keys import Present
from cauce.model.partition_mappings import Edge, default_mapping
from cauce.model.partitions import KeyRange, Partitions
from cauce.model.problems import NotFound, Refusal, suggest
from cauce.model.targets import CheckKey


class AssetGraph:
    def __init__(self, assets: Iterable[AssetSpec]) -> None:
        self.assets = {asset.key: asset for asset in assets}

    @classmethod
    def merged(cls, files: Iterable[Sequence[AssetSpec]]) -> Self:
        """A file that gathers a project's assets has the last word on them, and a mere mention the first."""
        every = (asset for assets in sorted(files, key=len) for asset in assets)
        return cls(sorted(every, key=lambda one: (one.declared, one.role != "external")))

    def __getitem__(self, key: str) -> AssetSpec:
        if key not in self.assets:
            raise NotFound(f"There is no asset {key!r}.{suggest(key, self.assets)}")
        return self.assets[key]

    @cached_property
    def checks(self) -> dict[CheckKey, CheckSpec]:
        return {CheckKey(key, one.name): one for key, asset in self.assets.items() for one in asset.checks}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for key in self.assets:
            for parent in self.parents(key):
                children[parent].append(key)
        return children

    @cached_property
    def _units(self) -> dict[tuple[str | None, str], list[str | CheckKey]]:
        units: dict[tuple[str | None, str], list[str | CheckKey]] = defaultdict(list)
        for key, asset in self.assets.items():
            if asset.unit:
                units[asset.workflow, asset.unit].append(key)
            for check in asset.checks:
                if check.unit:
                    units[asset.workflow, check.unit].append(CheckKey(key, check.name))
        return units

    def parents(self, key: str) -> list[str]:
        """An asset that depends on its own earlier partitions is not its own parent."""
        return [
            one.asset for one in self.assets[key].upstream if one.asset != key and one.asset in self.assets
        ]

    def children(self, key: str) -> list[str]:
        return self._children.get(key, [])

    def follows_itself(self, key: str) -> bool:
        return any(one.asset == key for one in self.assets[key].upstream)

    def in_order(self, keys: Iterable[str]) -> list[str]:
        """Return them with each after its parents."""
        return self._sorted({key: self.parents(key) for key in sorted(keys)})

    def units_in_order(self, keys: Iterable[str]) -> list[list[str]]:
        """The same, with those side by side that can only be run together."""
        heads = {key: str(self.companions(key)[0]) for key in sorted(keys)}
        units, parents = defaultdict(list), defaultdict[str, list[str]](list)
        for key, head in heads.items():
            units[head].append(key)
            parents[head] += (heads[one] for one in self.parents(key) if heads.get(one, head) != head)
        return [units[head] for head in self._sorted(parents)]

    def _sorted(self, parents: dict[str, list[str]]) -> list[str]:
        """Each file is checked for cycles by itself, so one may still go through several."""
        try:
            return [key for key in TopologicalSorter(parents).static_order() if key in parents]
        except CycleError as error:
            cycle = error.args[1]
            raise Refusal(
                f"Assets depend on each other: {' -> '.join(cycle)}. Remove one of these dependencies.",
                self.assets[cycle[0]].place,
            ) from None

    def reach(self, keys: Iterable[str], *, upwards: bool, depth: int | None = None) -> set[str]:
        """Return the ancestors or the descendants of some assets, which may include some of those."""
        step, frontier = self.parents if upwards else self.children, set(keys)
        found: set[str] = set()
        for _ in range(len(self.assets) if depth is None else depth):
            if not (frontier := {other for key in frontier for other in step(key)} - found):
                break
            found |= frontier
        return found

    def companions(self, key: str | CheckKey) -> list[str | CheckKey]:
        """Return all that runs whenever this asset or check does, itself included."""
        asset = self[key if isinstance(key, str) else key.asset]
        unit = asset.unit if isinstance(key, str) else self.checks[key].unit
        return self._units[asset.workflow, unit] if unit else [key]

    def edge(self, upstream: str, downstream: str) -> Edge | None:
        """Return how the partitions of a dependency relate, unless the upstream asset has none."""
        below, above = self.assets[downstream], self.assets[upstream].partitions
        if above is None:
            return None
        given = next((one.mapping for one in below.upstream if one.asset == upstream), None)
        return Edge(above, below.partitions, given or default_mapping(above, below.partitions))

    def shared_partitions(self, keys: Iterable[str]) -> Partitions | None:
        """Return the partitions of those assets that have any, or refuse if they differ."""
        first: AssetSpec | None = None
        for asset in map(self.__getitem__, keys):
            if asset.partitions is not None:
                first = first or asset
                if asset.partitions != first.partitions:
                    raise Refusal(
                        f"{first.key!r} and {asset.key!r} have different partitions, so one run cannot make "
                        "both. Select them in separate runs or jobs.",
                        asset.place,
                    )
        return None if first is None else first.partitions

    def check_selection(self, keys: Iterable[str], checks: Iterable[CheckKey]) -> None:
        """Refuse assets and checks that one run cannot make."""
        chosen, checked = dict.fromkeys(keys), list(checks)
        if not (chosen or checked):
            raise Refusal("The selection has no asset that can be materialized, and no check.")
        for asset in map(self.__getitem__, chosen):
            if asset.role == "external":
                raise Refusal(f"{asset.key!r} is an external asset: nothing here makes it.", asset.place)
        for check in checked:
            if check not in self.checks:
                hint = suggest(str(check), map(str, self.checks))
                raise NotFound(f"{check.asset!r} has no check {check.name!r}.{hint}")
        every: list[str | CheckKey] = [*chosen, *checked]
        units = {id(unit := self.companions(key)): (key, unit) for key in every}
        for key, unit in units.values():
            for other in (one for one in unit if isinstance(one, str) and one not in chosen):
                raise Refusal(
                    f"{str(key)!r} is made together with {other!r}, which is not selected. Select both, "
                    "or let their definition make a subset.",
                    self.assets[other].place,
                )

    def check_partition(
        self, keys: Iterable[str], checked: Iterable[str], choice: str | KeyRange | None, present: Present
    ) -> None:
        """Refuse a run's partition, or its lack of one. ``checked`` are assets of which it has checks."""
        chosen = list(keys)
        partitioned = [self[key] for key in chosen if self[key].partitions is not None]
        if choice is None:
            # An observation may cover any number of partitions.
            for asset in (one for one in partitioned if one.role == "materializable"):
                assert asset.partitions is not None
                raise Refusal(
                    f"{asset.key!r} is partitioned, and the run has no partition. Give it one. "
                    f"{present.hint(asset.partitions)}",
                    asset.place,
                )
            return
        partitioned = partitioned or [self[key] for key in checked if self[key].partitions is not None]
        if (partitions := self.shared_partitions(one.key for one in partitioned)) is None:
            raise Refusal("The run has a partition, but none of its assets is partitioned. Leave it out.")
        try:
            present.chosen(partitions, choice, repr(partitioned[0].key))
        except Refusal as refusal:
            raise type(refusal)(str(refusal), partitioned[0].place) from None
