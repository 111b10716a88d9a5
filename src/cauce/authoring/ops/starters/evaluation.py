"""Schedules and sensors, as the worker and the scheduler see them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import Enum
from math import isfinite
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec import MsgspecError, msgpack

from cauce.authoring.ops.config.configurable import as_plain
from cauce.authoring.ops.errors import DagsterError, DagsterInvalidDefinitionError
from cauce.authoring.ops.partitions.definitions import present
from cauce.authoring.ops.partitions.slices import tags_of
from cauce.authoring.ops.past.assets import runless
from cauce.authoring.ops.starters import requests
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.model import bounds
from cauce.model.errors import describe
from cauce.model.partition_keys import Present
from cauce.model.partitions import PartitionChange
from cauce.model.problems import Place, Refusal
from cauce.model.runs import Attempt, RunInfo, RunRecord
from cauce.model.runtime import RunRuntime, TaskRuntime
from cauce.model.spec import Deadline, WorkflowSpec
from cauce.model.starters import Evaluation, Occasion, RunRequest
from cauce.model.targets import Target

if TYPE_CHECKING:
    from cauce.authoring.ops.starters.starter import StarterDefinition

_TIMEOUT_TAG = "dagster/max_runtime"


class BoundStarter:
    """A schedule or a sensor with the jobs and the resources of its ``Definitions``."""

    def __init__(
        self,
        definition: "StarterDefinition[Any]",
        jobs: Mapping[str, JobWorkflow],
        resources: Mapping[str, object],
    ) -> None:
        self.definition = definition
        self._jobs = jobs
        self._resources = resources

    def evaluate(self, occasion: Occasion) -> Evaluation:
        starter = self.definition
        if missing := sorted(starter.required_resource_keys - self._resources.keys()):
            raise DagsterInvalidDefinitionError(
                f"{starter} needs the resource {missing[0]!r}. Give it in Definitions(resources=...).",
                starter.place,
            )
        with starter.context_for(occasion) as context:
            context.jobs = {workflow.id: workflow.job for workflow in self._jobs.values()}
            context.add_resources(self._resources, starter.required_resource_keys)
            try:
                result = starter.evaluate_tick(context)
                reports = tuple(map(runless, result.asset_events))
            except DagsterError as error:
                raise Refusal(str(error), describe(error).place or starter.place) from error
        tags = {}
        if starter.kind == "schedule":
            tags[".dagster/scheduled_execution_time"] = context.scheduled_execution_time.isoformat()
        for report in reports:
            bounds.check_data("An event's metadata", [entry.value for entry in report.metadata.values()])
        changes = tuple(request.compile() for request in result.dynamic_partitions_requests)
        now = _present_after(changes)
        asked = []
        for request in result.run_requests:
            try:
                asked.append(self._checked(request, tags, now))
            except Refusal as refusal:
                if not result.moves_on:
                    raise
                result.errors.append(str(refusal))
        evaluation = Evaluation(
            tuple(asked),
            result.cursor,
            result.skip_message,
            changes,
            datetime.now(UTC) if result.has_more else None,
            reports,
            "\n".join(result.errors) or None,
        )
        try:
            # A message that the worker cannot decode would be lost with its cause.
            return msgpack.decode(msgpack.encode(evaluation, enc_hook=_as_text), type=Evaluation)
        except (MsgspecError, OverflowError, TypeError, UnicodeError) as error:
            raise Refusal(f"{starter} gave an answer that cannot be stored: {error}", starter.place) from None

    def _checked(self, request: requests.RunRequest, tags: Mapping[str, str], now: Present) -> RunRequest:
        starter = self.definition
        workflow = self._jobs[request.job_name or starter.job_name]
        job, key = workflow.job, request.run_key or None
        try:
            bounds.check_data("Its config", request.run_config)
            config = _plain(request.run_config, "run_config")
            workflow.check_target(target := job.target_of(request), config, now)
            if request.tags.get(_TIMEOUT_TAG) not in (None, job.run_tags.get(_TIMEOUT_TAG)):
                raise Refusal(f"The tag {_TIMEOUT_TAG!r} cannot differ between runs. Put it on the job.")
        except Refusal as refusal:
            run = f"a run of {job.name!r}" + (f" with the key {key!r}" if key else "")
            raise Refusal(f"{starter} asked for {run} that cannot start.\n{refusal}", starter.place) from None
        keyed = {"dagster/run_key": key} if key else {}
        tags = {**request.tags, **tags, **keyed, **tags_of(target.partition)}
        return RunRequest(key, config, tags, workflow.id, target=None if target == Target() else target)


def _present_after(changes: Sequence[PartitionChange]) -> Present:
    """A request may be for a key that is added with it."""
    now = present()

    def keys(name: str) -> list[str]:
        found = list(now.dynamic(name))
        for change in (one for one in changes if one.name == name):
            found = change.applied_to(found)
        return found

    return Present(now.now, keys)


def _plain(value: Any, path: str) -> Any:
    """Return config as it will be once it has been stored, or refuse what would not come back the same."""
    value = as_plain(value)
    if isinstance(value, Mapping):
        for key in (key for key in value if not isinstance(key, str)):
            raise Refusal(f"{path} has the key {key!r}. The keys of a stored config must be text.")
        return {_plain(key, path): _plain(item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, f"{path}.{number}") for number, item in enumerate(value)]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float) and not isfinite(value):
        raise Refusal(f"{path} is {value}, which a stored config cannot hold. Give a finite number.")
    for kind in (str, int, float):
        if isinstance(value, kind):
            return value.value if isinstance(value, Enum) else kind(value)
    raise Refusal(f"{path} is a {type(value).__name__}. Config holds only text, numbers, lists and dicts.")


def _as_text(value: object) -> str:
    """Such as NumPy's strings."""
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}.")


class SensorWorkflow:
    """A workflow without tasks, for a sensor of several jobs or none. Its cursor belongs to no one job."""

    def __init__(self, id: str, sensor: BoundStarter) -> None:
        self._id = id
        self._sensor = sensor

    def compile(self) -> WorkflowSpec:
        sensor = self._sensor.definition
        return WorkflowSpec(
            id=self._id,
            place=sensor.place or Place("<unknown>"),
            nodes=(),
            starters=(sensor.compile(),),
            style="dagster",
            description=sensor.description,
            owners=tuple(sensor.owners),
        )

    def evaluate(self, occasion: Occasion) -> Evaluation:
        return self._sensor.evaluate(occasion)

    def check_config(self, config: dict[str, Any]) -> NoReturn:
        raise Refusal(f"{self._id!r} is a sensor, and has no tasks to run. Run a job, or unpause the sensor.")

    def stand_in(self) -> None:
        return None

    def warm(self) -> None:
        """It has no attempts."""

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> NoReturn:
        raise KeyError(attempt.id.node)

    def conclude(self, run: RunRecord, runtime: RunRuntime) -> None:
        """Sensors have no callbacks."""

    def miss(self, run: RunRecord, deadline: Deadline, runtime: RunRuntime) -> None:
        """Sensors have no deadlines."""
