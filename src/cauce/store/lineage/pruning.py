"""Deletes the graph's past, a little at a time. What is current stays, however old."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, bindparam, exists, or_, select

from cauce.model.states import ACTIVE
from cauce.store import tables
from cauce.store.database import Database
from cauce.store.lineage.history import with_neighbours
from cauce.store.lineage.tables import column_edge, dataset, edge, event, job, run, schema, sighting, touch
from cauce.store.queries import batches

_FOUND, _DELETED = 50_000, 500
"""The most rows that are looked up at once, and that one transaction deletes."""


def steps(database: Database, before: float) -> Iterator[None]:
    """Yield after each small piece of work, with no lock held. A later call finishes what this began."""

    def delete(table: Table, *conditions: ColumnElement[bool], finding: Any = None) -> Iterator[None]:
        found = select(*table.primary_key).where(*conditions) if finding is None else finding
        return _delete(database, table, found, conditions)

    yield from delete(event, event.c.at < before)
    for table in (edge, column_edge):
        past = exists().where(job.c.id == table.c.job, job.c.since > table.c.last_at)
        yield from delete(table, table.c.last_at < before, past)
    yield from delete(job, job.c.last_at < before, ~exists().where(edge.c.job == job.c.id))
    uses = edge.c.dataset, column_edge.c.source_dataset, column_edge.c.target_dataset
    unused = (~exists().where(column == dataset.c.id) for column in uses)
    yield from delete(dataset, dataset.c.last_at < before, ~dataset.c.announced, *unused)
    for table in (touch, sighting):
        yield from delete(table, ~exists().where(dataset.c.id == table.c.dataset))

    # A dataset keeps its last version, and a job its last run.
    later = touch.alias()
    replaced = exists().where(later.c.dataset == touch.c.dataset, later.c.written_at > touch.c.written_at)
    touches = select(*touch.primary_key).where(
        exists().where(run.c.id == touch.c.run, run.c.job == touch.c.job, *_old_run(before)),
        or_(touch.c.written_at.is_(None), replaced, ~exists().where(job.c.id == touch.c.job)),
    )
    yield from delete(touch, finding=touches)
    bare = ~exists().where(touch.c.run == run.c.id, touch.c.job == run.c.job)
    runs = select(*run.primary_key).where(*_old_run(before), bare)
    yield from delete(run, run.c.last_at < before, bare, finding=runs)

    # Changes of a schema stay. Only the sightings that repeat one go.
    seen = with_neighbours().subquery()
    repeats = select(*(seen.c[column.name] for column in sighting.primary_key)).where(
        seen.c.at < before, seen.c.previous == seen.c.schema_id, seen.c.following.is_not(None)
    )
    yield from delete(sighting, finding=repeats)
    yield from delete(schema, schema.c.id.not_in(select(sighting.c.schema_id)))


def _old_run(before: float) -> list[ColumnElement[bool]]:
    later = run.alias()
    followed = exists().where(later.c.job == run.c.job, later.c.first_at > run.c.first_at)
    active = exists().where(tables.run.c.id == run.c.workflow_run, tables.run.c.state.in_(ACTIVE))
    return [run.c.last_at < before, followed | ~exists().where(job.c.id == run.c.job), ~active]


def _delete(
    database: Database,
    table: Table,
    finding: Select[*tuple[Any, ...]],
    conditions: tuple[ColumnElement[bool], ...],
) -> Iterator[None]:
    """Searching is done outside the write lock. The conditions are checked again inside it."""
    names = [f"key_{column.name}" for column in table.primary_key]
    keyed = (column == bindparam(name) for column, name in zip(table.primary_key, names, strict=True))
    statement = table.delete().where(*keyed, *conditions)
    while True:
        with database.read() as connection:
            found = [dict(zip(names, row, strict=True)) for row in connection.execute(finding.limit(_FOUND))]
        for keys in batches(found, _DELETED):
            with database.write() as connection:
                connection.execute(statement, keys)
            yield
        if len(found) < _FOUND:
            return
