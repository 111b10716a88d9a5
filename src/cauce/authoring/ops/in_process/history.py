"""The events of a run in process, under Dagster's names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from types import SimpleNamespace
from typing import Any

from cauce.authoring.in_process import InProcessRun
from cauce.authoring.ops.errors import DagsterError, DagsterExecutionStepExecutionError
from cauce.authoring.ops.retries import Failure, RetryRequested
from cauce.model.errors import ErrorInfo, describe
from cauce.model.events import EventKind, LoggedEvent
from cauce.model.runs import UNMAPPED, task_label
from cauce.model.states import State


class DagsterEventType(StrEnum):
    RUN_START = PIPELINE_START = "PIPELINE_START"
    RUN_ENQUEUED = PIPELINE_ENQUEUED = "PIPELINE_ENQUEUED"
    RUN_STARTING = PIPELINE_STARTING = "PIPELINE_STARTING"
    RUN_CANCELED = PIPELINE_CANCELED = "PIPELINE_CANCELED"
    RUN_SUCCESS = PIPELINE_SUCCESS = "PIPELINE_SUCCESS"
    RUN_FAILURE = PIPELINE_FAILURE = "PIPELINE_FAILURE"
    STEP_START = "STEP_START"
    STEP_RESTARTED = "STEP_RESTARTED"
    LOADED_INPUT = "LOADED_INPUT"
    STEP_INPUT = "STEP_INPUT"
    STEP_OUTPUT = "STEP_OUTPUT"
    HANDLED_OUTPUT = "HANDLED_OUTPUT"
    STEP_SUCCESS = "STEP_SUCCESS"
    STEP_FAILURE = "STEP_FAILURE"
    STEP_SKIPPED = "STEP_SKIPPED"
    STEP_UP_FOR_RETRY = "STEP_UP_FOR_RETRY"
    STEP_EXPECTATION_RESULT = "STEP_EXPECTATION_RESULT"
    ASSET_MATERIALIZATION = "ASSET_MATERIALIZATION"
    ASSET_OBSERVATION = "ASSET_OBSERVATION"
    ASSET_CHECK_EVALUATION = "ASSET_CHECK_EVALUATION"
    HOOK_COMPLETED = "HOOK_COMPLETED"
    HOOK_ERRORED = "HOOK_ERRORED"
    HOOK_SKIPPED = "HOOK_SKIPPED"


Type = DagsterEventType
HookCall = tuple[str, bool, Exception | None]
"""A hook's name, whether it was due, and what it raised."""
HookCalls = Mapping[tuple[str, int], Sequence[HookCall]]


def _is(*types: DagsterEventType) -> property:
    return property(lambda event: event.event_type in types)


@dataclass(frozen=True)
class DagsterEvent:
    event_type: DagsterEventType
    step_key: str | None = None
    event_specific_data: Any = None
    message: str | None = None
    job_name: str = ""

    is_step_start = _is(Type.STEP_START)
    is_step_restarted = _is(Type.STEP_RESTARTED)
    is_step_success = _is(Type.STEP_SUCCESS)
    is_step_failure = _is(Type.STEP_FAILURE)
    is_step_skipped = _is(Type.STEP_SKIPPED)
    is_step_up_for_retry = _is(Type.STEP_UP_FOR_RETRY)
    is_successful_output = _is(Type.STEP_OUTPUT)
    is_loaded_input = _is(Type.LOADED_INPUT)
    is_handled_output = _is(Type.HANDLED_OUTPUT)
    is_step_materialization = _is(Type.ASSET_MATERIALIZATION)
    is_asset_observation = _is(Type.ASSET_OBSERVATION)
    is_expectation_result = _is(Type.STEP_EXPECTATION_RESULT)
    is_job_success = is_run_success = _is(Type.RUN_SUCCESS)
    is_job_failure = is_run_failure = _is(Type.RUN_FAILURE)
    is_hook_event = _is(Type.HOOK_COMPLETED, Type.HOOK_ERRORED, Type.HOOK_SKIPPED)
    is_failure = _is(Type.STEP_FAILURE, Type.RUN_FAILURE)

    step_input_data = step_output_data = step_failure_data = property(lambda event: event.event_specific_data)
    step_materialization_data = asset_observation_data = step_expectation_result_data = step_input_data
    asset_check_evaluation_data = job_failure_data = step_input_data

    @property
    def event_type_value(self) -> str:
        return self.event_type.value

    @property
    def is_step_event(self) -> bool:
        return self.step_key is not None

    @property
    def node_handle(self) -> str | None:
        return self.step_key and self.step_key.partition("[")[0]

    @property
    def node_name(self) -> str | None:
        return self.node_handle and self.node_handle.rpartition(".")[2]

    @property
    def materialization(self) -> Any:
        return self.event_specific_data.materialization

    @property
    def _about_asset(self) -> Any:
        data = self.event_specific_data
        return getattr(data, "materialization", None) or getattr(data, "asset_observation", None)

    @property
    def asset_key(self) -> Any:
        return self._about_asset and self._about_asset.asset_key

    @property
    def partition(self) -> Any:
        return self._about_asset and self._about_asset.partition


