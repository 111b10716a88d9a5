"""What has happened: runs, events, and datasets' versions and schemas."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import msgpack
from sqlalchemy import ColumnElement, Select, exists, func, literal, select, tuple_

from cauce.store.lineage import bodies, keys
from cauce.store.lineage.reports import STAGES, Field
from cauce.store.lineage.tables import dataset, event, job, run, schema, sighting, touch
from cauce.store.lineage.view import Found, View

Query = Select[*tuple[Any, ...]]

_fields = msgpack.Decoder(list[Field]).decode


def runs(view: View, *conditions: ColumnElement[bool]) -> Query:
    return (
        select(run).where(view.sees(run.c.job), *conditions).order_by(run.c.first_at.desc(), run.c.id.desc())
    )


def latest_runs(view: View, jobs: Iterable[int]) -> dict[int, Found]:
    each = run.alias()
    newest = (
        select(each.c.id).where(each.c.job == job.c.id).order_by(each.c.first_at.desc(), each.c.id.desc())
    )
    joined = (run.c.job == job.c.id) & (run.c.id == newest.limit(1).correlate(job).scalar_subquery())
    query = select(run).join_from(job, run, joined).where(view.sees_job())
    return {row.job: row for row in view.among(query, job.c.id, jobs)}


def run_facets(view: View, of: Found, part: str = "run") -> dict[str, Any]:
    """Merge what a run's events said of the run, or of the job."""
    during = event.c.job == of.job, event.c.at.between(of.first_at, of.last_at), event.c.run == of.id
    rows = view.all(select(event).where(*during))
    merged: dict[str, Any] = {}
    for row in sorted(rows, key=lambda row: (row.at, STAGES[row.type], row.digest)):
        merged |= bodies.event(row.body)[part].get("facets") or {}
    return {name: facet for name, facet in merged.items() if facet}


def touched(view: View, by: Found) -> Sequence[Found]:
    """Return what a run read and wrote, with each dataset's names."""
    query = select(touch, dataset.c.namespace, dataset.c.name).join(dataset, dataset.c.id == touch.c.dataset)
    return view.all(query.where(touch.c.run == by.id, touch.c.job == by.job).order_by(dataset.c.initial))


def events(view: View, *conditions: ColumnElement[bool], oldest_first: bool = False) -> Query:
    order = (one if oldest_first else one.desc() for one in event.c["at", "digest"])
    return select(event).where(view.sees(event.c.job), *conditions).order_by(*order)


def event_of_run(id: str) -> ColumnElement[bool]:
    """The event is of this OpenLineage run, or of an attempt in this workflow's run."""
    chosen = select(run.c.id, run.c.job).where((run.c.id == id) | (run.c.workflow_run == id))
    return event.c.job.in_(chosen.with_only_columns(run.c.job)) & tuple_(event.c.run, event.c.job).in_(chosen)


def event_about(id: int) -> ColumnElement[bool]:
    """The event is the dataset's own, or of a run that touched it."""
    chosen = select(touch.c.run, touch.c.job).where(touch.c.dataset == id)
    jobs = chosen.with_only_columns(touch.c.job).union(select(literal(keys.NOBODY)))
    return event.c.job.in_(jobs) & ((event.c.dataset == id) | tuple_(event.c.run, event.c.job).in_(chosen))


def versions(view: View, id: int, *conditions: ColumnElement[bool]) -> Query:
    """Select a dataset's writes, newest first, each with the schema that it left."""
    left = _schema_id(view, touch.c.dataset, sighting.c.writes, sighting.c.at <= touch.c.written_at)
    return (
        select(touch, left.label("schema_id"))
        .where(touch.c.dataset == id, touch.c.written_at.is_not(None), view.sees(touch.c.job), *conditions)
        .order_by(touch.c.written_at.desc(), touch.c.run.desc())
    )


def last_writes(view: View, datasets: Iterable[int], before: float | None = None) -> dict[int, Found]:
    each = touch.alias()
    newest = (
        select(each.c.written_at)
        .where(each.c.dataset == dataset.c.id, view.sees(each.c.job))
        .where(each.c.written_at.is_not(None) if before is None else each.c.written_at <= before)
        .order_by(each.c.written_at.desc())
    )
    at = newest.limit(1).correlate(dataset).scalar_subquery()
    query = select(touch).join_from(
        dataset, touch, (touch.c.dataset == dataset.c.id) & (touch.c.written_at == at)
    )
    rows = view.among(query.where(view.sees(touch.c.job)), dataset.c.id, datasets)
    return {row.dataset: row for row in sorted(rows, key=lambda row: row.run)}


def runs_of(view: View, rows: Iterable[Found]) -> dict[tuple[str, int], Found]:
    """Return the runs of some touches or events, by run and job."""
    found = view.among(runs(view).order_by(None), run.c.id, (row.run for row in rows if row.run))
    return {(row.id, row.job): row for row in found}


def schemas(view: View, ids: Iterable[int | None]) -> dict[int | None, list[Field]]:
    found = view.among(select(schema), schema.c.id, (id for id in ids if id is not None))
    return {id: _fields(packed) for id, packed in found}


def current_schemas(view: View, datasets: Iterable[int]) -> dict[int, list[Field]]:
    """A reader may have taken only some columns, so its word counts only while no writer has given one."""
    query = select(dataset.c.id, _schema_id(view, dataset.c.id))
    current = {id: found for id, found in view.among(query, dataset.c.id, datasets) if found is not None}
    known = schemas(view, current.values())
    return {id: known[found] for id, found in current.items()}


def schema_changes(view: View, id: int) -> list[Found]:
    """Return the sightings that differ from the one before, oldest first.

    Two jobs that keep describing a dataset in their own ways change nothing.
    """
    about = sighting.c.dataset == id, view.sees(sighting.c.job)
    written = view.connection.scalar(select(exists().where(*about, sighting.c.writes)))
    every = with_neighbours(*about, sighting.c.writes == written).subquery()
    news = select(every).where(every.c.previous.is_(None) | (every.c.previous != every.c.schema_id))
    changes: list[Found] = []
    for row in view.all(news.order_by(every.c.at, every.c.job, every.c.schema_id)):
        if not changes or row.schema_id != changes[-1].schema_id:
            changes.append(row)
    return changes


def with_neighbours(*conditions: ColumnElement[bool]) -> Query:
    """Select sightings, each with the schemas that its job saw before and after."""
    series, order = list(sighting.c["dataset", "writes", "job"]), list(sighting.c["at", "schema_id"])
    return select(
        sighting,
        func.lag(sighting.c.schema_id).over(partition_by=series, order_by=order).label("previous"),
        func.lead(sighting.c.schema_id).over(partition_by=series, order_by=order).label("following"),
    ).where(*conditions)


def _schema_id(view: View, of: ColumnElement[int], *conditions: ColumnElement[bool]) -> ColumnElement[int]:
    return (
        select(sighting.c.schema_id)
        .where(sighting.c.dataset == of, view.sees(sighting.c.job), *conditions)
        .order_by(*(one.desc() for one in sighting.c["writes", "at", "job", "schema_id"]))
        .limit(1)
        .scalar_subquery()
    )
