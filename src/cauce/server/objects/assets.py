"""Assets, as the API gives them and as the command line prints them."""

from collections import Counter
from collections.abc import Iterable
from math import prod
from typing import Any, Literal

from typing_extensions import TypedDict

from cauce.engine.assets import freshness
from cauce.engine.assets.ledger import covered
from cauce.engine.assets.staleness import Cause, stale
from cauce.model.asset_plans import AssetPlan
from cauce.model.asset_records import Note, Standing
from cauce.model.assets import AssetSpec
from cauce.model.partition_keys import dimensions_of
from cauce.model.partitions import KeyRange
from cauce.model.targets import Product
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.server.objects.common import Time, iso

AssetStatus = Literal["missing", "running", "failed", "stale", "partial", "materialized"]
CheckStatus = Literal["passed", "warned", "failed", "unrun"]
_RUNS_SHOWN = 1000


class AssetNote(TypedDict):
    """When something last happened to an asset. The run may have been cleaned away."""

    at: Time
    run_id: str
    partition: str | None
    code_version: str | None
    data_version: str | None


class PartitionCounts(TypedDict):
    """A partition whose last attempt failed counts as `failed` only. `running` may overlap with both."""

    total: int
    materialized: int
    failed: int
    running: int


class StaleCause(TypedDict):
    """`upstream` is the asset whose data has changed, or null if its own code version has."""

    upstream: str | None
    message: str


class AssetFreshness(TypedDict):
    state: freshness.Verdict
    due_at: Time | None


class Asset(TypedDict):
    """`updated` is its last good materialization or observation, and `failure` an attempt since then.

    Which partitions are stale is told by `assets/partitions`, so here `stale` is empty for an asset with any.
    One that no file of the server's defines has no `workflow`.
    """

    key: str
    group: str
    role: Literal["materializable", "observable", "external"]
    workflow: str | None
    kinds: list[str]
    upstream: list[str]
    status: AssetStatus
    stale: list[StaleCause]
    updated: AssetNote | None
    failure: AssetNote | None
    partitions: PartitionCounts | None
    checks: dict[CheckStatus, int]
    freshness: AssetFreshness | None
    automation: str | None


class PlannedRun(TypedDict):
    """It is for the partitions from `first` to `last`. `waits` says that it follows other runs."""

    workflow: str
    assets: list[str]
    checks: list[str] | None
    first: str | None
    last: str | None
    waits: bool


class PlannedAsset(TypedDict):
    key: str
    partitions: int | None
    first: str | None
    last: str | None


class Preview(TypedDict):
    """`runs` has the first thousand of `total`, in the order of their starting."""

    assets: list[PlannedAsset]
    runs: list[PlannedRun]
    total: int


def asset_object(ledger: StoredLedger, spec: AssetSpec) -> Asset:
    key = spec.key
    latest, running = ledger.latest(key), ledger.in_runs.get(Product(key), ())
    counts: PartitionCounts | None = None
    causes: list[Cause] = []
    if spec.partitions is not None:
        total = prod(len(ledger.present.keys(one)) for one in dimensions_of(spec.partitions).values())
        made, failed = ledger.counts(key)
        counts = PartitionCounts(total=total, materialized=made, failed=failed, running=len(running))
    elif key in ledger.graph.assets:
        causes = stale(ledger, key, [None]).get(None, [])
    return {
        "key": key,
        "group": spec.group,
        "role": spec.role,
        "workflow": spec.workflow,
        "kinds": list(spec.kinds),
        "upstream": sorted(one.asset for one in spec.upstream),
        "status": "running" if running else _overall(counts) if counts else status_of(latest, bool(causes)),
        "stale": list(map(cause_object, causes)),
        "updated": note_object(latest.updated),
        "failure": note_object(latest.failed),
        "partitions": counts,
        "checks": dict(Counter(check_status(latest.checks.get(name)) for name in check_names(spec, latest))),
        "freshness": _freshness(spec, latest, ledger.present.now.timestamp()),
        "automation": (spec.automation.label or "custom") if spec.automation else None,
    }


def status_of(standing: Standing, is_stale: bool) -> AssetStatus:
    if standing.failed:
        return "failed"
    return "stale" if is_stale else "materialized" if standing.updated else "missing"


def check_names(spec: AssetSpec, latest: Standing) -> Iterable[str]:
    """An asset without a definition has those that were reported."""
    return [one.name for one in spec.checks] if spec.workflow else latest.checks


def check_status(note: Note | None) -> CheckStatus:
    return "unrun" if note is None else "passed" if note.passed else "warned" if note.warns else "failed"


def note_object(note: Note | None) -> AssetNote | None:
    if note is None:
        return None
    return {
        "at": iso(note.at),
        "run_id": note.run,
        "partition": note.partition,
        "code_version": note.code_version,
        "data_version": note.data_version,
    }


def cause_object(cause: Cause) -> StaleCause:
    subject = "Its code version" if cause.upstream is None else cause.upstream
    return {"upstream": cause.upstream, "message": f"{subject} has changed since it was made."}


def preview_object(ledger: StoredLedger, plan: AssetPlan) -> Preview:
    assets: dict[str, PlannedAsset] = {}
    for _, target in map(plan.run, range(len(plan.batches))):
        for key in target.assets or ():
            keys = covered(ledger.graph[key], target.partition, ledger.present)
            one = assets.setdefault(key, {"key": key, "partitions": None, "first": keys[0], "last": None})
            if keys[0] is not None:
                one["partitions"], one["last"] = (one["partitions"] or 0) + len(keys), keys[-1]
    runs = [_planned_run(plan, index) for index in range(min(len(plan.batches), _RUNS_SHOWN))]
    return {"assets": list(assets.values()), "runs": runs, "total": len(plan.batches)}


def _planned_run(plan: AssetPlan, index: int) -> PlannedRun:
    workflow, target = plan.run(index)
    choice: Any = target.partition
    first, last = (choice.first, choice.last) if isinstance(choice, KeyRange) else (choice, choice)
    return {
        "workflow": workflow,
        "assets": list(target.assets or ()),
        "checks": None if target.checks is None else list(map(str, target.checks)),
        "first": first,
        "last": last,
        "waits": bool(plan.batches[index].after),
    }


def _overall(counts: PartitionCounts) -> AssetStatus:
    if counts["failed"]:
        return "failed"
    made = counts["materialized"]
    return "missing" if not made else "partial" if made < counts["total"] else "materialized"


def _freshness(spec: AssetSpec, latest: Standing, now: float) -> AssetFreshness | None:
    if spec.freshness is None:
        return None
    state, due_at = freshness.verdict(spec.freshness, latest.updated.at if latest.updated else None, now)
    return {"state": state, "due_at": iso(due_at)}
