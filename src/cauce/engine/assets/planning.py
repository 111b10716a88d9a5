"""Divides wanted partitions into runs, and says which run must wait for which.

Assets share a run where they can: in one workflow, with the same partitions, each made from the same key.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from cauce.engine.assets.ledger import Key, Ledger, needed
from cauce.engine.assets.wishes import Wanted
from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_plans import AssetPlan, Batch
from cauce.model.partition_keys import Present, UnknownPartition
from cauce.model.partitions import SEPARATOR, KeyRange, MultiPartitions, Overlap, Partitions, SameKey
from cauce.model.problems import Refusal
from cauce.model.targets import CheckKey, Target

MOST_RUNS = 20_000


class _Kind(NamedTuple):
    """What assets must have in common to share a run."""

    workflow: str
    partitions: Partitions | None
    per_run: int | None
    chain: str | None
    """An asset that follows its own past goes alone, or all beside it would go one by one too."""


class _Builder:
    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self._selections: dict[tuple[str, Target], int] = {}

    def add(self, workflow: str, target: Target, keys: Sequence[Key], after: Iterable[int] = ()) -> None:
        if len(self.batches) == MOST_RUNS:
            raise Refusal(f"That is more than {MOST_RUNS:,} runs. Split the range into several backfills.")
        first, last = keys[0], keys[-1]
        partition = KeyRange(first, last) if first is not None and last is not None and keys[1:] else first
        selection = self._selections.setdefault((workflow, target), len(self._selections))
        self.batches.append(Batch(selection, partition, _slices(after)))

    def plan(self) -> AssetPlan:
        return AssetPlan(tuple(self._selections), tuple(self.batches))


def plan_assets(wanted: Wanted, ledger: Ledger, checks: Mapping[CheckKey, set[Key]] = {}) -> AssetPlan:
    """Assets bring their checks, and what is only made together with them. ``checks`` run by themselves."""
    graph, builder = ledger.graph, _Builder()
    places: dict[str, dict[Key, int]] = defaultdict(dict)
    for kind, group in _groups(_with_companions(wanted, graph), graph):
        alike: dict[tuple[str, ...], Target] = {}
        for assets, keys in _cut(kind, group, ledger.present):
            after: set[int] = set()
            for asset in assets:
                own = _own(graph, asset, keys)
                for parent in (one.asset for one in graph[asset].upstream if one.asset in places):
                    if parent not in group or parent == asset:
                        found = map(places[parent].get, needed(ledger, parent, asset, own))
                        after.update(one for one in found if one is not None)
            for asset in assets:
                places[asset].update(dict.fromkeys(_own(graph, asset, keys), len(builder.batches)))
            builder.add(kind.workflow, alike.setdefault(assets, Target(assets)), keys, after)
    _add_checks(builder, checks, wanted, graph)
    return builder.plan()


def plan_job(workflow: str, keys: Sequence[str], *, one_by_one: bool) -> AssetPlan:
    builder = _Builder()
    for index, key in enumerate(keys):
        builder.add(workflow, Target(), [key], [index - 1] if one_by_one and index else ())
    return builder.plan()


def share_runs(graph: AssetGraph, upstream: str, downstream: str) -> bool:
    """Say whether one run can make a partition of an asset and all that it needs of its upstream."""
    above, below = graph[upstream], graph[downstream]
    if above.workflow != below.workflow or above.partitions != below.partitions:
        return False
    edge = graph.edge(upstream, downstream)
    if edge is None or isinstance(edge.mapping, SameKey):
        return True
    return isinstance(edge.mapping, Overlap) and not (edge.mapping.start_offset or edge.mapping.end_offset)


def _own(graph: AssetGraph, asset: str, keys: Sequence[Key]) -> Sequence[Key]:
    return [None] if graph[asset].partitions is None else keys


def _unit(graph: AssetGraph, asset: str) -> list[str]:
    return [one for one in graph.companions(asset) if isinstance(one, str)]


def _with_companions(wanted: Wanted, graph: AssetGraph) -> Wanted:
    """All of a unit get the same keys, also those of it that have no partitions."""
    whole = Wanted()
    for asset in (one for one in wanted if one not in whole):
        unit = _unit(graph, asset)
        keys = {key for one in unit for key in wanted.get(one, ())}
        divided = [one for one in unit if graph[one].partitions and graph[one].role == "materializable"]
        if divided and keys == {None}:
            raise Refusal(
                f"{asset!r} is made together with {divided[0]!r}, which is partitioned. "
                "Select that too, with a partition.",
                graph[asset].place,
            )
        whole |= dict.fromkeys(unit, keys - {None} or keys)
    return whole


def _groups(wanted: Wanted, graph: AssetGraph) -> list[tuple[_Kind, Wanted]]:
    """Each comes after all that it needs: an edge that one run cannot follow leads to a later stage."""
    placed: dict[str, tuple[int, _Kind]] = {}
    groups: dict[tuple[int, _Kind], Wanted] = defaultdict(dict)
    for unit in graph.units_in_order(wanted):
        specs = [graph[one] for one in unit]
        partitions = None if None in wanted[unit[0]] else graph.shared_partitions(unit)
        chain = next(filter(graph.follows_itself, unit), None)
        kind = _Kind(
            specs[0].workflow or "", partitions, specs[0].partitions_per_run if partitions else 1, chain
        )
        stages = (
            placed[parent][0] + (placed[parent][1] != kind or not share_runs(graph, parent, asset))
            for asset in unit
            for parent in graph.parents(asset)
            if parent in placed
        )
        place = max(stages, default=0), kind
        for asset in unit:
            placed[asset], groups[place][asset] = place, wanted[asset]
    return [(kind, groups[stage, kind]) for stage, kind in sorted(groups, key=lambda place: place[0])]


def _cut(kind: _Kind, group: Wanted, present: Present) -> Iterator[tuple[tuple[str, ...], Sequence[Key]]]:
    """Yield the assets and the keys of each run. A range has no gaps, and the same assets throughout."""
    if kind.partitions is None:
        yield tuple(sorted(group)), [None]
        return
    positions, by_key = present.positions(kind.partitions), defaultdict(list)
    for asset in sorted(group):
        for key in group[asset]:
            by_key[str(key)].append(asset)
    ordered = sorted(by_key, key=positions.__getitem__)
    most = kind.per_run or len(ordered)
    is_even = all(len(assets) == len(group) for assets in by_key.values())
    if len(ordered) <= most and is_even and _is_range(kind.partitions, ordered, present):
        yield tuple(sorted(group)), ordered
        return

    def stretch(numbered: tuple[int, str]) -> tuple[int, str, list[str]]:
        number, key = numbered
        row = key.rpartition(SEPARATOR)[0] if isinstance(kind.partitions, MultiPartitions) else ""
        return positions[key] - number, row, by_key[key]

    for (_, _, assets), numbered in groupby(enumerate(ordered), stretch):
        keys = [key for _, key in numbered]
        yield from ((tuple(assets), keys[start : start + most]) for start in range(0, len(keys), most))


def _is_range(partitions: Partitions, keys: list[str], present: Present) -> bool:
    try:
        return present.chosen(partitions, KeyRange(keys[0], keys[-1])) == keys
    except UnknownPartition:
        return False


def _add_checks(
    builder: _Builder, checks: Mapping[CheckKey, set[Key]], wanted: Wanted, graph: AssetGraph
) -> None:
    runs: dict[tuple[str, Partitions | None, Key], set[CheckKey]] = defaultdict(set)
    for check, keys in checks.items():
        asset, unit = graph[check.asset], graph.companions(check)
        if all(isinstance(one, CheckKey) for one in unit):
            for key in sorted(keys - wanted.get(check.asset, set()), key=str):
                place = asset.workflow or "", None if key is None else asset.partitions, key
                runs[place].update(one for one in unit if isinstance(one, CheckKey))
    for (workflow, _, key), some in runs.items():
        builder.add(workflow, Target((), tuple(sorted(some))), [key])


def _slices(indexes: Iterable[int]) -> tuple[tuple[int, int], ...]:
    stretches = (list(some) for _, some in groupby(enumerate(sorted(indexes)), lambda one: one[1] - one[0]))
    return tuple((some[0][1], some[-1][1] + 1) for some in stretches)
