"""What the search palette finds."""

from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import func, select
from typing_extensions import TypedDict

from cauce.server.lineage.asking import seen_by
from cauce.server.lineage.objects import DatasetName, dataset_name
from cauce.server.objects.runs import RunSummary, run_summary
from cauce.server.routes.common import Store
from cauce.server.security.access import FILTERED, VIEWER, Caller
from cauce.store.assets import definitions as asset_definitions
from cauce.store.execution import runs
from cauce.store.lineage import catalogue
from cauce.store.lineage.tables import dataset
from cauce.store.tables import run, workflow

router = APIRouter(prefix="/api", tags=["workflows"])

_SHOWN = 8
_SHORTEST_PREFIX = 4


class Found(TypedDict):
    workflows: list[str]
    runs: list[RunSummary]
    assets: list[str]
    datasets: list[DatasetName]


@router.get("/search", openapi_extra=VIEWER | FILTERED)
def search(database: Store, caller: Caller, text: Annotated[str, Query(max_length=250)] = "") -> Found:
    """Runs whose id starts with the text, and others whose name holds each of its words."""
    words = (workflow.c.id.icontains(word, autoescape=True) for word in text.split())
    named = select(workflow.c.id).where(workflow.c.present, caller.sees(workflow.c.id), *words)
    starting = (run.c.id >= text, run.c.id < f"{text}~", caller.sees(run.c.workflow))
    with seen_by(caller, database, fresh=False) as view:
        connection = view.connection
        ids = connection.scalars(named.order_by(func.length(workflow.c.id), workflow.c.id).limit(_SHOWN))
        found = runs.search(connection, *starting, limit=_SHOWN) if len(text) >= _SHORTEST_PREFIX else []
        fitting = catalogue.visible(view, dataset, *catalogue.matching(dataset, None, text)).order_by(None)
        shortest = fitting.order_by(func.length(dataset.c.name), dataset.c.name).limit(_SHOWN)
        keys = caller.assets(asset_definitions.graph(connection)).assets if text.strip() else {}
        assets = (key for key in keys if all(word in key.lower() for word in text.lower().split()))
        return {
            "workflows": list(ids),
            "runs": list(map(run_summary, found)),
            "assets": sorted(assets, key=lambda key: (len(key), key))[:_SHOWN],
            "datasets": list(map(dataset_name, view.all(shortest))) if text.strip() else [],
        }
