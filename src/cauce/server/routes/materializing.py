"""Materializing assets, and backfilling their partitions or a job's."""

import time
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.engine.assets.wishes import Only, Wish
from cauce.model.asset_plans import AssetPlan
from cauce.scheduler.assets import jobs, materializing
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.scheduler.graphs import graph_of
from cauce.server.checking import ConfigChecker
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.assets import Preview, preview_object
from cauce.server.objects.runs import RunSummary, run_summary
from cauce.server.routes.backfills import Backfill, backfill_object
from cauce.server.routes.common import Body, Checker, Store
from cauce.server.routes.launching import Configured
from cauce.server.security.access import CHANGES_NOTHING, FILTERED, OF_WORKFLOW, OPERATOR, Caller
from cauce.server.security.callers import Identity
from cauce.store.catalog import workflows
from cauce.store.database import Database
from cauce.store.execution import runs

router = APIRouter(prefix="/api", tags=["assets"], dependencies=[AFTER_FIRST_LOAD])

Planner = Callable[[Connection, StoredLedger], AssetPlan]


class AssetChoice(Body):
    """The assets are those in `assets` and those of `selection`, such as `group:sales` or `*`.

    Each of `partitions` is a key, or a range as `FIRST...LAST` of which either end may be left out.
    `upstream` adds all that they are made from. `only` keeps what is in one of its states.
    """

    assets: list[str] = []
    selection: str | None = None
    partitions: list[str] = []
    upstream: bool = False
    only: list[Only] = []
    only_checks: bool = False

    def planner(self, caller: Identity) -> Planner:
        def plan(_: Connection, ledger: StoredLedger) -> AssetPlan:
            graph = caller.assets(ledger.graph)
            keys = materializing.selected(graph, self.assets, self.selection)
            wish = Wish(keys, self.partitions, self.upstream, self.only, ledger.coming() if self.only else {})
            return materializing.planned(wish, ledger, graph, only_checks=self.only_checks)

        return plan


class JobPartitions(Body):
    """`partitions` are as for assets."""

    partitions: Annotated[list[str], Field(min_length=1)] = ["..."]
    only: list[Literal["missing", "failed"]] = []

    def planner(self, id: str) -> Planner:
        def plan(connection: Connection, ledger: StoredLedger) -> AssetPlan:
            spec = graph_of(connection, workflows.find(connection, id).version).spec
            return jobs.planned(connection, ledger, spec, self.partitions, self.only)

        return plan


class Paced(Configured):
    max_active_runs: Annotated[int, Field(ge=1, le=10_000)] = 10


class Materialization(AssetChoice, Paced):
    pass


class JobBackfill(JobPartitions, Paced):
    pass


class Launched(TypedDict):
    """It has a `run` if one is enough, a `backfill` for several, and neither if there is nothing to do."""

    run: RunSummary | None
    backfill: Backfill | None


@router.post("/assets/preview", openapi_extra=OPERATOR | FILTERED | CHANGES_NOTHING)
def preview_materialization(database: Store, caller: Caller, choice: AssetChoice) -> Preview:
    return _preview(database, choice.planner(caller))


@router.post("/assets/materialize", openapi_extra=OPERATOR | FILTERED)
def materialize_assets(
    database: Store, caller: Caller, checker: Checker, wanted: Materialization
) -> Launched:
    """Each run waits for those that make its upstream partitions, and leaves out what follows a failure."""
    return _launch(database, checker, wanted.planner(caller), wanted)


@router.post("/workflows/{id}/partitions/preview", openapi_extra=OPERATOR | OF_WORKFLOW | CHANGES_NOTHING)
def preview_partitions(database: Store, id: str, choice: JobPartitions) -> Preview:
    return _preview(database, choice.planner(id))


@router.post("/workflows/{id}/partitions/backfill", openapi_extra=OPERATOR | OF_WORKFLOW)
def backfill_partitions(database: Store, checker: Checker, id: str, wanted: JobBackfill) -> Launched:
    """A run of the whole job for each partition."""
    return _launch(database, checker, wanted.planner(id), wanted)


def _preview(database: Database, planner: Planner) -> Preview:
    with database.read() as connection:
        ledger = StoredLedger(connection, time.time())
        return preview_object(ledger, planner(connection, ledger))


def _launch(database: Database, checker: ConfigChecker, planner: Planner, wanted: Paced) -> Launched:
    with database.read() as connection:
        plan = planner(connection, StoredLedger(connection, time.time()))
    configs = [wanted.checked(checker, workflow, target) for workflow, target in plan.samples()]
    if not configs:
        return {"run": None, "backfill": None}
    with database.write() as connection:
        ledger = StoredLedger(connection, time.time())
        made = materializing.submit(
            connection, database.sealer, ledger, plan, configs[0], wanted.max_active_runs
        )
        if isinstance(made, str):
            return {"run": run_summary(runs.find(connection, made)), "backfill": None}
        return {"run": None, "backfill": backfill_object(connection, made) if made else None}
