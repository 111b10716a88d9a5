"""The one door from user code to the scheduler, for ``dag.test()`` and ``execute_in_process()``."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cauce.model.events import LoggedEvent
from cauce.model.runs import RunRecord, TaskRecord
from cauce.model.workflow import Workflow


@dataclass(frozen=True)
class InProcessRun:
    run: RunRecord
    tasks: list[TaskRecord]
    events: list[LoggedEvent]
    values: dict[tuple[str, int, str, str], Any]
    """The objects themselves, by node, index, name and part."""
    errors: dict[tuple[str, int], BaseException]
    """The exception of each task that ended failed, by node and index, in the order of their failures."""


def run_in_process(
    workflow: Workflow,
    config: dict[str, Any] | None = None,
    *,
    logical_date: datetime | None = None,
    run_id: str | None = None,
    tags: dict[str, str] | None = None,
) -> InProcessRun:
    """Compile, check and run a workflow here, a task at a time. Nothing is written to the home."""
    from cauce.scheduler.inline import run_inline

    return run_inline(workflow, config or {}, logical_date=logical_date, run_id=run_id, tags=tags or {})


def workflow_files(path: str, *, every: bool) -> list[str]:
    """Return the files that a server would load, or ``every`` one that is not ignored."""
    from cauce.scheduler.inline import files_at

    return files_at(path, every)
