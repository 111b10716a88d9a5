"""Assets: what they are, where they stand, and what has happened to them."""

import time
from collections import Counter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from typing_extensions import TypedDict

from cauce.engine.assets.staleness import stale
from cauce.model.asset_records import AssetRecord, RecordKind, RecordQuery
from cauce.model.asset_selections import resolve
from cauce.model.assets import AssetSpec, CheckSpec
from cauce.model.events import Metadata
from cauce.model.partition_keys import Present, dimensions_of
from cauce.model.partitions import DynamicPartitions, Partitions, TimePartitions
from cauce.model.problems import Refusal
from cauce.model.selection_text import parse_selection
from cauce.model.targets import Product
from cauce.scheduler.assets import jobs
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.scheduler.graphs import graph_of
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.assets import (
    Asset,
    AssetNote,
    AssetStatus,
    CheckStatus,
    asset_object,
    check_names,
    check_status,
    note_object,
    status_of,
)
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Store, Window, unchecked
from cauce.server.security.access import FILTERED, OF_WORKFLOW, VIEWER, Caller
from cauce.server.security.callers import Identity
from cauce.store.assets import records as asset_records
from cauce.store.catalog import workflows

router = APIRouter(prefix="/api", tags=["assets"], dependencies=[AFTER_FIRST_LOAD])


class AssetMetadata(TypedDict):
    """`kind` says how to show it: `text`, `int`, `float`, `bool`, `json`, `md`, `url`, `path` and others."""

    kind: str
    value: Any


class AssetCheck(TypedDict):
    """`status` is that of its last result, whichever partition that was for."""

    name: str
    description: str | None
    blocking: bool
    status: CheckStatus
    result: AssetNote | None


class AssetDetail(Asset):
    description: str | None
    owners: list[str]
    tags: dict[str, str]
    metadata: dict[str, AssetMetadata]
    code_version: str | None
    downstream: list[str]
    partitions_per_run: int | None
    check_results: list[AssetCheck]
    file: str | None
    line: int | None
    task: str | None


class PartitionDimension(TypedDict):
    name: str | None
    kind: Literal["time", "static", "dynamic"]
    cron: str | None
    keys: list[str]


class PartitionMap(TypedDict):
    """`status` goes with `keys`. A key of several dimensions is one of each, joined by `|`.

    `checks_failed` has the keys of which a check's last result is a failure or a warning.
    """

    dimensions: list[PartitionDimension]
    keys: list[str]
    status: list[AssetStatus]
    checks_failed: list[str]


class AssetHistoryEntry(TypedDict):
    """A check that `warns` blocks nothing when it fails."""

    id: int
    kind: RecordKind
    at: Time
    workflow: str
    run_id: str
    task: str
    partition: str | None
    message: str | None
    code_version: str | None
    data_version: str | None
    check: str | None
    passed: bool | None
    warns: bool
    metadata: dict[str, AssetMetadata]


class AssetHistory(TypedDict):
    """Give `next` as `before` for older ones."""

    items: list[AssetHistoryEntry]
    next: int | None


class AssetGroup(TypedDict):
    name: str
    assets: int


@router.get("/assets", response_model=Page[Asset], openapi_extra=VIEWER | FILTERED)
def list_assets(
    database: Store,
    caller: Caller,
    window: Window,
    search: str = "",
    group: str | None = None,
    status: AssetStatus | None = None,
    overdue: bool = False,
    key: Annotated[list[str] | None, Query()] = None,
    selection: str | None = None,
    undefined: bool = False,
) -> Response:
    """By key. `undefined` adds those that are only on record, such as the outlets of DAGs."""
    with database.read() as connection:
        ledger = StoredLedger(connection, time.time())
        graph, recorded = caller.assets(ledger.graph), ledger.fetch()
        specs = dict(graph.assets)
        if selection is not None:
            specs = {key: specs[key] for key in resolve(parse_selection(selection), graph).assets}
        elif undefined and not caller.limited:
            specs = {key: AssetSpec(key, "external") for key in recorded} | specs
        fitting = [
            one
            for one in map(specs.__getitem__, sorted(specs if key is None else specs.keys() & key))
            if search.lower() in one.key.lower() and group in (None, one.group)
        ]
        if status is not None:
            fitting = [one for one in fitting if asset_object(ledger, one)["status"] == status]
        if overdue:
            deadlines = ((one, asset_object(ledger, one)["freshness"]) for one in fitting if one.freshness)
            fitting = [one for one, deadline in deadlines if deadline and deadline["state"] == "late"]
        page = window.of(fitting)
        answer = {"items": [asset_object(ledger, one) for one in page["items"]], "total": page["total"]}
    return unchecked(answer)


@router.get("/assets/groups", openapi_extra=VIEWER | FILTERED)
def list_asset_groups(database: Store, caller: Caller) -> list[AssetGroup]:
    with database.read() as connection:
        graph = caller.assets(StoredLedger(connection, time.time()).graph)
    sizes = Counter(one.group for one in graph.assets.values())
    return [{"name": name, "assets": size} for name, size in sorted(sizes.items())]


