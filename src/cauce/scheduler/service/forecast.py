"""Each schedule's next tick, remembered: working it out for a thousand takes most of a second."""

from typing import NamedTuple

from cauce.engine.ticks import Tick
from cauce.model.starters import Schedule
from cauce.scheduler.service.pausing import ticks_of
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow

_OVERDUE_KEPT = 30.0
"""An overdue tick is replaced only by a later one that is overdue too."""


class _Known(NamedTuple):
    given: object
    tick: Tick | None
    until: float


_known: dict[tuple[str, str], _Known] = {}


def next_tick(starter: StoredStarter, now: float) -> Tick | None:
    """Return the tick that is to get a run next, overdue or not. A paused schedule has none."""
    if starter.paused or not isinstance(starter.spec, Schedule):
        return None
    address, given = (starter.workflow, starter.spec.name), (starter.spec, starter.last_tick, starter.since)
    if (known := _known.get(address)) and known.given == given and now < known.until:
        return known.tick
    tick = next(ticks_of(starter, now), None)
    if starter.spec.kind != "continuous":
        due_at = tick.end.timestamp() if tick else now
        _known[address] = _Known(given, tick, due_at if due_at > now else now + _OVERDUE_KEPT)
    return tick


def next_run_at(workflow: StoredWorkflow, now: float) -> float | None:
    ticks = (next_tick(starter, now) for starter in workflow.starters)
    return min((tick.end.timestamp() for tick in ticks if tick), default=None)
