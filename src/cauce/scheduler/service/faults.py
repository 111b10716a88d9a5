"""Keeps an unforeseen error in one run, starter or question from stopping the server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, StatementError

from cauce.engine.faults import FAULTS, RunFault
from cauce.model.changes import Changes
from cauce.model.errors import ErrorInfo
from cauce.model.events import Event, EventKind, LoggedEvent
from cauce.model.problems import Refusal
from cauce.model.runs import AttemptId, Outcome
from cauce.model.states import ACTIVE, State
from cauce.store import tables
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import RunWriter

_log = logging.getLogger("cauce")


@contextmanager
def all_or_nothing(connection: Connection) -> Iterator[None]:
    """Undo what was written here if it goes wrong, and raise a ``Refusal``. The transaction goes on."""
    with refusing_faults(), connection.begin_nested():
        yield


@contextmanager
def refusing_faults() -> Iterator[None]:
    try:
        yield
    except DBAPIError:
        raise
    except (*FAULTS, StatementError) as error:
        cause = (error.orig or error) if isinstance(error, StatementError) else error
        raise Refusal(f"The server cannot work with this: {type(cause).__name__}: {cause}") from error


def fail_run(connection: Connection, stored: StoredRun, fault: RunFault, now: float) -> str:
    """End a run without the engine, which could not handle it, and drop what is owed to it. Say why."""
    _log.error("Run %s fails, because of an error in the scheduler.", fault.run, exc_info=fault)
    reason = f"The scheduler could not go on with it: {fault}"
    for owed in (tables.call, tables.deadline):
        connection.execute(owed.delete().where(owed.c.run == stored.serial))
    if stored.owner or stored.record.state not in ACTIVE:
        return reason
    changes = Changes(replace(stored.record, state=State.FAILED, ended_at=now, reason=reason, stopping=None))
    for task in runs.tasks(connection, stored.serial, tables.task.c.state.in_(ACTIVE)):
        if task.state is State.RUNNING or task.round:
            attempt = AttemptId(fault.run, task.node, task.index, task.attempts, task.round)
            changes.ended.append((attempt, Outcome(State.CANCELLED, error=ErrorInfo(reason)), now))
        over = replace(task, state=State.CANCELLED, ended_at=now, due_at=None, round=0)
        changes.update(replace(over, deferral=None, marked=None))
    changes.events.append(LoggedEvent(now, Event(EventKind.RUN_ENDED, State.FAILED, reason)))
    RunWriter.take_over(connection, stored, stored.version, None).apply(connection, changes)
    return reason