@router.get("/assets/detail", openapi_extra=VIEWER | FILTERED)
def show_asset(database: Store, caller: Caller, key: str) -> AssetDetail:
    with database.read() as connection:
        ledger = StoredLedger(connection, time.time())
        spec, latest = _find(ledger, caller, key), ledger.latest(key)
        defined = {one.name: one for one in spec.checks}
        checks = [defined.get(name) or CheckSpec(name, "", "") for name in check_names(spec, latest)]
        return {
            **asset_object(ledger, spec),
            "description": spec.description,
            "owners": list(spec.owners),
            "tags": spec.tags,
            "metadata": _metadata(spec.metadata),
            "code_version": spec.code_version,
            "downstream": sorted(caller.assets(ledger.graph).children(key)),
            "partitions_per_run": spec.partitions_per_run,
            "check_results": [
                {
                    "name": one.name,
                    "description": one.description,
                    "blocking": one.blocking,
                    "status": check_status(latest.checks.get(one.name)),
                    "result": note_object(latest.checks.get(one.name)),
                }
                for one in checks
            ],
            "file": None if spec.place is None else spec.place.file,
            "line": None if spec.place is None else spec.place.line,
            "task": spec.node,
        }


@router.get("/assets/partitions", openapi_extra=VIEWER | FILTERED)
def show_asset_partitions(database: Store, caller: Caller, key: str) -> PartitionMap:
    with database.read() as connection:
        ledger = StoredLedger(connection, time.time())
        if (partitions := _find(ledger, caller, key).partitions) is None:
            raise Refusal(f"{key!r} has no partitions.")
        keys, running = ledger.present.keys(partitions), ledger.in_runs.get(Product(key), ())
        standings, outdated = ledger.standings(key, keys), stale(ledger, key, keys)
        names = [one.name for one in ledger.graph[key].checks]
        return {
            "dimensions": _dimensions(partitions, ledger.present),
            "keys": list(keys),
            "status": [
                "running" if one in running else status_of(standings[one], one in outdated) for one in keys
            ],
            "checks_failed": [
                one
                for one in keys
                if any(note and not note.passed for note in map(standings[one].checks.get, names))
            ],
        }


@router.get("/assets/history", openapi_extra=VIEWER | FILTERED)
def list_asset_history(
    database: Store,
    caller: Caller,
    key: str,
    kind: Annotated[list[RecordKind], Query()] = ["materialization", "observation", "failure"],  # noqa: B006
    partition: str | None = None,
    check: str | None = None,
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> AssetHistory:
    """Newest first. With `check`, its results. A limited role gets only what its own workflows did."""
    kinds: tuple[RecordKind, ...] = tuple(kind) if check is None else ("check",)
    keys = None if partition is None else (partition,)
    with database.read() as connection:
        _find(StoredLedger(connection, time.time()), caller, key)
        query = RecordQuery((key,), kinds, keys, check, before=before, limit=limit + 1)
        found = asset_records.search(connection, query)
    return {
        "items": [_entry(one) for one in found[:limit] if caller.may_see(one.workflow)],
        "next": found[limit - 1].serial if found[limit:] else None,
    }


@router.get("/workflows/{id}/partitions", openapi_extra=VIEWER | OF_WORKFLOW)
def show_workflow_partitions(database: Store, id: str) -> PartitionMap | None:
    """Those that a job is launched for, or null if it has none. `materialized` is a run that succeeded."""
    with database.read() as connection:
        spec = graph_of(connection, workflows.find(connection, id).version).spec
        if spec.partitions is None:
            return None
        ledger = StoredLedger(connection, time.time())
        found = jobs.statuses(connection, ledger, spec)
        dimensions = _dimensions(spec.partitions, ledger.present)
    return {"dimensions": dimensions, "keys": list(found), "status": [*found.values()], "checks_failed": []}


def _find(ledger: StoredLedger, caller: Identity, key: str) -> AssetSpec:
    if key not in ledger.graph.assets and not caller.limited and ledger.fetch([key]):
        return AssetSpec(key, "external")
    return caller.assets(ledger.graph)[key]


def _dimensions(partitions: Partitions, present: Present) -> list[PartitionDimension]:
    return [
        {
            "name": name,
            "kind": "time" if cron else "dynamic" if isinstance(one, DynamicPartitions) else "static",
            "cron": cron,
            "keys": list(present.keys(one)),
        }
        for name, one in dimensions_of(partitions).items()
        for cron in [one.cron if isinstance(one, TimePartitions) else None]
    ]


def _metadata(entries: dict[str, Metadata]) -> dict[str, AssetMetadata]:
    return {label: {"kind": one.kind, "value": one.value} for label, one in entries.items()}


def _entry(record: AssetRecord) -> AssetHistoryEntry:
    report = record.report
    return {
        "id": record.serial,
        "kind": record.kind,
        "at": iso(record.at),
        "workflow": record.workflow,
        "run_id": record.run,
        "task": record.node,
        "partition": report.partition,
        "message": record.message,
        "code_version": report.code_version,
        "data_version": report.data_version,
        "check": report.check,
        "passed": record.passed,
        "warns": report.warns,
        "metadata": _metadata(record.metadata),
    }
