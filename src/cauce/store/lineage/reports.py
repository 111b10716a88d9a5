"""Checks an OpenLineage event, and draws from it what the graph keeps. It needs no store."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar, get_args
from uuid import UUID

from msgspec import Meta, Struct, ValidationError, convert

from cauce.model.problems import Refusal
from cauce.model.times import aware
from cauce.store.lineage import bodies, keys

T = TypeVar("T")

EventType = Literal["OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL"]
STAGES: dict[str, int] = {name: stage for stage, name in enumerate(get_args(EventType))}
"""Of two events at one moment, the later stage is the later event."""
ENDS = ("COMPLETE", "ABORT", "FAIL")
RECEIVED = "received"
"""The origin of an edge that came from outside."""

# PostgreSQL cannot store a NUL.
Label = Annotated[str, Meta(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Spell = Callable[[str, str], tuple[str, str]]
"""Gives the one spelling of a dataset's namespace and name."""
FacetMap = dict[str, dict[str, Any] | None] | None


class Named(Struct):
    namespace: Label
    name: Label


class _Job(Named):
    facets: FacetMap = None


class _Dataset(Named, rename="camel"):
    facets: FacetMap = None
    input_facets: FacetMap = None
    output_facets: FacetMap = None


class _Run(Struct, rename="camel"):
    run_id: UUID
    facets: FacetMap = None


class _Event(Struct, rename="camel"):
    event_time: str
    event_type: EventType | None = None
    run: _Run | None = None
    job: _Job | None = None
    dataset: _Dataset | None = None
    inputs: list[_Dataset] | None = None
    outputs: list[_Dataset] | None = None


class Own(Struct):
    """The facet ``cauce``, of a run or else of a job."""

    workflow: str
    task: str | None = None
    run: str | None = None
    index: int | str | None = None
    attempt: int | None = None
    state: str | None = None


class _Origin(Struct):
    origins: list[str] = []
    via: list[str] = []


class _ParentRun(Struct, rename="camel"):
    run_id: str


class _Parent(Struct):
    run: _ParentRun


class Field(Struct, omit_defaults=True):
    name: str
    type: str | None = None
    description: str | None = None
    fields: list["Field"] | None = None


class _Schema(Struct):
    fields: list[Field]


class Transformation(Struct, omit_defaults=True):
    type: str
    subtype: str | None = None
    description: str | None = None


class _Source(Named):
    field: Label
    transformations: list[Transformation] | None = None


class _Target(Struct, rename="camel"):
    input_fields: list[_Source]


class _ColumnLineage(Struct):
    fields: dict[Label, _Target] = {}
    dataset: list[_Source] | None = None


class _Symlinks(Struct):
    identifiers: Annotated[list[Named], Meta(max_length=10)]


class _Statistics(Struct, rename="camel"):
    row_count: Count | None = None
    size: Count | None = None


class Flow(Struct):
    """From a column of another dataset to one of this."""

    namespace: str
    name: str
    source_field: str
    target_field: str
    transformations: bytes


class Mention(Struct):
    """A dataset, as one event tells of it."""

    id: int
    namespace: str
    name: str
    writes: bool
    origins: list[str]
    via: list[str]
    facets: dict[str, bytes]
    schema: bytes | None
    flows: list[Flow]
    row_count: int | None
    byte_count: int | None


class Report(Struct):
    at: float
    type: str
    """An event type, or JOB or DATASET for an event without a run."""
    digest: int
    body: bytes
    datasets: list[Mention]
    job: int = keys.NOBODY
    namespace: str = ""
    name: str = ""
    facets: dict[str, bytes] = {}
    run: str | None = None
    cohort: int | None = None
    own: Own | None = None


def as_given(namespace: str, name: str) -> tuple[str, str]:
    return namespace, name


def read(event: object, *, ours: bool, spell: Spell = as_given) -> Report:
    """Refuse an event that breaks OpenLineage's core. A facet that breaks its own schema is only kept."""
    try:
        return _report(event, convert(event, _Event), ours, spell)
    except ValidationError as error:
        raise Refusal(f"This is not an OpenLineage event: {error}.") from None
    except RecursionError:
        raise Refusal("The event is nested too deeply.") from None


