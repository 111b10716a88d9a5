"""Pausing and unpausing, and the confirmation that a guessed catch-up waits for."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine.starting import Backlog, backlog, coming_ticks
from cauce.engine.ticks import INSTANT, Tick
from cauce.model.problems import NotFound, suggest
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import Schedule
from cauce.model.states import ACTIVE, State
from cauce.store import tables
from cauce.store.catalog import workflows
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow
from cauce.store.execution import runs


def ticks_of(starter: StoredStarter, now: float) -> Iterator[Tick]:
    """Yield the ticks that are to get a run. A paused schedule is taken to be switched on now."""
    if not isinstance(starter.spec, Schedule):
        return iter(())
    since, moment = (
        datetime.fromtimestamp(at, UTC) for at in (now if starter.paused else starter.since, now)
    )
    return coming_ticks(starter.spec, starter.last_tick, since, moment)


def needs_confirmation(starter: StoredStarter, now: float) -> bool:
    spec = starter.spec
    if starter.confirmed or not (isinstance(spec, Schedule) and spec.catchup and spec.catchup_guessed):
        return False
    return any(tick.end.timestamp() <= now for tick in islice(ticks_of(starter, now), 1, 2))


def unconfirmed(workflow: StoredWorkflow, now: float) -> Backlog | None:
    """Return how many runs of a guessed catch-up wait for a confirmation, or would once it is unpaused."""
    for starter in workflow.starters:
        if isinstance(starter.spec, Schedule) and needs_confirmation(starter, now):
            return backlog(ticks_of(starter, now), datetime.fromtimestamp(now, UTC), starter.spec.end)
    return None


def pause(connection: Connection, workflow: str, now: float, starter: str | None = None) -> None:
    """Make no new runs. Those that have begun go on."""
    _check(workflows.find(connection, workflow), starter)
    workflows.set_paused(connection, workflow, True, now, starter)


def pause_if_failing(connection: Connection, spec: WorkflowSpec, now: float) -> None:
    if most := spec.pause_after_failures:
        run = tables.run.c
        ended = (run.workflow == spec.id, runs.SERVED, run.state.not_in(ACTIVE))
        latest = runs.search(connection, *ended, order=[run.logical_date.desc()], limit=most)
        if sum(one.record.state is State.FAILED for one in latest) == most:
            workflows.set_paused(connection, spec.id, True, now)


def unpause(
    connection: Connection,
    workflow: str,
    now: float,
    starter: str | None = None,
    catch_up: bool | None = None,
) -> None:
    """``catch_up`` answers for what ``unconfirmed`` counts: run it all, or only the latest tick."""
    _check(workflows.find(connection, workflow), starter)
    workflows.set_paused(connection, workflow, False, now, starter)
    for one in workflows.find(connection, workflow).starters if catch_up is not None else ():
        if isinstance(one.spec, Schedule) and not one.paused and needs_confirmation(one, now):
            since = datetime.fromtimestamp(now, UTC)
            latest = next(
                coming_ticks(replace(one.spec, catchup=False, look_back=None), None, since, since), None
            )
            passed_over = latest.end - INSTANT if latest else since
            workflows.advance(
                connection, one, confirmed=True, last_tick=one.last_tick if catch_up else passed_over
            )


def _check(workflow: StoredWorkflow, starter: str | None) -> None:
    names = [one.spec.name for one in workflow.starters]
    if starter is not None and starter not in names:
        raise NotFound(f"{workflow.id!r} has no schedule or sensor {starter!r}.{suggest(starter, names)}")
