"""A run, as ops and resources see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from cauce.authoring.ops.metadata import AssetKey

IMPLICIT_JOB = "__ASSET_JOB"
IMPLICIT_ID = "__assets"
"""How the id of that job's workflow begins."""


class DagsterRunStatus(Enum):
    QUEUED = "QUEUED"
    NOT_STARTED = "NOT_STARTED"
    MANAGED = "MANAGED"
    STARTING = "STARTING"
    STARTED = "STARTED"
    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    CANCELING = "CANCELING"
    CANCELED = "CANCELED"


Status = DagsterRunStatus
FINISHED_STATUSES = [Status.SUCCESS, Status.FAILURE, Status.CANCELED]
IN_PROGRESS_RUN_STATUSES = [Status.STARTING, Status.STARTED, Status.CANCELING]
NOT_FINISHED_STATUSES = [status for status in Status if status not in FINISHED_STATUSES]


@dataclass(frozen=True)
class DagsterRun:
    job_name: str = "ephemeral_job"
    run_id: str = "EPHEMERAL"
    run_config: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    status: Status = Status.STARTED
    asset_selection: frozenset[AssetKey] | None = None
    parent_run_id = root_run_id = None
    """A rerun is the same run."""

    @property
    def is_finished(self) -> bool:
        return self.status in FINISHED_STATUSES

    @property
    def is_success(self) -> bool:
        return self.status is Status.SUCCESS

    @property
    def is_failure(self) -> bool:
        return self.status is Status.FAILURE

    @property
    def is_failure_or_canceled(self) -> bool:
        return self.is_finished and not self.is_success


class InRun:
    """What the contexts of ops and of resources share."""

    run: DagsterRun

    @property
    def dagster_run(self) -> DagsterRun:
        return self.run

    @property
    def run_id(self) -> str:
        return self.run.run_id
