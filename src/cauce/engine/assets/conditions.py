"""Works out for which partitions an automation condition holds.

It is evaluated only when something that it looks at has changed, so "newly" means since the last time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import inf
from typing import Protocol

from cauce.engine.assets.ledger import Key, Ledger, fed, keys_of, needed
from cauce.engine.assets.planning import share_runs
from cauce.model.asset_records import Note
from cauce.model.assets import Automation
from cauce.model.cron import Cron
from cauce.model.data import Data
from cauce.model.partition_keys import combined, dimensions_of, time_dimension
from cauce.model.targets import Product
from cauce.model.time_windows import calendar_of

Holding = dict[Key, float]
"""The keys for which something holds, each with the time of the event that made it so, or ``STATE``."""
STATE = 0.0
Among = Collection[Key] | None
"""The keys that matter. None is all, which spares listing them."""
Underway = Mapping[Product, Collection[Key]]


class Scene(Ledger, Protocol):
    @property
    def in_runs(self) -> Underway: ...

    @property
    def in_backfills(self) -> Underway: ...

    def touched(self, asset: str, after: int) -> Collection[Key]:
        """Return the partitions that have a record after this one."""

    def was_for(self, run: str, product: Product) -> bool: ...


class Memory(Data, frozen=True):
    """What one asset's or check's condition keeps from its last evaluation."""

    at: float
    serial: int
    """The last record that there was."""
    stamp: str = ""
    held: dict[str, tuple[tuple[Key, float], ...]] = {}
    """By their place in the tree, what the parts that remember came to."""
    code_versions: dict[str, str | None] = {}
    requested: tuple[Key, ...] = ()
    recent: tuple[tuple[Key, float], ...] = ()
    """What has been requested lately, and when."""


class Evaluator:
    """For one evaluation of one condition. Without a memory it is the first, at which nothing is new."""

    def __init__(self, scene: Scene, root: Product, memory: Memory | None, coming: Underway) -> None:
        self.held: dict[str, tuple[tuple[Key, float], ...]] = {}
        self.code_versions: dict[str, str | None] = {}
        self.saw_event = False
        self._scene, self._root, self._memory, self._coming = scene, root, memory, coming
        self._now = scene.present.now.timestamp()
        self._scope: Among = None

    def evaluate(self, tree: Automation) -> Holding:
        # Earlier windows never matter again, so the work does not grow with the history.
        for part in tree.parts if tree.kind == "and" else ():
            if part.kind == "in_latest_time_window":
                self._scope = self._latest_windows(self._root.asset, part.seconds)
        return self._holds(tree, self._root, self._scope, "")

    def _holds(self, node: Automation, of: Product, among: Among, place: str) -> Holding:
        parts = [(part, f"{place}.{number}") for number, part in enumerate(node.parts)]
        match node.kind:
            case "and":
                found: Holding = {}
                for part, at in parts:
                    found = {k: max(t, found.get(k, t)) for k, t in self._holds(part, of, among, at).items()}
                    among = found
                return found
            case "or":
                return _any(self._holds(part, of, among, at) for part, at in parts)
            case "not":
                excluded = self._holds(parts[0][0], of, among, parts[0][1])
                return {key: STATE for key in self._keys(of, among) if key not in excluded}
            case "since" | "newly_true":
                # These must see every change, also while another part rules their keys out.
                scope = self._scope if of == self._root else None
                values = [self._holds(part, of, scope, at) for part, at in parts]
                return _within(self._remembering(node, values, place), among)
            case "any_deps" | "all_deps" | "any_checks" | "all_checks" | "of_asset":
                each = [
                    self._through(parts[0][0], other, of, among, f"{place}/{other.asset}:{other.check or ''}")
                    for other in related(self._scene, node, of)
                ]
                if not node.kind.startswith("all"):
                    return _any(each)
                keys = (key for key in self._keys(of, among) if all(key in one for one in each))
                return {key: max((one[key] for one in each), default=STATE) for key in keys}
        if (events := self._events(node, of, among)) is not None:
            self.saw_event |= bool(events)
            return _within(events, among)
        return _within(dict.fromkeys(self._states(node, of, among), STATE), among)

    def _remembering(self, node: Automation, values: list[Holding], place: str) -> Holding:
        before = dict(self._memory.held.get(place, ())) if self._memory else {}
        if node.kind == "newly_true":
            self.held[place] = tuple(values[0].items())
            new = {key: self._now for key in values[0] if key not in before}
            self.saw_event |= bool(new)
            return new
        setting, resetting = values
        # Of two events the later wins.
        every = _any([before, setting]).items()
        found = {key: at for key, at in every if key not in resetting or at > (resetting[key] or inf)}
        is_scoped = self._scope is not None and "/" not in place
        self.held[place] = tuple((_within(found, self._scope) if is_scoped else found).items())
        return found

    def _through(self, node: Automation, other: Product, of: Product, among: Among, place: str) -> Holding:
        """A key holds if any that it is made from does."""
        scene = self._scene
        if other.asset == of.asset and (other.check or of.check):
            return self._holds(node, other, among, place)
        if all(one.asset != other.asset for one in scene.graph[of.asset].upstream):
            times = self._holds(node, other, None, place).values()
            return dict.fromkeys(self._keys(of, among), max(times)) if times else {}
        sources = None if among is None else needed(scene, other.asset, of.asset, among)
        by_time = defaultdict(list)
        for key, at in self._holds(node, other, sources, place).items():
            by_time[at].append(key)
        each = (dict.fromkeys(fed(scene, other.asset, of.asset, keys), at) for at, keys in by_time.items())
        return _within(_any(each), among)

    def _events(self, node: Automation, of: Product, among: Among) -> Holding | None:
        """Return None if it is not about an event."""
        memory, spec = self._memory, self._scene.graph[of.asset]
        match node.kind:
            case "initial_evaluation":
                return {} if memory else dict.fromkeys(self._keys(of, among), inf)
            case "code_version_changed":
                self.code_versions[of.asset] = spec.code_version
                before = memory.code_versions.get(of.asset) if memory else None
                is_new = before not in (None, spec.code_version)
                return dict.fromkeys(self._keys(of, among), self._now) if is_new else {}
            case "newly_requested":
                return dict.fromkeys(memory.requested, memory.at) if memory and of == self._root else {}
            case "cron_tick_passed":
                tick = memory and next_tick(node, memory.at)
                return (
                    dict.fromkeys(self._keys(of, among), self._last_tick(node))
                    if tick and tick <= self._now
                    else {}
                )
            case "newly_updated" | "data_version_changed":
                return (
                    self._news(of, memory.serial, changes_only=node.kind != "newly_updated") if memory else {}
                )
        return None

    def _news(self, of: Product, after: int, *, changes_only: bool) -> Holding:
        """An observation is an update only if it found other data.

        The root's own update dates from when it began, so that it settles nothing that came while it ran.
        """
        keys = self._scene.touched(of.asset, after)
        if of.check:
            notes = list(self._results(of, keys).items())
        else:
            standings = self._scene.standings(of.asset, keys)
            notes = [(key, standings[key].changed) for key in keys]
            notes += [] if changes_only else [(key, standings[key].made) for key in keys]
        new = ((key, note) for key, note in notes if note and note.serial > after)
        return _any({key: note.began_at if of == self._root else note.at} for key, note in new)

    def _states(self, node: Automation, of: Product, among: Among) -> Iterable[Key]:
        scene = self._scene
        match node.kind:
            case "run_in_progress":
                return scene.in_runs.get(of, ())
            case "backfill_in_progress":
                return scene.in_backfills.get(Product(of.asset), ())
            case "will_be_requested":
                return self._joining(of)
            case "in_latest_time_window":
                latest = self._latest_windows(of.asset, node.seconds)
                return self._keys(of, among) if latest is None else latest
        keys = self._keys(of, among)
        if of.check:
            verdict = {"missing": None, "check_passed": True, "check_failed": False}.get(node.kind, "none")
            return (key for key, note in self._results(of, keys).items() if (note and note.passed) is verdict)
        standings = scene.standings(of.asset, keys)
        match node.kind:
            case "missing" if scene.graph[of.asset].role == "materializable":
                return (key for key in keys if standings[key].made is None)
            case "missing":
                return (key for key in keys if standings[key].updated is None)
            case "execution_failed":
                return (key for key in keys if standings[key].failed)
            case "executed_with_root_target":
                return (
                    k for k in keys if (made := standings[k].made) and scene.was_for(made.run, self._root)
                )
        return ()

    def _joining(self, of: Product) -> Iterator[Key]:
        """Yield what has just been requested, if one run can make it and the root."""
        graph, root = self._scene.graph, self._root.asset
        if of.asset != root and not share_runs(graph, of.asset, root):
            return
        if graph[of.asset].role == "materializable":
            yield from self._coming.get(Product(of.asset), ())
        if of.check:
            yield from self._coming.get(of, ())

    def _results(self, of: Product, keys: Collection[Key]) -> dict[Key, Note | None]:
        """The check of a range of partitions has a result for none of them, which then stands for each."""
        standings, name = self._scene.standings(of.asset, keys), of.check or ""
        last = self._scene.latest(of.asset).checks.get(name)
        general = last if last and last.partition is None else None
        return {key: general or standings[key].checks.get(name) for key in keys}

    def _keys(self, of: Product, among: Among) -> Collection[Key]:
        return keys_of(self._scene, of.asset) if among is None else among

    def _last_tick(self, node: Automation) -> float:
        tick = _cron(node).before(self._scene.present.now + timedelta(microseconds=1))
        return tick.timestamp() if tick else self._now

    def _latest_windows(self, asset: str, look_back: float | None) -> Sequence[Key] | None:
        """Return None for an asset that is not partitioned by time."""
        partitions, present = self._scene.graph[asset].partitions, self._scene.present
        if partitions is None or (timed := time_dimension(partitions)) is None:
            return None
        calendar = calendar_of(timed[1])
        if (last := calendar.last(present.now)) is None:
            return []
        end = calendar.window_at(last).end
        seconds = min(look_back or 0, (end - calendar.first).total_seconds())
        keys = calendar.overlapping(end - timedelta(seconds=seconds) if seconds else last, end)
        every = dimensions_of(partitions).items()
        return combined([keys if name == timed[0] else present.keys(one) for name, one in every])


def related(ledger: Ledger, node: Automation, of: Product) -> list[Product]:
    """Return what the part of a condition that is inside this node is about."""
    spec = ledger.graph[of.asset]
    if node.kind in ("any_checks", "all_checks"):
        return [Product(of.asset, one.name) for one in spec.checks if one.blocking or not node.blocking_only]
    if node.kind not in ("any_deps", "all_deps", "of_asset"):
        return [of]
    usual = [of.asset] if of.check else [one.asset for one in spec.upstream]
    return [
        Product(key) for key in (usual if node.assets is None else node.assets) if key in ledger.graph.assets
    ]


def next_tick(node: Automation, after: float) -> float | None:
    tick = _cron(node).after(datetime.fromtimestamp(after, UTC))
    return tick.timestamp() if tick else None


def _cron(node: Automation) -> Cron:
    return _parsed(node.cron or "", node.timezone)


@lru_cache(maxsize=256)
def _parsed(expression: str, timezone: str) -> Cron:
    return Cron(expression, timezone, gap_end=True)


def _any(holdings: Iterable[Holding]) -> Holding:
    found: Holding = {}
    for holding in holdings:
        found |= {key: max(at, found.get(key, at)) for key, at in holding.items()}
    return found


def _within(holding: Holding, among: Among) -> Holding:
    return holding if among is None or not holding else {key: holding[key] for key in among if key in holding}
