"""The partitions of a job, which has runs for them and need have no assets."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.engine.assets.ledger import Ledger, covered
from cauce.engine.assets.planning import plan_job
from cauce.engine.assets.wishes import spelt
from cauce.model.asset_plans import AssetPlan
from cauce.model.assets import AssetSpec
from cauce.model.partitions import Partitions
from cauce.model.problems import Refusal
from cauce.model.spec import WorkflowSpec
from cauce.model.states import ACTIVE, State
from cauce.model.targets import Target
from cauce.store import tables

Status = Literal["missing", "running", "failed", "materialized"]


def partitions_of(spec: WorkflowSpec) -> Partitions:
    if spec.partitions is None:
        fix = " Choose assets that have some." if spec.implicit else ""
        raise Refusal(f"{spec.id!r} has no partitions.{fix}", spec.place)
    return spec.partitions


def statuses(connection: Connection, ledger: Ledger, spec: WorkflowSpec) -> dict[str, Status]:
    """A job of assets goes by those, however they were made. Any other goes by its latest runs."""
    partitions, run = partitions_of(spec), tables.run.c
    keys = ledger.present.keys(partitions)
    found: dict[str | None, Status] = {}
    query = select(run.target, run.state).where(run.workflow == spec.id, run.target.is_not(None))
    whole = AssetSpec(spec.id, partitions=partitions)
    for target, state in connection.execute(query.order_by(run.serial)):
        status: Status = (
            "running" if state in ACTIVE else "materialized" if state == State.SUCCESS else "failed"
        )
        choice = msgpack.decode(target, type=Target).partition
        found |= dict.fromkeys(covered(whole, choice, ledger.present), status)
    if standings := [ledger.standings(asset, keys) for asset in _assets(ledger, spec)]:
        for key in (key for key in keys if found.get(key) != "running"):
            own = [one[key] for one in standings]
            is_made = all(one.updated for one in own)
            found[key] = (
                "failed" if any(one.failed for one in own) else "materialized" if is_made else "missing"
            )
    return {key: found.get(key, "missing") for key in keys}


def planned(
    connection: Connection, ledger: Ledger, spec: WorkflowSpec, texts: Sequence[str], only: Collection[str]
) -> AssetPlan:
    """Its runs go one by one if one of its assets follows its own past."""
    partitions = partitions_of(spec)
    keys = spelt(partitions, texts, ledger.present, repr(spec.id))
    if only:
        known = statuses(connection, ledger, spec)
        keys = [key for key in keys if known[key] in only]
    keys.sort(key=ledger.present.positions(partitions).__getitem__)
    return plan_job(spec.id, keys, one_by_one=any(map(ledger.graph.follows_itself, _assets(ledger, spec))))


def _assets(ledger: Ledger, spec: WorkflowSpec) -> list[str]:
    keys = {one.asset for node in spec.nodes for one in node.products if one.check is None}
    return [key for key in keys if key in ledger.graph.assets and ledger.graph[key].partitions]
