"""Notices each freshness deadline that passes, once."""

from collections.abc import Iterator

from sqlalchemy import Connection

from cauce.engine.assets.freshness import deadline
from cauce.model.asset_graph import AssetGraph
from cauce.model.assets import AssetSpec
from cauce.model.data import Data
from cauce.store.assets import definitions as asset_definitions
from cauce.store.assets import records as asset_records
from cauce.store.coordination import facts

_SHORTEST_WAIT = 1.0


class FreshnessWatched(Data, frozen=True):
    until: float


class Lateness:
    """An update only ever puts a deadline off, so it need hear of none."""

    def __init__(self) -> None:
        self.due_at: float | None = None
        self.stirred = True
        """The definitions may have changed."""
        self._graph: AssetGraph | None = None

    def take(self, connection: Connection, now: float) -> Iterator[tuple[AssetSpec, float]]:
        """Yield the assets that have become late since the last look, each with its deadline.

        One that is late when it gets its first policy has missed no deadline of ours.
        """
        is_due = self.due_at is not None and self.due_at <= now
        if not (is_due or self.stirred):
            return
        graph, self.stirred = asset_definitions.graph(connection), False
        if graph is self._graph and not is_due:
            return
        self._graph = graph
        watched = [(one, one.freshness) for one in graph.assets.values() if one.freshness]
        before, coming = facts.get(connection, FreshnessWatched), []
        summaries = asset_records.summaries(connection, [one.key for one, _ in watched])
        for spec, policy in watched:
            last = summaries[spec.key].latest.updated if spec.key in summaries else None
            due_at = last and deadline(policy, last.at)
            if due_at and due_at <= now and before and due_at > before.until:
                yield spec, due_at
            # One that is late, or was never made, can become late no sooner than if it were made now.
            coming.append(due_at if due_at and due_at > now else deadline(policy, now))
        earliest = min(filter(None, coming), default=None)
        self.due_at = earliest and max(earliest, now + _SHORTEST_WAIT)
        if watched or before:
            facts.put(connection, FreshnessWatched(now if watched else float("inf")))
