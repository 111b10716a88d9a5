"""Jobs, datasets and runs, as our own routes show them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, cast

from sqlalchemy import select
from typing_extensions import TypedDict

from cauce.server.lineage.asking import node_id
from cauce.server.objects.common import Time, iso
from cauce.store import tables as engine_tables
from cauce.store.lineage import catalogue, history, tables
from cauce.store.lineage.columns import Column
from cauce.store.lineage.reports import Field
from cauce.store.lineage.view import Found, View

LineageState = Literal["unknown", "running", "success", "failed", "cancelled", "skipped"]
EdgeOrigin = Literal["declared", "parsed", "observed", "received"]

STATES: dict[str, LineageState] = {
    "OTHER": "unknown",
    "START": "running",
    "RUNNING": "running",
    "COMPLETE": "success",
    "FAIL": "failed",
    "ABORT": "cancelled",
    "SKIPPED": "skipped",
}


class DatasetName(TypedDict):
    id: str
    namespace: str
    name: str


class TaskDataset(DatasetName):
    """One that is not `known` has only been declared so far, and the catalogue does not have it yet."""

    known: bool


class JobName(TypedDict):
    """`workflow` is null for a job that runs elsewhere, and `task` also for a workflow as a whole."""

    id: str
    namespace: str
    name: str
    workflow: str | None
    task: str | None


class JobRun(TypedDict):
    """`id` is OpenLineage's. `run_id` is that of the workflow's run, for one of ours that is still kept."""

    id: str
    state: LineageState
    started_at: Time
    ended_at: Time | None
    run_id: str | None
    index: int | None
    attempt: int | None


class DatasetWrite(TypedDict):
    """A version of a dataset."""

    at: Time
    job: JobName | None
    run: JobRun | None
    rows: int | None
    bytes: int | None


class DatasetSummary(DatasetName):
    last_seen_at: Time
    last_write: DatasetWrite | None


class JobSummary(JobName):
    last_seen_at: Time
    last_run: JobRun | None


class SchemaField(TypedDict):
    """A field inside another has a name with dots."""

    name: str
    type: str | None
    description: str | None


def dataset_name(row: Found) -> DatasetName:
    return {"id": node_id("dataset", row.id), "namespace": row.namespace, "name": row.name}


def job_name(row: Found) -> JobName:
    names = {"namespace": row.namespace, "name": row.name, "workflow": row.workflow, "task": row.task}
    return cast(JobName, {"id": node_id("job", row.id), **names})


def dataset_names(view: View, ids: Iterable[int]) -> dict[int, DatasetName]:
    return {id: dataset_name(row) for id, row in catalogue.by_id(view, tables.dataset, ids).items()}


def job_names(view: View, ids: Iterable[int]) -> dict[int, JobName]:
    return {id: job_name(row) for id, row in catalogue.by_id(view, tables.job, ids).items()}


def has_ended(run: Found) -> bool:
    return STATES[run.state] not in ("unknown", "running")


def job_runs(view: View, runs: Iterable[Found]) -> dict[tuple[str, int], JobRun]:
    """Return them by run and job."""
    runs, ours = list(runs), engine_tables.run.c.id
    kept = {id for (id,) in view.among(select(ours), ours, filter(None, (run.workflow_run for run in runs)))}
    return {
        (run.id, run.job): {
            "id": run.id,
            "state": STATES[run.state],
            "started_at": iso(run.first_at),
            "ended_at": iso(run.state_at) if has_ended(run) else None,
            "run_id": run.workflow_run if run.workflow_run in kept else None,
            "index": run.idx,
            "attempt": run.attempt,
        }
        for run in runs
    }


def writes(view: View, touches: Sequence[Found]) -> list[DatasetWrite]:
    jobs = job_names(view, (touch.job for touch in touches))
    runs = job_runs(view, history.runs_of(view, touches).values())
    return [
        {
            "at": iso(touch.written_at),
            "job": jobs.get(touch.job),
            "run": runs.get((touch.run, touch.job)),
            "rows": touch.row_count,
            "bytes": touch.byte_count,
        }
        for touch in touches
    ]


def dataset_summaries(view: View, rows: Sequence[Found]) -> list[DatasetSummary]:
    last = history.last_writes(view, (row.id for row in rows))
    written = dict(zip(last, writes(view, list(last.values())), strict=True))
    return [
        {**dataset_name(row), "last_seen_at": iso(row.last_at), "last_write": written.get(row.id)}
        for row in rows
    ]


def job_summaries(view: View, rows: Sequence[Found]) -> list[JobSummary]:
    runs = job_runs(view, history.latest_runs(view, (row.id for row in rows)).values())
    last = {job: run for (_, job), run in runs.items()}
    return [{**job_name(row), "last_seen_at": iso(row.last_at), "last_run": last.get(row.id)} for row in rows]


def flat(fields: Iterable[Field], within: str = "") -> Iterator[SchemaField]:
    for field in fields:
        yield {"name": within + field.name, "type": field.type, "description": field.description}
        yield from flat(field.fields or (), f"{within}{field.name}.")


def column_types(view: View, datasets: Iterable[int]) -> dict[Column, str | None]:
    schemas = history.current_schemas(view, datasets)
    # Datasets with the same schema share one list.
    shared = {id(fields): fields for fields in schemas.values()}
    types = {key: [(one["name"], one["type"]) for one in flat(fields)] for key, fields in shared.items()}
    return {Column(one, name): type for one, fields in schemas.items() for name, type in types[id(fields)]}


def text(facet: object, name: str) -> str | None:
    """Facets are kept as they came, so one may hold anything."""
    found = facet.get(name) if isinstance(facet, dict) else None
    return found if isinstance(found, str) else None
