"""Follows the current edges between columns."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec import msgpack
from sqlalchemy import Select, select

from cauce.store.lineage import keys, walks
from cauce.store.lineage.keys import EVERY_COLUMN
from cauce.store.lineage.reports import Transformation
from cauce.store.lineage.tables import column_edge, job
from cauce.store.lineage.view import Finder, Found, View
from cauce.store.lineage.walks import EDGES_PER_NODE, Direction

_transformations = msgpack.Decoder(list[Transformation]).decode


class Column(NamedTuple):
    dataset: int
    name: str


class ColumnEdge(NamedTuple):
    source: Column
    target: Column
    job: int
    transformations: list[Transformation]


@dataclass
class ColumnWalk:
    depths: dict[Column, int]
    """Below zero for upstream."""
    edges: dict[tuple[Column, Column, int], ColumnEdge] = field(default_factory=dict)
    untraced: set[tuple[int, bool, int]] = field(default_factory=set)
    """Edges from jobs to datasets on the way, of which the job told no columns."""
    cut: bool = False


def linked(view: View, dataset: int) -> set[str]:
    """Return the columns of a dataset that have an edge."""
    return {
        name
        for end in ("source", "target")
        for (name,) in view.all(
            _current(view)
            .with_only_columns(column_edge.c[f"{end}_field"])
            .where(column_edge.c[f"{end}_dataset"] == dataset)
            .distinct()
        )
    }


def into(view: View, datasets: Iterable[int]) -> list[ColumnEdge]:
    return _edges(view.among(_current(view), column_edge.c.target_dataset, datasets))


def walk(view: View, starts: Collection[Column], direction: Direction, depth: int, most: int) -> ColumnWalk:
    found = ColumnWalk(dict.fromkeys(islice(starts, most), 0), cut=len(starts) > most)
    signs = {"upstream": [-1], "downstream": [1], "both": [-1, 1]}[direction]
    fronts = {sign: set(found.depths) for sign in signs}
    met = {sign: set(found.depths) for sign in signs}
    followed: dict[int, set[int]] = {sign: set() for sign in signs}
    query = _current(view).limit(most * EDGES_PER_NODE + 1)
    by = {end: view.finder(query, column_edge.c[end]) for end in ("source", "source_dataset", "target")}
    for level in range(1, depth + 1):
        for sign, front in fronts.items():
            followed[sign].update(column.dataset for column in front)
            room = most * EDGES_PER_NODE - len(found.edges)
            edges = _step(by, front, sign, room + 1)
            found.cut |= len(edges) > room
            fronts[sign] = reached = set()
            for one in edges[:room]:
                near, far = (one.source, one.target)[::sign]
                if len(found.depths) + len({near, far} - found.depths.keys()) > most:
                    found.cut = True
                    continue
                found.depths.setdefault(near, (level - 1) * sign)
                found.depths.setdefault(far, level * sign)
                found.edges[one[:3]] = one
                if far not in met[sign]:
                    met[sign].add(far)
                    reached.add(far)
        if found.cut or not any(fronts.values()):
            break
    for sign, datasets in followed.items():
        untraced = _untraced(view, datasets, sign < 0)
        found.cut |= len(untraced) > most
        found.untraced.update(untraced[:most])
    return found


def _step(by: dict[str, Finder], front: set[Column], sign: int, most: int) -> list[ColumnEdge]:
    """What decides a dataset's rows is upstream of each of its columns."""
    if sign < 0:
        wanted = front | {Column(column.dataset, EVERY_COLUMN) for column in front}
        rows: Iterator[Found] = by["target"](keys.column(*column) for column in wanted)
    else:
        whole = (column.dataset for column in front if column.name == EVERY_COLUMN)
        rows = chain(by["source"](keys.column(*column) for column in front), by["source_dataset"](whole))
    return _edges(islice(rows, most))


def _untraced(view: View, datasets: set[int], writes: bool) -> list[tuple[int, bool, int]]:
    end = column_edge.c.target_dataset if writes else column_edge.c.source_dataset
    told = set(
        map(
            tuple,
            view.among(_current(view).with_only_columns(column_edge.c.job, end).distinct(), end, datasets),
        )
    )
    edges = walks.edges_of(view, "dataset", datasets, -1 if writes else 1)
    return [one[:3] for one in edges if (one.job, one.dataset) not in told]


def _current(view: View) -> Select[*tuple[Any, ...]]:
    query = select(column_edge).join_from(column_edge, job, job.c.id == column_edge.c.job)
    return query.where(column_edge.c.last_at >= job.c.since, view.sees_job())


def _edges(rows: Iterable[Found]) -> list[ColumnEdge]:
    """In the order of their keys, whichever way the database has found them."""
    return [_edge(row) for row in sorted(rows, key=lambda row: row[:3])]


def _edge(row: Found) -> ColumnEdge:
    _, _, by, target, target_field, source, source_field, _, how = row
    return ColumnEdge(Column(source, source_field), Column(target, target_field), by, _transformations(how))
