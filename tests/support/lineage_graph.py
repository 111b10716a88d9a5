"""Makes OpenLineage events, and reads a whole graph back."""

import json
from datetime import UTC, datetime
from uuid import NAMESPACE_OID, uuid5

from sqlalchemy import select

from cauce.server.lineage.posts import read_event
from cauce.store.database import Database
from cauce.store.lineage import intake
from cauce.store.tables import metadata

SHOP = "postgres://db:5432"


def run_id(label):
    return str(uuid5(NAMESPACE_OID, label))


def table(name, *fields, namespace=SHOP, made_from=None, **facets):
    """Fields are `name` or `name:type`. `made_from` gives each column's sources, as `table.column`."""
    if fields:
        facets["schema"] = {
            "fields": [dict(zip(("name", "type"), one.split(":"), strict=False)) for one in fields]
        }
    if made_from:
        sources = {
            column: [
                dict(zip(("name", "field"), one.rsplit(".", 1), strict=True), namespace=namespace)
                for one in text.split()
            ]
            for column, text in made_from.items()
        }
        facets["columnLineage"] = {
            "dataset": sources.pop("*", []),
            "fields": {column: {"inputFields": inputs} for column, inputs in sources.items()},
        }
    return {"namespace": namespace, "name": name, "facets": facets}


def event(
    job, at, type="COMPLETE", reads=(), writes=(), *, run=None, run_facets=None, namespace="etl", **facets
):
    """Without a label in `run`, each moment has a run of its own."""
    return {
        "eventType": type,
        "eventTime": datetime.fromtimestamp(at, UTC).isoformat(),
        "producer": "https://example.com/tests",
        "run": {"runId": run_id(f"{job} {run or at}"), "facets": run_facets or {}},
        "job": {"namespace": namespace, "name": job, "facets": facets},
        "inputs": [table(one) if isinstance(one, str) else one for one in reads],
        "outputs": [table(one) if isinstance(one, str) else one for one in writes],
    }


def own(job, at, *parts, of="first", index=None, state="success", origin="observed", **more):
    """An event of the task `WORKFLOW.TASK`, in the workflow's run `of`."""
    made = event(job, at, *parts, **{"run": f"{of} {index}"} | more)
    workflow, task = job.split(".")
    facet = {"workflow": workflow, "task": task, "run": of, "index": index, "attempt": 1, "state": state}
    made["run"]["facets"]["cauce"] = facet
    for side in ("input", "output"):
        made[f"{side}s"] = [
            one | {f"{side}Facets": {"cauce_origin": {"origins": [origin]}}} for one in made[f"{side}s"]
        ]
    return made


def take_own(database, *events):
    with database.write() as connection:
        intake.take(connection, events, ours=True)


def graph_of(events, at_once, is_ours=lambda event: False):
    """Take events into an empty store, and return all its rows of lineage."""
    with Database(None) as database:
        for start in range(0, len(events), at_once):
            batch = events[start : start + at_once]
            with database.write() as connection:
                received = [read_event(json.dumps(one).encode()) for one in batch if not is_ours(one)]
                intake.take_reports(connection, received)
                intake.take(connection, filter(is_ours, batch), ours=True)
        return rows_of(database)


def rows_of(database):
    with database.read() as connection:
        return {
            name: set(connection.execute(select(*(one for one in kept.c if one.name != "serial"))))
            for name, kept in metadata.tables.items()
            if name.startswith("lineage_")
        }


def id_of(api, name, kind="dataset"):
    (found,) = (one["id"] for one in api.get(f"/api/lineage/{kind}s")["items"] if one["name"] == name)
    return found


def arrows(graph):
    names = {node["id"]: node["name"] for node in graph["nodes"]}
    return {f"{names[edge['source']]} > {names[edge['target']]}" for edge in graph["edges"]}
