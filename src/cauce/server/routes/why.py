"""What holds a workflow, a run or a task."""

import time
from typing import Annotated

from fastapi import APIRouter, Query
from typing_extensions import TypedDict

from cauce.model.runs import TaskRecord
from cauce.model.states import ACTIVE, State
from cauce.scheduler import why
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Time, iso
from cauce.server.objects.runs import TaskSummary, task_summary
from cauce.server.routes.common import Store
from cauce.server.routes.history import tasks_named
from cauce.server.security.access import OF_RUN, OF_WORKFLOW, VIEWER
from cauce.store.execution import runs

router = APIRouter(prefix="/api", tags=["why"])


class Reason(TypedDict):
    """`kind` is one word for programs. `until` is when it will be over, if that is known."""

    kind: str
    message: str
    until: Time | None


class WorkflowWhy(TypedDict):
    workflow: str
    reason: Reason


class TaskWhy(TaskSummary):
    """A task that is running or has ended has no `reason`."""

    reason: Reason | None


class RunWhy(TypedDict):
    """`reason` is what holds the run as a whole, if anything does."""

    run_id: str
    workflow: str
    state: State
    reason: Reason | None
    tasks: list[TaskWhy]


@router.get("/workflows/{id}/why", dependencies=[AFTER_FIRST_LOAD], openapi_extra=VIEWER | OF_WORKFLOW)
def explain_workflow(database: Store, id: str) -> WorkflowWhy:
    """Why its next run has not been made."""
    with database.read() as connection:
        return {
            "workflow": id,
            "reason": _reason(why.Why(connection, time.time()).workflow(id)),
        }


@router.get("/runs/{id}/why", openapi_extra=VIEWER | OF_RUN)
def explain_run(
    database: Store, id: str, task: Annotated[list[str] | None, Query(max_length=200)] = None
) -> RunWhy:
    """What holds each task that waits; or each `task`, an id or a label, whatever its state."""
    names = dict.fromkeys(task or ())
    with database.read() as connection:
        stored, asked = runs.find(connection, id), why.Why(connection, time.time())
        record, whole = stored.record, asked.run(stored)
        held: list[tuple[TaskRecord, why.Reason | None]] = (
            [*asked.tasks(stored, names)] if record.state in ACTIVE else []
        )
        labels = {one.label for one, _ in held}
        for name in [name for name in names if name not in labels]:
            held += [(one, None) for one in tasks_named(connection, stored, name) if one.label not in labels]
    return {
        "run_id": record.info.id,
        "workflow": record.info.workflow,
        "state": record.state,
        "reason": None if whole is None else _reason(whole),
        "tasks": [
            {**task_summary(one), "reason": None if reason is None else _reason(reason)}
            for one, reason in held
        ],
    }


def _reason(reason: why.Reason) -> Reason:
    return {"kind": reason.kind, "message": reason.message, "until": iso(reason.until)}
