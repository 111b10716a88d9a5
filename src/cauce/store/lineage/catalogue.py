"""Finds namespaces, jobs and datasets, and what is known of each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import json
from sqlalchemy import ColumnElement, Select, Table, func, select

from cauce.store.lineage import bodies, keys
from cauce.store.lineage.tables import dataset, job
from cauce.store.lineage.view import Found, View

_DEEPEST_COLUMN = 5


@dataclass
class Namespace:
    name: str
    jobs: int = 0
    datasets: int = 0


def visible(view: View, table: Table, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Select jobs or datasets, in the order of their names within each namespace."""
    seen = view.sees(job.c.id) if table is job else view.sees_dataset()
    return select(table).where(seen, *conditions).order_by(table.c.space, table.c.initial, table.c.id)


def by_id(view: View, table: Table, ids: Iterable[int]) -> dict[int, Found]:
    return {row.id: row for row in view.among(visible(view, table).order_by(None), table.c.id, ids)}


def matching(table: Table, namespace: str | None = None, text: str = "") -> list[ColumnElement[bool]]:
    """Conditions for those in a namespace whose name holds each word of a text."""
    within = [] if namespace is None else [table.c.space == keys.of(namespace)]
    return [*within, *(table.c.name.icontains(word, autoescape=True) for word in text.split())]


def named(view: View, table: Table, namespace: str, name: str) -> Found | None:
    """Of two jobs with one name, ours."""
    conditions = *matching(table, namespace), table.c.initial == name[:250], table.c.name == name
    return next(iter(view.all(visible(view, table, *conditions))), None)


def namespaces(view: View) -> list[Namespace]:
    found: dict[str, Namespace] = {}
    for table, kind in ((job, "jobs"), (dataset, "datasets")):
        groups = visible(view, table).with_only_columns(func.min(table.c.id), func.count())
        counts = {row[0]: row[1] for row in view.all(groups.group_by(table.c.space).order_by(None))}
        for id, name in view.among(select(table.c.id, table.c.namespace), table.c.id, counts):
            setattr(found.setdefault(name, Namespace(name)), kind, counts[id])
    return [found[name] for name in sorted(found)]


def lifetime(view: View, namespace: str) -> tuple[float, float] | None:
    """Return when anything in a namespace was first and last seen."""
    times = [
        time
        for table in (job, dataset)
        for time in view.all(
            visible(view, table, *matching(table, namespace))
            .with_only_columns(func.min(table.c.first_at), func.max(table.c.last_at))
            .order_by(None)
        )[0]
        if time is not None
    ]
    return (min(times), max(times)) if times else None


def facets(view: View, row: Found) -> dict[str, Any]:
    """Return the facets in force of a job or a dataset."""
    if not (stored := bodies.unpack_facets(row.facets)):
        return {}
    # Like its edges, a job's SQL is that of its latest runs.
    for name in ("sql", "extractionError"):
        if name in stored and stored[name][0] < getattr(row, "since", 0):
            del stored[name]
    decoded = {name: json.decode(text) for name, (*_, text, teller) in stored.items() if view.has_job(teller)}
    return {name: facet for name, facet in decoded.items() if not facet.get("_deleted")}


def facets_with(view: View, name: str) -> Iterator[dict[str, Any]]:
    """Yield the facets of each job and dataset that may have one of this name."""
    key = bodies.pack(name)
    for table in (job, dataset):
        rows = view.connection.execute(visible(view, table).with_only_columns(table.c.facets).order_by(None))
        yield from (facets(view, row) for row in rows if key in row.facets)


def address(namespace: str, name: str) -> str:
    """Return a dataset's namespace and name as one text, which ``resolve`` takes."""
    return f"{namespace}/{name.removeprefix('/')}"


def resolve(view: View, text: str) -> tuple[list[Found], str | None]:
    """Return the datasets that a text may mean, and the column if it ends in one."""
    parts = text.split(".")
    for end in range(len(parts), max(len(parts) - _DEEPEST_COLUMN - 1, 0), -1):
        if (name := ".".join(parts[:end])) and (found := _fitting(view, name)):
            return found, ".".join(parts[end:]) or None
    return [], None


def _fitting(view: View, text: str) -> list[Found]:
    """Return the datasets that best fit an address, a name, or a name's end after a dot or a slash."""
    last = dataset.c.name.icontains(text.rpartition("/")[2], autoescape=True)
    query = visible(view, dataset, last).with_only_columns(*dataset.c["id", "namespace", "name"])
    found = [(row, address(row.namespace, row.name)) for row in view.all(query.order_by(None))]
    ends = f".{text}", f"/{text}"
    tests: list[Callable[[str, str], bool]] = [
        lambda name, whole: text == whole,
        lambda name, whole: text == name or whole.endswith(ends),
        lambda name, whole: (
            text.lower() in (name.lower(), whole.lower())
            or whole.lower().endswith(tuple(map(str.lower, ends)))
        ),
    ]
    for fits in tests:
        if best := [row for row, whole in found if fits(row.name, whole)]:
            return sorted(best, key=lambda row: (row.namespace, row.name))
    return []
