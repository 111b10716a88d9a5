"""The assets as the store has them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import cached_property, partial

from sqlalchemy import ColumnElement, Connection, select

from cauce.engine.assets.course import Course
from cauce.engine.assets.ledger import Key, covered, keys_of
from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_records import RecordQuery, Standing, Summary
from cauce.model.partition_keys import Present
from cauce.model.states import ACTIVE
from cauce.model.targets import Product
from cauce.scheduler.graphs import graph_of, graph_of_run
from cauce.store import tables
from cauce.store.assets import definitions as asset_definitions
from cauce.store.assets import partitions
from cauce.store.assets import records as asset_records
from cauce.store.execution import backfills, runs

Underway = dict[Product, set[Key]]
_NOTHING = Standing()


def present_at(connection: Connection, now: float) -> Present:
    return Present(datetime.fromtimestamp(now, UTC), partial(partitions.keys, connection))


class StoredLedger:
    """It reads each thing once, so it must not outlast its transaction."""

    def __init__(self, connection: Connection, now: float, graph: AssetGraph | None = None) -> None:
        """Without a graph, it has the server's."""
        self.graph = graph or asset_definitions.graph(connection)
        self.present = present_at(connection, now)
        self._connection = connection
        self._is_served = graph is None
        self._products: dict[str, Collection[Product]] = {}
        self._summaries: dict[str, Summary] = {}
        self._standings: dict[str, dict[Key, Standing]] = defaultdict(dict)

    def fetch(self, assets: Collection[str] | None = None) -> Collection[str]:
        """Read many summaries at once, or all. Return the assets that have one."""
        found = asset_records.summaries(self._connection, assets)
        self._summaries |= {key: Summary(key) for key in self.graph.assets} if assets is None else {}
        self._summaries |= {key: Summary(key) for key in assets or ()} | found
        return found

    def summary(self, asset: str) -> Summary:
        if asset not in self._summaries:
            self.fetch([asset])
        return self._summaries[asset]

    def counts(self, asset: str) -> tuple[int, int]:
        """Return how many partitions are made, and how many failed. Stored counts go by the server's keys."""
        if self._is_served:
            return self.summary(asset).made, self.summary(asset).failed
        standings = self.standings(asset, keys := keys_of(self, asset))
        return asset_records.tally([standings[key] for key in keys])

    def latest(self, asset: str) -> Standing:
        return self.summary(asset).latest

    def standings(self, asset: str, keys: Collection[Key]) -> Mapping[Key, Standing]:
        known = self._standings[asset]
        if None in keys:
            known[None] = self.latest(asset)
        if new := [key for key in keys if key not in known]:
            summary = self.summary(asset)
            if summary.latest != _NOTHING:
                most = len(new) * 2 > summary.made + summary.failed > 0
                found = asset_records.standings(self._connection, asset, None if most else new)
                known |= {key: one for key, one in found.items() if key is not None}
            known |= {key: _NOTHING for key in new if key not in known}
        return known

    def touched(self, asset: str, after: int) -> Collection[Key]:
        latest = self.latest(asset)
        if all(not note or note.serial <= after for note in (latest.updated, *latest.checks.values())):
            return ()
        if (partitions := self.graph[asset].partitions) is None:
            return [None]
        query = RecordQuery((asset,), ("materialization", "observation", "check"), after=after, limit=None)
        keys = {one.report.partition for one in asset_records.search(self._connection, query)}
        return [key for key in keys if key is not None and self.present.has(partitions, key)]

    def was_for(self, run: str, product: Product) -> bool:
        if run not in self._products:
            stored = runs.get(self._connection, run)
            nodes = graph_of_run(self._connection, stored).spec.nodes if stored else ()
            self._products[run] = {one for node in nodes for one in node.products}
        return product in self._products[run]

    @cached_property
    def in_runs(self) -> Underway:
        """What queued and running runs have yet to make or check."""
        connection, run, found = self._connection, tables.run.c, defaultdict[Product, set[Key]](set)
        versions = connection.scalars(select(run.version).where(run.state.in_(ACTIVE)).distinct()).all()
        of_assets = [version for version in versions if graph_of(connection, version).makers]
        for stored in runs.active(connection, run.version.in_(of_assets)) if of_assets else ():
            tasks, target = runs.tasks(connection, stored.serial), stored.record.info.target
            over = {task.node for task in tasks} - {task.node for task in tasks if task.state in ACTIVE}
            for node in graph_of_run(connection, stored).spec.nodes:
                for product in () if node.id in over else node.products:
                    asset = self.graph.assets.get(product.asset)
                    found[product].update(covered(asset, target.partition if target else None, self.present))
        return dict(found)

    @cached_property
    def in_backfills(self) -> Underway:
        """What backfills have yet to make runs for."""
        return self._waiting(backfills.OPEN)

    def coming(self) -> dict[str, set[Key]]:
        """Return what will be made without anyone's help, which leaves out paused backfills."""
        found = defaultdict[str, set[Key]](set)
        for work in (self.in_runs, self._waiting(tables.backfill.c.state == "running")):
            for product in (one for one in work if one.check is None):
                found[product.asset] |= work[product]
        return dict(found)

    def _waiting(self, among: ColumnElement[bool]) -> Underway:
        found: Underway = defaultdict(set)
        for backfill in backfills.listed(self._connection, None, among, backfills.OF_ASSETS):
            plan, choices = backfill.plan.assets, defaultdict(list)
            assert plan is not None
            for index in Course(plan, backfill.created_at, backfill.progress).waiting():
                choices[plan.batches[index].selection].append(plan.batches[index].partition)
            for selection, some in choices.items():
                for key in plan.selections[selection][1].assets or ():
                    asset = self.graph.assets.get(key)
                    found[Product(key)].update(
                        one for choice in some for one in covered(asset, choice, self.present)
                    )
        return dict(found)
