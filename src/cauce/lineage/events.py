"""The OpenLineage events of a run and its attempts. Jobs are named as Airflow names them."""

from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from uuid import UUID

from cauce.lineage import facets, source_code
from cauce.lineage.facets import CORE, PRODUCER, VERSION, Hiding, Json, stamped
from cauce.lineage.findings import Findings
from cauce.lineage.sql import publishable
from cauce.model.outbox import Step, Tracing
from cauce.model.problems import Place
from cauce.model.runs import UNMAPPED, RunInfo
from cauce.model.spec import WorkflowSpec
from cauce.model.states import State

_TYPES = {State.RUNNING: "START", State.SUCCESS: "COMPLETE", State.SKIPPED: "COMPLETE", State.FAILED: "FAIL"}
_LONGEST_TEXT = 64_000
_MOST_ERRORS = 20


def run_id(
    run: str, tracing: Tracing, node: str | None = None, index: int = UNMAPPED, number: int = 0
) -> str:
    """Return the same id each time. It is a UUID of version 7, so that it sorts by when the run began."""
    digest = blake2b(
        repr((run, tracing.since, tracing.generation, node, index, number)).encode(), digest_size=10
    ).digest()
    bits = int(tracing.since * 1000) % 2**48 << 80 | int.from_bytes(digest)
    return str(UUID(int=bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62))


class Jobs:
    """What the events of one version of a workflow have in common."""

    def __init__(self, spec: WorkflowSpec, sources: dict[str, bytes]) -> None:
        self.spec = spec
        self.nodes = {node.id: node for node in spec.nodes}
        self._sources = sources
        self._functions: dict[Place, str | None] = {}

    def function(self, place: Place) -> str | None:
        if place not in self._functions and place.file in self._sources and place.line:
            self._functions[place] = source_code.of_function(self._sources[place.file], place.line)
        return self._functions.get(place)


class Events:
    """Of one pass of a run."""

    def __init__(self, info: RunInfo, jobs: Jobs, tracing: Tracing, hide: Hiding) -> None:
        self.tracing = tracing
        self._info = info
        self._jobs = jobs
        self._hide = hide
        self._text = cache(lambda text: _cut(hide.text(text)))
        self._name = hide.name(info.name)
        self._id = run_id(info.id, tracing)
        start, end = info.interval_start, info.interval_end
        self._of_all = stamped(
            nominalTime={"nominalStartTime": _iso(start), "nominalEndTime": _iso(end)},
            processing_engine={"name": "Cauce", "version": VERSION},
        )
        parent = {"run": {"runId": self._id}, "job": {"namespace": tracing.namespace, "name": info.workflow}}
        self._of_attempts = self._of_all | stamped(parent=parent | {"root": parent})

    def of(self, step: Step, found: Findings) -> Json:
        info, hide, is_run = self._info, self._hide, step.node is None
        own = {"workflow": info.workflow, "run": info.id, "runName": self._name, "task": step.node}
        own_facet = stamped(cauce={"sourcesOmitted": found.partial or None})["cauce"] | own
        own_facet |= {"index": None if step.index == UNMAPPED else step.index}
        own_facet |= {"attempt": step.number or None, "state": str(step.state)}
        run_facets = (
            stamped(errorMessage=self._error(step), extractionError=self._unparsed(found))
            | (self._of_all if is_run else self._of_attempts)
            | facets.from_user(found.run_facets, hide)
            | {"cauce": own_facet}
        )
        job_facets = self._job_facets(step.node, found) | facets.from_user(found.job_facets, hide)
        if not self.tracing.source_code:
            job_facets.pop("sourceCode", None)
        id = self._id if is_run else run_id(info.id, self.tracing, step.node, step.index, step.number)
        name = info.workflow if is_run else f"{info.workflow}.{step.node}"
        return {
            "eventType": _TYPES.get(step.state, "ABORT"),
            "eventTime": _iso(datetime.fromtimestamp(step.at, UTC)),
            "producer": PRODUCER,
            "schemaURL": f"{CORE}RunEvent",
            "run": {"runId": id, "facets": run_facets},
            "job": {"namespace": self.tracing.namespace, "name": name, "facets": job_facets},
            "inputs": [facets.dataset(*one, hide, writes=False) for one in found.inputs.items()],
            "outputs": [facets.dataset(*one, hide, writes=True) for one in found.outputs.items()],
        }

    def _job_facets(self, task: str | None, found: Findings) -> Json:
        spec = self._jobs.spec
        node = None if task is None else self._jobs.nodes.get(task)
        doc = (spec.doc or spec.description) if task is None else node and node.doc
        owners = (node.owner,) if node and node.owner else spec.owners
        code = self._jobs.function(node.function) if node and node.function else None
        tags = [{"key": tag, "value": tag, "source": "CAUCE"} for tag in map(self._text, spec.tags)]
        return stamped(
            jobType={"processingType": "BATCH", "integration": "CAUCE", "jobType": "TASK" if task else "DAG"},
            ownership={"owners": [{"name": owner} for owner in owners]} if owners else None,
            documentation={"description": self._text(doc)} if doc else None,
            tags={"tags": tags} if tags else None,
            sourceCode={"language": "python", "sourceCode": self._text(code)} if code else None,
            sql=self._sql(found),
        )

    def _sql(self, found: Findings) -> Json | None:
        shown, size = [], 0
        for statement, dialect in found.statements.items():
            if size > _LONGEST_TEXT:
                break
            shown.append(self._hide.text(publishable(statement, dialect)).strip())
            size += len(shown[-1])
        if not shown:
            return None
        query = ";\n".join([*(text.removesuffix(";") for text in shown[:-1]), shown[-1]])
        dialect, *others = set(found.statements.values())
        return {"query": _cut(query), "dialect": None if others else dialect or None}

    def _unparsed(self, found: Findings) -> Json | None:
        errors = [
            {"errorMessage": self._hide.text(one.reason), "task": _cut(self._hide.text(one.sql))}
            for one in found.unparsed[:_MOST_ERRORS]
        ]
        errors += ({"errorMessage": self._hide.text(gap)} for gap in found.gaps)
        failed = len(found.unparsed) + len(found.gaps)
        total = max(len(found.statements), failed)
        return {"totalTasks": total, "failedTasks": failed, "errors": errors} if errors else None

    def _error(self, step: Step) -> Json | None:
        if not step.error and step.state is not State.FAILED:
            return None
        summary = step.error.summary if step.error else "It failed" if step.node else "A task failed"
        trace = _cut(self._hide.text(step.error.trace)) if step.error else ""
        return {
            "message": self._hide.text(summary),
            "programmingLanguage": "python",
            "stackTrace": trace or None,
        }


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} ..."
