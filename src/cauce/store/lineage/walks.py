"""Follows the current edges between jobs and datasets, a level to a query."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, select

from cauce.store.lineage import bodies
from cauce.store.lineage.tables import edge, job
from cauce.store.lineage.view import View

Kind = Literal["job", "dataset"]
Node = tuple[Kind, int]
Direction = Literal["upstream", "downstream", "both"]

EDGES_PER_NODE = 10
"""A walk is also cut at this many edges for each node that it may have."""
_OTHER: dict[Kind, Kind] = {"job": "dataset", "dataset": "job"}


class Edge(NamedTuple):
    job: int
    writes: bool
    dataset: int
    last_origins: bytes
    last_via: bytes
    since: float

    @property
    def origins(self) -> list[str]:
        return self._current(self.last_origins)

    @property
    def via(self) -> list[str]:
        return self._current(self.last_via)

    def _current(self, packed: bytes) -> list[str]:
        return [name for name, at in bodies.unpack_times(packed).items() if at >= self.since]


@dataclass
class Walk:
    steps: dict[Node, int]
    """How many edges from a start each node is. Below zero for upstream."""
    edges: dict[tuple[int, bool, int], Edge] = field(default_factory=dict)
    open: set[Node] = field(default_factory=set)
    """The nodes that have edges which were not followed."""
    cut: bool = False
    """It stopped for its size, before its depth."""

    def ids(self, kind: Kind) -> list[int]:
        return [id for one, id in self.steps if one == kind]


def walk(
    view: View, kind: Kind, starts: Collection[int], direction: Direction | None, depth: int, most: int
) -> Walk:
    """``depth`` counts the jobs on a path. With no direction, it takes all that is connected in any way."""
    found = Walk({(kind, id): 0 for id in starts})
    signs = {"upstream": [-1], "downstream": [1], "both": [-1, 1], None: [0]}[direction]
    fronts = {sign: set(starts) for sign in signs}
    # In a cycle, a node that was met on the way up is still to be followed down.
    met = {sign: set(found.steps) for sign in signs}
    finders = {
        (one, sign): view.finder(
            _leaving(view, one, sign)
            .order_by(edge.c[one], edge.c.writes, edge.c[other])
            .limit(most * EDGES_PER_NODE + 1),
            edge.c[one],
        )
        for one, other in _OTHER.items()
        for sign in signs
    }
    for step in range(1, 2 * depth + (kind == "dataset")):
        other = _OTHER[kind]
        for sign, front in fronts.items():
            room = most * EDGES_PER_NODE - len(found.edges)
            rows = list(islice(finders[kind, sign](front), room + 1))
            if len(rows) > room:
                last = getattr(rows.pop(), kind)
                found.cut = True
                found.open.update((kind, id) for id in front if id >= last)
            fronts[sign] = reached = set()
            for one in map(Edge._make, rows):
                node = other, getattr(one, other)
                if node not in found.steps and len(found.steps) >= most:
                    found.cut = True
                    found.open.add((kind, getattr(one, kind)))
                    continue
                found.steps.setdefault(node, step * (sign or 1))
                found.edges[one[:3]] = one
                if node not in met[sign]:
                    met[sign].add(node)
                    reached.add(node[1])
        kind = other
        if found.cut or not any(fronts.values()):
            break
    for sign, front in fronts.items():
        query = _leaving(view, kind, sign).with_only_columns(edge.c[kind]).distinct()
        found.open.update((kind, id) for (id,) in view.among(query, edge.c[kind], front))
    return found


def edges_of(view: View, kind: Kind, ids: Iterable[int], sign: int = 0) -> Iterator[Edge]:
    """A ``sign`` above or below zero takes only those that lead downstream or upstream."""
    return map(Edge._make, view.among(_leaving(view, kind, sign), edge.c[kind], ids))


def _leaving(view: View, kind: Kind, sign: int) -> Select[*tuple[Any, ...]]:
    query = select(*edge.c["job", "writes", "dataset", "origins", "via"], job.c.since)
    query = query.join_from(edge, job, job.c.id == edge.c.job)
    query = query.where(edge.c.last_at >= job.c.since, view.sees_job())
    return query.where(edge.c.writes == ((sign > 0) == (kind == "job"))) if sign else query
