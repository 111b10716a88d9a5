"""Takes events into the graph. Any order and any repetition of them give the same graph."""

import logging
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, func, select, true

from cauce.model.problems import Refusal
from cauce.store.lineage import bodies, keys, reports, tables
from cauce.store.lineage.merging import Keyed, Merge, Row, raise_to
from cauce.store.lineage.reports import ENDS, STAGES, Mention, Report, Spell
from cauce.store.prepared import Prepared

_log = logging.getLogger("cauce")

_JOBS = Keyed(tables.job, facets=bodies.unpack_facets)
_DATASETS = Keyed(tables.dataset, facets=bodies.unpack_facets)
_RUNS = Keyed(tables.run)
_EDGES = Keyed(tables.edge, origins=bodies.unpack_times, via=bodies.unpack_times)
_COLUMN_EDGES = Keyed(tables.column_edge)
_TOUCHES = Keyed(tables.touch)
_SCHEMAS = Keyed(tables.schema)
_SIGHTINGS = Keyed(tables.sighting)

_event, _run, _touch = tables.event.c, tables.run.c, tables.touch.c
_KNOWN = Prepared(select(_event.at).where(_event.at == bindparam("at"), _event.digest == bindparam("digest")))
_ADD = Prepared(tables.event.insert(), ["at", "digest", "type", "job", "run", "dataset", "body"])
_COHORT_BEGAN = Prepared(
    select(func.min(_run.first_at)).where(_run.job == bindparam("job"), _run.cohort == bindparam("cohort"))
)
_WRITTEN = Prepared(
    tables.touch.update()
    .where(_touch.run == bindparam("id"), _touch.job == bindparam("of"), _touch.writes == true())
    .values(written_at=bindparam("at"))
)


def take(
    connection: Connection, events: Iterable[object], *, ours: bool, spell: Spell = reports.as_given
) -> None:
    """Take OpenLineage events as plain dicts. Only ``ours`` count as those of Cauce's workflows.

    One that cannot be read is logged and left out, as it would otherwise hold up all that follow it.
    """
    read = []
    for event in events:
        try:
            read.append(reports.read(event, ours=ours, spell=spell))
        except Refusal as refusal:
            _log.warning("An event is left out of the lineage graph. %s", refusal)
    take_reports(connection, read)


def take_reports(connection: Connection, read: Iterable[Report]) -> None:
    batch = _Batch(connection)
    for report in {(report.at, report.digest): report for report in read}.values():
        batch.add(report)
    batch.save()


