"""What holds a workflow, a run or a task."""

import time

from fastapi import APIRouter
from typing_extensions import TypedDict

from cauce.model.problems import NotFound, suggest
from cauce.model.runs import TaskRecord
from cauce.model.states import ACTIVE, State
from cauce.scheduler import why
from cauce.scheduler.graphs import graph_of
from cauce.server.access import OF_RUN, OF_WORKFLOW, VIEWER
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects import Time, iso
from cauce.server.routes.common import Store
from cauce.server.run_objects import TaskSummary, task_summary
from cauce.store import runs

router = APIRouter(prefix="/api", tags=["why"])

_HELD = (State.WAITING, State.QUEUED)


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
    assert database.home is not None
    with database.read() as connection:
        return {
            "workflow": id,
            "reason": _reason(why.Why(connection, database.home, time.time()).workflow(id)),
        }


@router.get("/runs/{id}/why", openapi_extra=VIEWER | OF_RUN)
def explain_run(database: Store, id: str, task: str | None = None) -> RunWhy:
    """What holds each task that waits; or the one `task`, an id or a label, whatever its state."""
    assert database.home is not None
    with database.read() as connection:
        stored, asked = runs.find(connection, id), why.Why(connection, database.home, time.time())
        record, whole = stored.record, asked.run(stored)
        held: list[tuple[TaskRecord, why.Reason | None]] = (
            [*asked.tasks(stored)] if record.state in ACTIVE else []
        )
        if task is not None:
            others = [one for one in runs.tasks(connection, stored.serial) if one.state not in _HELD]
            held = [
                pair
                for pair in (*held, *((one, None) for one in others))
                if task in (pair[0].node, pair[0].label)
            ]
            if not held:
                hint = suggest(task, graph_of(connection, stored.version).links)
                raise NotFound(f"The run has no task {task!r}.{hint} `cauce runs show` lists them.")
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
