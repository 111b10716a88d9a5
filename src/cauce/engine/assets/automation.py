"""Decides what to materialize unasked, looking only at the assets for which something has changed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from cauce.engine.assets.conditions import STATE, Evaluator, Holding, Memory, Scene, next_tick, related
from cauce.engine.assets.ledger import Key, Ledger
from cauce.model.assets import Automation
from cauce.model.partition_keys import dimensions_of
from cauce.model.partitions import DynamicPartitions, TimePartitions
from cauce.model.targets import Product
from cauce.model.time_windows import calendar_of

AGAIN_AFTER = 30.0
"""Without a new event, a partition is requested again only after so long, or a failing one would spin."""

_EVENTS = {
    *("newly_updated", "newly_requested", "newly_true", "data_version_changed", "code_version_changed"),
    *("cron_tick_passed", "initial_evaluation"),
}


class Subject(NamedTuple):
    tree: Automation
    stamp: str
    """When it changes, what was remembered no longer fits."""
    watched: frozenset[str]
    crons: frozenset[Automation]
    clocks: frozenset[TimePartitions]
    settles: bool
    """It can come true because an event is no longer new."""


@dataclass
class Verdict:
    requested: dict[Product, set[Key]] = field(default_factory=dict)
    memories: dict[Product, tuple[Memory, float | None]] = field(default_factory=dict)
    """Each with when it is due again if nothing happens."""
    unprompted: bool = False
    """Something was requested at its condition's first evaluation."""


class Automations:
    """The conditions of one workflow's assets and checks, indexed by what they look at."""

    def __init__(self, ledger: Ledger, workflow: str) -> None:
        graph = ledger.graph
        own = [key for key, one in graph.assets.items() if one.workflow == workflow]
        self.subjects: dict[Product, Subject] = {}
        """Each comes after those that it follows."""
        # With all that is upstream, so that a cycle through other files is refused and not run for ever.
        for spec in map(graph.__getitem__, graph.in_order(graph.reach(own, upwards=True).union(own))):
            trees = {Product(spec.key, check.name): check.automation for check in spec.checks}
            for product, tree in ({Product(spec.key): spec.automation} | trees).items():
                if tree and spec.workflow == workflow and (product.check or spec.role != "external"):
                    self.subjects[product] = _subject(ledger, product, tree)
        self.watchers: dict[str, list[Product]] = defaultdict(list)
        for product, subject in self.subjects.items():
            for asset in subject.watched:
                self.watchers[asset].append(product)
        self.dynamic: dict[str, list[str]] = defaultdict(list)
        """By the name of their partitions, the watched assets that have dynamic ones."""
        for asset in self.watchers:
            for one in dimensions_of(partitions).values() if (partitions := graph[asset].partitions) else ():
                if isinstance(one, DynamicPartitions):
                    self.dynamic[one.name].append(asset)

    def watching(self, assets: Collection[str]) -> set[Product]:
        return {product for asset in assets for product in self.watchers.get(asset, ())}

    def decide(
        self, scene: Scene, due: Collection[Product], recall: Callable[[Product], Memory | None], serial: int
    ) -> Verdict:
        """``serial`` is that of the last record. What follows a requested asset is evaluated too."""
        verdict, due, now = Verdict(), set(due), scene.present.now.timestamp()
        for product, subject in (one for one in self.subjects.items() if one[0] in due):
            if (memory := recall(product)) and memory.stamp != subject.stamp:
                memory = None
            evaluator = Evaluator(scene, product, memory, verdict.requested)
            holding = evaluator.evaluate(subject.tree)
            recent = {key: at for key, at in memory.recent if at + AGAIN_AFTER > now} if memory else {}
            keys, put_off = _spaced(scene, product, holding, recent)
            if keys:
                verdict.requested[product] = keys
                verdict.unprompted |= memory is None
                due |= self.watching([product.asset])
            times = [*put_off, *_timers(scene, subject)]
            times += [now] if keys or (subject.settles and evaluator.saw_event) else []
            held = {place: some for place, some in evaluator.held.items() if some}
            recent |= dict.fromkeys(keys, now)
            kept = held, evaluator.code_versions, tuple(keys), tuple(recent.items())
            verdict.memories[product] = Memory(now, serial, subject.stamp, *kept), min(times, default=None)
        return verdict


def _spaced(
    scene: Scene, product: Product, holding: Holding, recent: dict[Key, float]
) -> tuple[set[Key], list[float]]:
    """Return what to request, and when what is put off may be. A state adds nothing to work under way."""
    keys, put_off = set(), []
    for key, at in holding.items():
        if key in scene.in_backfills.get(product, ()) or (
            at == STATE and key in scene.in_runs.get(product, ())
        ):
            continue
        if key in recent and at <= recent[key]:
            put_off.append(recent[key] + AGAIN_AFTER)
        else:
            keys.add(key)
    return keys, put_off


def _timers(scene: Scene, subject: Subject) -> Iterator[float]:
    now = scene.present.now
    yield from filter(None, (next_tick(node, now.timestamp()) for node in subject.crons))
    for calendar in map(calendar_of, subject.clocks):
        yield calendar.window_at(calendar.floor(now)).end.timestamp()


def _subject(ledger: Ledger, product: Product, tree: Automation) -> Subject:
    nodes = list(_walk(ledger, tree, product))
    watched = frozenset(of.asset for _, of in nodes)
    divided = {
        key: list(dimensions_of(one).values()) for key in watched if (one := ledger.graph[key].partitions)
    }
    # New keys are news to a condition, and no reason to start afresh.
    shape = [
        replace(one, end=None) if isinstance(one, TimePartitions) else type(one).__name__
        for one in divided.get(product.asset, ())
    ]
    return Subject(
        tree,
        sha256(msgpack.encode([tree, shape])).hexdigest()[:16],
        watched,
        frozenset(node for node, _ in nodes if node.kind == "cron_tick_passed"),
        frozenset(one for some in divided.values() for one in some if isinstance(one, TimePartitions)),
        any(node.kind in ("not", "newly_true") and _passes(node.parts[0]) for node, _ in nodes),
    )


def _walk(ledger: Ledger, node: Automation, of: Product) -> Iterator[tuple[Automation, Product]]:
    yield node, of
    for other in related(ledger, node, of):
        for part in node.parts:
            yield from _walk(ledger, part, other)


def _passes(node: Automation) -> bool:
    """Say whether it can stop holding with nothing having happened."""
    return node.kind in _EVENTS or (node.kind != "since" and any(map(_passes, node.parts)))