def _report(given: Any, event: _Event, ours: bool, spell: Spell) -> Report:
    job, run = event.job, event.run
    if not ours:
        for part in ("run", "job"):
            if "cauce" in (facets := (given.get(part) or {}).get("facets") or {}):
                kept = {name: facet for name, facet in facets.items() if name != "cauce"}
                given = given | {part: given[part] | {"facets": kept}}
    text = bodies.canonical(given)
    digest = keys.digest(text)
    at, body = _seconds(event.event_time), bodies.compress(text)
    if job is None:
        if event.dataset is None or run is not None:
            raise ValidationError("Object missing required field `job`")
        return Report(at, "DATASET", digest, body, list(_mentions(event.dataset, True, ours, spell)))
    if run is None and event.event_type is not None:
        raise ValidationError("Object missing required field `run`")

    report = Report(at, "JOB", digest, body, [], namespace=job.namespace, name=job.name)
    for writes, datasets in ((False, event.inputs), (True, event.outputs)):
        for dataset in datasets or ():
            report.datasets += _mentions(dataset, writes, ours, spell)
    report.facets = _encoded(job.facets, "cauce", "extractionError")
    own = None
    if ours:
        own = (run and _facet(run.facets, "cauce", Own)) or _facet(job.facets, "cauce", Own)
        if own is None:
            raise ValidationError("Object missing required facet `cauce`")
        report.own, report.job, report.digest = own, keys.own_job(own.workflow, own.task), -digest
    else:
        report.job = keys.outside_job(job.namespace, job.name)
    if run is not None:
        report.type, report.run = event.event_type or "OTHER", str(run.run_id)
        if own:
            report.cohort = None if own.index in (None, -1) else keys.of(own.run)
        elif parent := _facet(run.facets, "parent", _Parent):
            report.cohort = keys.of(parent.run.run_id)
        # Kept beside the job's SQL, which outlives its runs.
        if unparsed := (run.facets or {}).get("extractionError"):
            report.facets["extractionError"] = bodies.canonical(unparsed)
    return report


def _seconds(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValidationError("Expected a time in ISO 8601 - at `$.eventTime`") from None
    if not 1970 <= moment.year < 9999:
        raise ValidationError("Expected a year from 1970 to 9998 - at `$.eventTime`")
    return aware(moment).timestamp()


def _mentions(dataset: _Dataset, writes: bool, ours: bool, spell: Spell) -> Iterator[Mention]:
    """Yield it under its own name, and under each that its symlinks give: others may know only those."""
    facets, of_use = dataset.facets, dataset.output_facets if writes else dataset.input_facets
    origin = (_facet(of_use, "cauce_origin", _Origin) or _Origin()) if ours else _Origin([RECEIVED])
    schema = _facet(facets, "schema", _Schema)
    counts = _facet(of_use, "outputStatistics" if writes else "inputStatistics", _Statistics) or _Statistics()
    links = _facet(facets, "symlinks", _Symlinks)
    told = (
        writes,
        origin.origins,
        origin.via,
        _encoded(facets, "schema", "columnLineage"),
        bodies.pack(schema.fields) if schema and schema.fields else None,
        list(_flows(facets, spell)) if writes else [],
        counts.row_count,
        counts.size,
    )
    for named in (dataset, *(links.identifiers if links else ())):
        namespace, name = spell(named.namespace, named.name)
        yield Mention(keys.dataset(namespace, name), namespace, name, *told)


def _flows(facets: FacetMap, spell: Spell) -> Iterator[Flow]:
    if lineage := _facet(facets, "columnLineage", _ColumnLineage):
        targets = [(field, target.input_fields) for field, target in lineage.fields.items()]
        for field, sources in (*targets, (keys.EVERY_COLUMN, lineage.dataset or [])):
            for source in sources:
                how = bodies.pack(source.transformations or [])
                yield Flow(*spell(source.namespace, source.name), source.field, field, how)


def _facet(facets: FacetMap, name: str, kind: type[T]) -> T | None:
    if facets and (facet := facets.get(name)):
        try:
            return convert(facet, kind)
        except ValidationError:
            return None
    return None


def _encoded(facets: FacetMap, *but: str) -> dict[str, bytes]:
    return {
        name: bodies.canonical(facet) for name, facet in (facets or {}).items() if facet and name not in but
    }