class _Batch:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._events: list[Row] = []
        self._jobs = Merge(connection, _JOBS)
        self._runs = Merge(connection, _RUNS)
        self._datasets = Merge(connection, _DATASETS)
        self._edges = Merge(connection, _EDGES)
        self._column_edges = Merge(connection, _COLUMN_EDGES)
        self._touches = Merge(connection, _TOUCHES)
        self._schemas = Merge(connection, _SCHEMAS)
        self._sightings = Merge(connection, _SIGHTINGS)

    def add(self, report: Report) -> None:
        row: Row = {"at": report.at, "digest": report.digest}
        if _KNOWN.all(self._connection, row):
            return
        about = report.datasets[0].id if report.type == "DATASET" else None
        row.update(type=report.type, job=report.job, run=report.run, dataset=about, body=report.body)
        self._events.append(row)
        if about is None:
            self._add_job(report)
        for mention in report.datasets:
            self._add_dataset(report, mention)
            if about is None:
                self._add_edges(report, mention)

    def save(self) -> None:
        _ADD.each(self._connection, self._events)
        self._runs.save()
        for job in self._jobs.rows.values():
            self._find_since(job)
        for merge in (
            *(self._jobs, self._datasets, self._edges, self._column_edges),
            *(self._touches, self._schemas, self._sightings),
        ):
            merge.save()
        # The event that completes a run need not repeat its outputs.
        completed = [run for run in self._runs.rows.values() if run["has_datasets"] and run["completed_at"]]
        _WRITTEN.each(
            self._connection, [{"id": r["id"], "of": r["job"], "at": r["completed_at"]} for r in completed]
        )

    def _add_job(self, report: Report) -> None:
        job = self._jobs.get(report.job, since=0.0, facets={})
        _seen(job, report.namespace, report.name, report.at)
        _keep_facets(job, report, report.facets)
        if own := report.own:
            job["workflow"], job["task"] = own.workflow, own.task
        if report.run is None:
            _settle(job, report.at, "")
            return
        run = self._add_run(report)
        # From outside, a run that was skipped looks like one that completed without datasets.
        if run["completed_at"] is not None and (own or run["has_datasets"]):
            _settle(job, run["completed_at"], report.run)

    def _add_run(self, report: Report) -> Row:
        at, own = report.at, report.own
        state = "SKIPPED" if own and own.state == "skipped" and report.type in ENDS else report.type
        run = self._runs.get(report.run, report.job, state=state, state_at=at, first_at=at)
        if _progress(state, at) > _progress(run["state"], run["state_at"]):
            run["state"], run["state_at"] = state, at
        run["first_at"] = min(run["first_at"], at)
        run["has_datasets"] = bool(run["has_datasets"] or report.datasets)
        raise_to(run, "last_at", at)
        raise_to(run, "cohort", report.cohort)
        if state == "COMPLETE":
            raise_to(run, "completed_at", at)
        if own:
            run["workflow_run"], run["attempt"] = own.run, own.attempt
            run["idx"] = own.index if isinstance(own.index, int) and own.index >= 0 else None
        return run

    def _add_dataset(self, report: Report, mention: Mention) -> None:
        dataset = self._dataset(mention.id, mention.namespace, mention.name, report.at)
        _keep_facets(dataset, report, mention.facets)
        if report.type == "DATASET":
            dataset["announced"] = True
        if mention.schema:
            schema = keys.digest(mention.schema)
            self._schemas.get(schema, fields=mention.schema)
            self._sightings.get(mention.id, mention.writes, report.at, report.job, schema)

    def _dataset(self, id: int, namespace: str, name: str, at: float) -> Row:
        dataset = self._datasets.get(id, announced=False, facets={})
        _seen(dataset, namespace, name, at)
        return dataset

    def _add_edges(self, report: Report, mention: Mention) -> None:
        at = report.at
        edge = self._edges.get(report.job, mention.writes, mention.id, origins={}, via={})
        raise_to(edge, "last_at", at)
        for origin in mention.origins:
            raise_to(edge["origins"], origin, at)
        for task in mention.via:
            raise_to(edge["via"], task, at)
        if report.run:
            touch = self._touches.get(report.run, report.job, mention.writes, mention.id)
            raise_to(touch, "row_count", mention.row_count)
            raise_to(touch, "byte_count", mention.byte_count)
            # Others list what a failed run meant to write. Ours was seen writing it.
            if mention.writes and report.type in ENDS and {"parsed", "observed"} & {*mention.origins}:
                raise_to(touch, "written_at", at)
        for flow in mention.flows:
            source = keys.dataset(flow.namespace, flow.name)
            self._dataset(source, flow.namespace, flow.name, at)
            row = self._column_edges.get(
                keys.column(mention.id, flow.target_field),
                keys.column(source, flow.source_field),
                report.job,
                target_dataset=mention.id,
                target_field=flow.target_field,
                source_dataset=source,
                source_field=flow.source_field,
                last_at=at,
                transformations=flow.transformations,
            )
            if (at, flow.transformations) > (row["last_at"], row["transformations"]):
                row["last_at"], row["transformations"] = at, flow.transformations

    def _find_since(self, job: Row) -> None:
        if job["settled_by"]:
            # If the run has been pruned, what was found before stands.
            run = self._runs.get(job["settled_by"], job["id"])
            began = run["first_at"]
            if run["cohort"] is not None:
                began = _COHORT_BEGAN.all(self._connection, run)[0][0]
            if began is not None:
                job["since"] = min(job["since"], began)


def _seen(row: Row, namespace: str, name: str, at: float) -> None:
    # A job of ours moves when the setting for its namespace is changed.
    if row["last_at"] is None or (at, namespace, name) > (row["last_at"], row["namespace"], row["name"]):
        if row["namespace"] != namespace:
            row["namespace"], row["space"] = namespace, keys.of(namespace)
        row["name"], row["initial"], row["last_at"] = name, name[:250], at
    if row["first_at"] is None or at < row["first_at"]:
        row["first_at"] = at


def _keep_facets(row: Row, report: Report, facets: dict[str, bytes]) -> None:
    stage = STAGES.get(report.type, 0)
    for name, text in facets.items():
        raise_to(row["facets"], name, (report.at, stage, text, report.job))


def _settle(job: Row, at: float, run: str) -> None:
    if job["settled_at"] is None or (at, run) > (job["settled_at"], job["settled_by"]):
        job["settled_at"], job["settled_by"], job["since"] = at, run, at


def _progress(state: str, at: float) -> tuple[bool, bool, float, int]:
    """An end outlasts whatever follows it, and OTHER says nothing of a run's state."""
    return state not in ("OTHER", "START", "RUNNING"), state != "OTHER", at, STAGES.get(state, len(STAGES))
