"""States and rules under the names that DAG files use."""

from enum import StrEnum, auto

from cauce.model import states


class TaskInstanceState(StrEnum):
    REMOVED = auto()
    SCHEDULED = auto()
    QUEUED = auto()
    RUNNING = auto()
    SUCCESS = auto()
    RESTARTING = auto()
    FAILED = auto()
    UP_FOR_RETRY = auto()
    UP_FOR_RESCHEDULE = auto()
    UPSTREAM_FAILED = auto()
    SKIPPED = auto()
    DEFERRED = auto()


class DagRunState(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    SUCCESS = auto()
    FAILED = auto()


class DagRunType(StrEnum):
    MANUAL = auto()
    SCHEDULED = auto()
    BACKFILL_JOB = "backfill"
    ASSET_TRIGGERED = auto()
    DATASET_TRIGGERED = auto()


class WeightRule(StrEnum):
    DOWNSTREAM = auto()
    UPSTREAM = auto()
    ABSOLUTE = auto()


class State:
    """Every task state, and the sets that they fall into."""

    NONE = None
    REMOVED = TaskInstanceState.REMOVED
    SCHEDULED = TaskInstanceState.SCHEDULED
    QUEUED = TaskInstanceState.QUEUED
    RUNNING = TaskInstanceState.RUNNING
    SUCCESS = TaskInstanceState.SUCCESS
    RESTARTING = TaskInstanceState.RESTARTING
    FAILED = TaskInstanceState.FAILED
    UP_FOR_RETRY = TaskInstanceState.UP_FOR_RETRY
    UP_FOR_RESCHEDULE = TaskInstanceState.UP_FOR_RESCHEDULE
    UPSTREAM_FAILED = TaskInstanceState.UPSTREAM_FAILED
    SKIPPED = TaskInstanceState.SKIPPED
    DEFERRED = TaskInstanceState.DEFERRED

    task_states = (None, *TaskInstanceState)
    dag_states = tuple(DagRunState)
    success_states = frozenset({SUCCESS, SKIPPED})
    failed_states = frozenset({FAILED, UPSTREAM_FAILED})
    finished = success_states | failed_states | {REMOVED}
    unfinished = frozenset(task_states) - finished


def task_state(state: states.State, *, tried: bool) -> TaskInstanceState | None:
    """Translate one of the engine's states. A task that nothing has happened to has none."""
    if state is states.State.WAITING:
        return TaskInstanceState.UP_FOR_RETRY if tried else None
    return TaskInstanceState.FAILED if state is states.State.CANCELLED else TaskInstanceState(state)


def run_state(state: states.State) -> DagRunState:
    return DagRunState.FAILED if state is states.State.CANCELLED else DagRunState(state)
