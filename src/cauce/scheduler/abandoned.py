"""Fails the runs of commands that ended without finishing them."""

from collections.abc import Iterable

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine.run import Run
from cauce.model.errors import ErrorInfo
from cauce.model.runs import Outcome
from cauce.model.spec import RetryPolicy
from cauce.model.states import ACTIVE, State
from cauce.scheduler.assets.recording import Recording
from cauce.scheduler.edits import announce
from cauce.scheduler.graphs import graph_of_run
from cauce.store.coordination import notices
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import RunWriter


def settle_abandoned(database: Database, now: float) -> None:
    """Mark as failed each run whose owner's process is gone."""
    with database.read() as connection:
        active = runs.active(connection, ~runs.SERVED)
    for owner in {stored.owner for stored in active if stored.owner}:
        if not database.is_alive(owner):
            with database.write() as connection:
                notices.take(connection, owner)
                _fail(
                    connection,
                    (one for one in runs.active(connection, ~runs.SERVED) if one.owner == owner),
                    now,
                )


def _fail(connection: Connection, abandoned: Iterable[StoredRun], now: float) -> None:
    reason = "The process that ran it is gone"
    for stored in abandoned:
        writer = RunWriter.take_over(connection, stored, stored.version, stored.owner)
        graph = graph_of_run(connection, stored)
        run = Run(replace(stored.record, stopping=None), graph, runs.tasks(connection, stored.serial))
        run.stop(State.FAILED, reason, now, unstarted=State.CANCELLED, teardowns_too=True)
        for task in run.progress.tasks():
            if task.state is State.RUNNING and run.node(task).products:
                Recording(connection, run, task, now).failed(reason)
            if task.state in ACTIVE:
                run.settle(task, Outcome(State.FAILED, retry=RetryPolicy(), error=ErrorInfo(reason)), now)
        run.advance(now)
        writer.apply(connection, run.changes)
        announce(connection, stored, None)
