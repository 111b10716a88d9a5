"""Backfills, and how far each has got."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from msgspec import json, msgpack
from sqlalchemy import ColumnElement, Connection, func, select

from cauce.model.asset_plans import AssetPlan
from cauce.model.data import Data
from cauce.model.problems import NotFound
from cauce.model.states import State
from cauce.store.queries import insert_one
from cauce.store.sealing import Sealer
from cauce.store.tables import backfill, run

BackfillState = Literal["running", "paused", "cancelled", "ended"]
Rerun = Literal["none", "failed", "completed"]


class Plan(Data, frozen=True):
    intervals: tuple[tuple[datetime, datetime], ...]
    """In the order in which they are run."""
    nodes: tuple[str, ...] | None
    max_active_runs: int
    rerun: Rerun
    assets: AssetPlan | None = None
    """For partitions, which it has in place of intervals."""


@dataclass(frozen=True)
class Backfill:
    id: int
    workflow: str
    state: BackfillState
    plan: Plan
    sealed_config: bytes | None
    made: int
    """How many of the plan's intervals it has dealt with."""
    progress: bytes | None
    created_at: float
    ended_at: float | None

    @property
    def workflows(self) -> list[str]:
        return self.plan.assets.workflows if self.plan.assets else [self.workflow]

    def config(self, sealer: Sealer) -> dict[str, Any]:
        return json.decode(sealer.unseal(self.sealed_config)) if self.sealed_config else {}


OPEN = backfill.c.state.in_(["running", "paused"])
OF_ASSETS = backfill.c.progress.is_not(None)


def add(
    connection: Connection, sealer: Sealer, workflow: str, plan: Plan, config: dict[str, Any], now: float
) -> Backfill:
    row = {
        "workflow": workflow,
        "state": "running",
        "plan": msgpack.encode(plan),
        "made": 0,
        "created_at": now,
    }
    sealed = sealer.seal(json.encode(config)) if config else None
    return find(connection, insert_one(connection, backfill.insert(), row | {"config": sealed}))


def listed(
    connection: Connection, workflow: str | None = None, *conditions: ColumnElement[bool]
) -> list[Backfill]:
    """Return them oldest first."""
    query = select(backfill).where(*conditions).order_by(backfill.c.serial)
    rows = connection.execute(query if workflow is None else query.where(backfill.c.workflow == workflow))
    return [
        Backfill(serial, name, state, msgpack.decode(plan, type=Plan), *rest)
        for serial, name, state, plan, *rest in rows
    ]


def find(connection: Connection, id: int, *conditions: ColumnElement[bool]) -> Backfill:
    if found := listed(connection, None, backfill.c.serial == id, *conditions):
        return found[0]
    raise unknown(id)


def unknown(id: int) -> NotFound:
    return NotFound(f"There is no backfill {id}. `cauce backfill list` shows them.")


def paused(connection: Connection) -> list[int]:
    return list(connection.scalars(select(backfill.c.serial).where(backfill.c.state == "paused")))


def update(connection: Connection, id: int, **fields: Any) -> None:
    connection.execute(backfill.update().where(backfill.c.serial == id), fields)


def run_counts(connection: Connection, id: int) -> dict[State, int]:
    query = select(run.c.state, func.count()).where(run.c.backfill == id).group_by(run.c.state)
    return {State(state): number for state, number in connection.execute(query)}
