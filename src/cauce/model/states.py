"""The states of tasks and runs, and the rules that lead from one to the next."""

from enum import StrEnum


class State(StrEnum):
    """Where a task, an attempt or a run stands."""

    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCESS = "success"
    FAILED = "failed"
    SKIPPED = "skipped"
    UPSTREAM_FAILED = "upstream_failed"
    REMOVED = "removed"
    CANCELLED = "cancelled"


ACTIVE = frozenset({State.WAITING, State.QUEUED, State.RUNNING})
UNSUCCESSFUL = frozenset({State.FAILED, State.UPSTREAM_FAILED, State.CANCELLED})


class Rule(StrEnum):
    """What a node asks of its upstreams before it runs."""

    ALL_SUCCESS = "all_success"
    ALL_FAILED = "all_failed"
    ALL_DONE = "all_done"
    ALL_DONE_MIN_ONE_SUCCESS = "all_done_min_one_success"
    ALL_DONE_SETUP_SUCCESS = "all_done_setup_success"
    ALL_SKIPPED = "all_skipped"
    ONE_SUCCESS = "one_success"
    ONE_FAILED = "one_failed"
    ONE_DONE = "one_done"
    NONE_FAILED = "none_failed"
    NONE_FAILED_MIN_ONE_SUCCESS = "none_failed_min_one_success"
    NONE_SKIPPED = "none_skipped"
    ALWAYS = "always"
