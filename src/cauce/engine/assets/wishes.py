"""Which partitions of which assets a request to materialize comes to."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cauce.engine.assets.ledger import Key, Ledger, fed, keys_of, needed
from cauce.engine.assets.staleness import stale
from cauce.model.asset_graph import AssetGraph
from cauce.model.partition_keys import Present, UnknownPartition
from cauce.model.partitions import KeyRange, Partitions
from cauce.model.problems import Refusal

Only = Literal["missing", "failed", "stale"]
Wanted = dict[str, set[Key]]


@dataclass(frozen=True)
class Wish:
    assets: Collection[str]
    partitions: Sequence[str] = ()
    """Keys, and ranges as ``FIRST...LAST``, of which either end may be left out."""
    upstream: bool = False
    """Also all that they are made from."""
    only: Collection[Only] = ()
    """With ``stale``, also what will be stale once the rest has been made."""
    coming: Mapping[str, Collection[Key]] = field(default_factory=dict)
    """What other work is about to make, which ``only`` does not take for missing or failed."""


def spelt(partitions: Partitions, texts: Iterable[str], present: Present, of: str) -> list[str]:
    """Return the keys that some keys and ranges stand for."""
    keys: list[str] = []
    for text in texts:
        first, dots, last = text.partition("...")
        ends = present.ends(partitions) if dots else None
        choice = KeyRange(first or ends.first, last or ends.last) if ends else text
        keys += present.chosen(partitions, choice, of)
    return list(dict.fromkeys(keys))


def wanted(wish: Wish, ledger: Ledger, runnable: AssetGraph) -> Wanted:
    """``runnable`` has the assets that may be named and added."""
    for spec in map(runnable.__getitem__, wish.assets):
        if spec.role == "external":
            raise Refusal(f"{spec.key!r} is an external asset: nothing here makes it.", spec.place)
    found = _named(wish, ledger, runnable.in_order(wish.assets))
    if wish.upstream:
        above = runnable.reach(found, upwards=True)
        for key in reversed(runnable.in_order(above | found.keys())):
            for parent in runnable.parents(key) if key in found else ():
                if runnable[parent].role == "materializable":
                    found.setdefault(parent, set()).update(needed(ledger, parent, key, found[key]))
    if wish.only:
        found = _without(_sifted(found, wish.only, ledger), wish.coming, ledger)
    return {key: keys for key, keys in found.items() if keys}


def _named(wish: Wish, ledger: Ledger, assets: list[str]) -> Wanted:
    """The keys are for each asset that has them. The others' follow by their mappings."""
    graph, present, found = ledger.graph, ledger.present, Wanted()
    refusals: dict[str, Refusal] = {}
    known: dict[Partitions, list[str]] = {}
    for spec in map(graph.__getitem__, assets):
        if spec.partitions is None or (spec.role == "observable" and not wish.partitions):
            found[spec.key] = {None}
        elif wish.partitions:
            try:
                if spec.partitions not in known:
                    known[spec.partitions] = spelt(spec.partitions, wish.partitions, present, repr(spec.key))
                found[spec.key] = set(known[spec.partitions])
            except UnknownPartition as refusal:
                refusals[spec.key] = UnknownPartition(str(refusal), spec.place)
        elif wish.only:
            found[spec.key] = set(keys_of(ledger, spec.key))
        else:
            raise Refusal(
                f"{spec.key!r} is partitioned. Give a key, a range as FIRST...LAST, or ... for all. "
                f"{present.hint(spec.partitions)}",
                spec.place,
            )
    if wish.partitions and not (known or refusals):
        raise Refusal("None of these assets is partitioned. Leave the partition out.")

    def anchors(keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key in found and graph[key].partitions is not None]

    for key in refusals:
        if parents := anchors(graph.parents(key)):
            found[key] = {one for parent in parents for one in fed(ledger, parent, key, found[parent])}
    for key in (key for key in reversed(refusals) if key not in found):
        if not (children := anchors(graph.children(key))):
            raise refusals[key]
        found[key] = {one for child in children for one in needed(ledger, key, child, found[child])}
    return found


def _sifted(found: Wanted, only: Collection[Only], ledger: Ledger) -> Wanted:
    kept = Wanted()
    for asset in ledger.graph.in_order(found):
        keys = found[asset]
        standings = ledger.standings(asset, keys)
        own = kept[asset] = {
            key
            for key in keys
            if ("failed" in only and standings[key].failed)
            or ("missing" in only and not standings[key].updated)
        }
        if "stale" in only:
            own.update(stale(ledger, asset, keys))
            made = {key for key in keys if standings[key].made}
            for parent in (one for one in ledger.graph.parents(asset) if one in kept):
                own |= made.intersection(fed(ledger, parent, asset, kept[parent]))
            news = set(own) if ledger.graph.follows_itself(asset) else set()
            while news := made.intersection(fed(ledger, asset, asset, news)) - own if news else set():
                own |= news
    return kept


def _without(found: Wanted, coming: Mapping[str, Collection[Key]], ledger: Ledger) -> Wanted:
    """What the rest is made from stays, since a run waits only for others of its own plan."""
    graph, kept = ledger.graph, Wanted()
    for asset in reversed(graph.in_order(found)):
        busy = found[asset].intersection(coming.get(asset, ()))
        standings = ledger.standings(asset, busy)
        spared = {key for key in busy if standings[key].failed or not standings[key].updated}
        for child in graph.children(asset) if spared else ():
            if kept.get(child):
                spared.difference_update(needed(ledger, asset, child, kept[child]))
        news = found[asset] - spared if graph.follows_itself(asset) else set()
        while news and (news := spared.intersection(needed(ledger, asset, asset, news))):
            spared -= news
        kept[asset] = found[asset] - spared
    return kept