USER_EVENTS = {
    EventKind.MATERIALIZATION: (Type.ASSET_MATERIALIZATION, "materialization"),
    EventKind.OBSERVATION: (Type.ASSET_OBSERVATION, "asset_observation"),
    EventKind.EXPECTATION: (Type.STEP_EXPECTATION_RESULT, "expectation_result"),
}


_VERBS = {
    Type.RUN_ENQUEUED: "was queued",
    Type.RUN_STARTING: "is starting",
    Type.RUN_START: "started",
    Type.RUN_SUCCESS: "succeeded",
    Type.RUN_CANCELED: "was cancelled",
}
_CAUSES = 10


def history(
    job: str,
    done: InProcessRun | None,
    originals: Sequence[object],
    hooks: HookCalls,
    fault: BaseException | None,
) -> list[DagsterEvent]:
    """``originals`` has the object behind each event that an op emitted, in order."""
    if done is None:
        return [run_event(Type.RUN_FAILURE, job, {}, str(fault))]
    steps = _Translator(done, originals, hooks).events()
    end = Type.RUN_SUCCESS if done.run.state is State.SUCCESS and fault is None else Type.RUN_FAILURE
    return [
        run_event(Type.RUN_START, job, {}),
        *(replace(event, job_name=job) for event in steps),
        run_event(end, job, errors_of(done), str(fault) if fault else None),
    ]


def errors_of(done: InProcessRun) -> dict[str, ErrorInfo]:
    labels = {(task.node, task.index): task.label for task in done.tasks}
    return {labels[address]: describe(error) for address, error in done.errors.items()}


def run_event(
    kind: Type, job: str, errors: Mapping[str, ErrorInfo], reason: str | None = None
) -> DagsterEvent:
    """``errors`` are those of its failed steps."""
    if kind is not Type.RUN_FAILURE:
        return DagsterEvent(kind, None, None, f"A run of {job!r} {_VERBS[kind]}.", job)
    first = next(iter(failure_events(errors, job)), None)
    causes = [reason] if reason else [f"{step}: {error.summary}" for step, error in errors.items()]
    error = _ErrorData(DagsterError.__name__, reason, reason, None) if reason else None
    data = SimpleNamespace(error=error, first_step_failure_event=first)
    return DagsterEvent(kind, None, data, "\n".join([f"A run of {job!r} failed.", *causes[:_CAUSES]]), job)


def failure_events(errors: Mapping[str, ErrorInfo], job: str) -> Iterator[DagsterEvent]:
    for step, error in errors.items():
        data = SimpleNamespace(error=_ErrorData.of_stored(error), user_failure_data=None)
        yield DagsterEvent(Type.STEP_FAILURE, step, data, error.summary, job)


def _hook_events(label: str, calls: Sequence[HookCall]) -> Iterator[DagsterEvent]:
    for name, was_due, fault in calls:
        kind = Type.HOOK_ERRORED if fault else Type.HOOK_COMPLETED if was_due else Type.HOOK_SKIPPED
        yield DagsterEvent(kind, label, SimpleNamespace(error=_ErrorData.of(fault)), f"Hook {name!r}")


