"""A run, as ops and resources see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class DagsterRun:
    job_name: str = "ephemeral_job"
    run_id: str = "EPHEMERAL"
    run_config: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)


class InRun:
    """What the contexts of ops and of resources share."""

    run: DagsterRun

    @property
    def dagster_run(self) -> DagsterRun:
        return self.run

    @property
    def run_id(self) -> str:
        return self.run.run_id