class _Translator:
    def __init__(self, done: InProcessRun, originals: Sequence[Any], hooks: HookCalls) -> None:
        self._hooks = hooks
        self._done = done
        self._originals = iter(originals)
        self._tasks = {(task.node, task.index): task for task in done.tasks}
        self._failure: Any = None

    def events(self) -> Iterator[DagsterEvent]:
        for logged in self._done.events:
            if logged.node is not None:
                task = self._tasks.get((logged.node, logged.index))
                label = task.label if task else task_label(logged.node, UNMAPPED)
                for event_type, data in self._translate(logged, logged.node):
                    yield DagsterEvent(event_type, label, SimpleNamespace(**data), logged.event.message)
                    if event_type in (Type.STEP_SUCCESS, Type.STEP_FAILURE):
                        yield from _hook_events(label, self._hooks.get((logged.node, logged.index), ()))
                if logged.event.kind is EventKind.CHECK:
                    yield DagsterEvent(
                        Type.ASSET_CHECK_EVALUATION, label, next(self._originals), logged.event.message
                    )

    def _translate(self, logged: LoggedEvent, node: str) -> Iterator[tuple[DagsterEventType, dict[str, Any]]]:
        name = logged.event.name
        match logged.event.kind:
            case kind if kind in USER_EVENTS:
                event_type, attribute = USER_EVENTS[kind]
                yield event_type, {attribute: next(self._originals)}
            case EventKind.ATTEMPT_STARTED:
                self._failure = None
                yield Type.STEP_START if logged.attempt == 1 else Type.STEP_RESTARTED, {}
            case EventKind.INPUT:
                verdict, loads = next(self._originals)
                yield from [(Type.LOADED_INPUT, {"input_name": name})] * loads
                yield Type.STEP_INPUT, {"input_name": name, "type_check_data": verdict}
            case EventKind.OUTPUT:
                output, verdict, is_kept = next(self._originals)
                key = getattr(output, "mapping_key", None)
                data = {"output_name": output.output_name, "mapping_key": key}
                details = {"metadata": output.metadata, "type_check_data": verdict}
                yield Type.STEP_OUTPUT, data | details | {"step_output_handle": SimpleNamespace(**data)}
                if is_kept:
                    yield Type.HANDLED_OUTPUT, data
            case EventKind.FAILURE_DETAILS:
                self._failure = next(self._originals)
            case EventKind.RETRY_PLANNED:
                yield Type.STEP_UP_FOR_RETRY, {}
            case EventKind.TASK_NOT_RUN if name == State.SKIPPED:
                yield Type.STEP_SKIPPED, {}
            case EventKind.ATTEMPT_ENDED if name == State.SUCCESS:
                yield Type.STEP_SUCCESS, {}
            case EventKind.ATTEMPT_ENDED if logged.attempt == self._tasks[node, logged.index].attempts:
                error = _ErrorData.of_step(self._done.errors.get((node, logged.index)))
                yield Type.STEP_FAILURE, {"error": error, "user_failure_data": self._failure}


@dataclass(frozen=True)
class _ErrorData:
    cls_name: str
    message: str
    trace: str
    cause: "_ErrorData | None"

    @classmethod
    def of(cls, error: BaseException | None) -> "_ErrorData | None":
        if error is None:
            return None
        info = describe(error)
        return cls(type(error).__name__, info.summary, info.trace, cls.of(error.__cause__))

    @classmethod
    def of_step(cls, error: BaseException | None) -> "_ErrorData | None":
        """Give the user's own exception as the cause, which is where their tests look for it."""
        data = cls.of(error)
        if data is None or isinstance(error, DagsterError | Failure | RetryRequested):
            return data
        return cls(DagsterExecutionStepExecutionError.__name__, data.message, data.trace, data)

    @classmethod
    def of_stored(cls, error: ErrorInfo) -> "_ErrorData":
        name = error.summary.partition(":")[0]
        own = cls(name if name.isidentifier() else DagsterError.__name__, error.summary, error.trace, None)
        return cls(DagsterExecutionStepExecutionError.__name__, own.message, own.trace, own)

    @property
    def stack(self) -> list[str]:
        return self.trace.splitlines(keepends=True)

    def to_string(self) -> str:
        return self.trace or self.message
