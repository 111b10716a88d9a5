"""Has one workflow's automation conditions evaluated where anything has changed, and makes their runs."""

import logging
from collections.abc import Iterable
from functools import lru_cache
from uuid import uuid4
from zlib import crc32

from msgspec import json, msgpack
from sqlalchemy import Connection

from cauce.engine.assets.automation import Automations, Verdict
from cauce.engine.assets.conditions import Memory
from cauce.engine.assets.planning import plan_assets
from cauce.model.asset_graph import AssetGraph
from cauce.model.data import Data
from cauce.model.partitions import DynamicPartitions
from cauce.model.targets import CheckKey, Product
from cauce.scheduler.assets import materializing
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.store.assets import automation
from cauce.store.assets import definitions as asset_definitions
from cauce.store.assets import records as asset_records
from cauce.store.catalog import workflows
from cauce.store.catalog.workflows import StoredStarter
from cauce.store.execution import backfills
from cauce.store.sealing import Sealer

_log = logging.getLogger("cauce")

MOST_UNCONFIRMED = 100
"""More runs than this, at a condition's first evaluation, wait for someone to say so."""
_QUEUED_AT_ONCE = 10


class _Seen(Data, frozen=True):
    """The starter's cursor: how things stood, so that the next look can tell what has changed."""

    since: float | None = None
    definitions: str = ""
    serial: int = 0
    underway: dict[str, int] = {}
    dynamic: dict[str, int] = {}


def automate(connection: Connection, sealer: Sealer, starter: StoredStarter, now: float) -> float | None:
    """Return when it is due again if nothing happens."""
    ledger, workflow = StoredLedger(connection, now), starter.workflow
    indexes = _indexes(ledger.graph)
    automations = indexes[workflow] = indexes.get(workflow) or Automations(ledger, workflow)
    before = json.decode(starter.cursor, type=_Seen) if starter.cursor else _Seen()
    seen = _look(connection, ledger, automations, starter.since)
    if (before.since, before.definitions) == (seen.since, seen.definitions):
        changed = asset_records.touched(connection, before.serial) | _differing(
            before.underway, seen.underway
        )
        changed.update(
            key for name in _differing(before.dynamic, seen.dynamic) for key in automations.dynamic[name]
        )
        due = automations.watching(changed) | automation.due(connection, workflow, now)
    else:
        # What happened while it was paused starts nothing.
        automation.keep_only(connection, workflow, automations.subjects if before.since == seen.since else ())
        due = set(automations.subjects)
    if due:
        ledger.fetch({asset for product in due for asset in automations.subjects[product].watched})

        def recall(product: Product) -> Memory | None:
            packed = automation.memory(connection, product)
            return None if packed is None else msgpack.decode(packed, type=Memory)

        verdict = automations.decide(ledger, due, recall, seen.serial)
        automation.put(connection, workflow, verdict.memories)
        _request(connection, sealer, ledger, verdict)
    if due or seen != before:
        workflows.advance(connection, starter, cursor=json.encode(seen).decode(), evaluated_at=now)
    return automation.earliest(connection, workflow)


@lru_cache(maxsize=1)
def _indexes(graph: AssetGraph) -> dict[str, Automations]:
    """By workflow, for as long as the definitions stand."""
    return {}


def _look(connection: Connection, ledger: StoredLedger, automations: Automations, since: float) -> _Seen:
    underway: dict[str, int] = {}
    for number, work in enumerate((ledger.in_runs, ledger.in_backfills)):
        for product, keys in work.items():
            if product.asset in automations.watchers:
                mark = _checksum([number, product.check, *sorted(keys, key=str)])
                underway[product.asset] = underway.get(product.asset, 0) ^ mark
    dynamic = {name: _checksum(ledger.present.keys(DynamicPartitions(name))) for name in automations.dynamic}
    definitions = _checksum(asset_definitions.stamps(connection))
    return _Seen(since, str(definitions), asset_records.last_serial(connection), underway, dynamic)


def _request(connection: Connection, sealer: Sealer, ledger: StoredLedger, verdict: Verdict) -> None:
    requested = verdict.requested.items()
    assets = {product.asset: keys for product, keys in requested if product.check is None}
    checks = {CheckKey(product.asset, product.check): keys for product, keys in requested if product.check}
    plan = plan_assets(assets, ledger, checks)
    if len(plan.batches) <= _QUEUED_AT_ONCE and not any(batch.after for batch in plan.batches):
        for index in range(len(plan.batches)):
            run = materializing.PlannedRun(str(uuid4()), *plan.run(index), "asset", {})
            materializing.queue(connection, sealer, ledger, run)
        return
    backfill = materializing.begin(connection, sealer, ledger, plan, {}, _QUEUED_AT_ONCE)
    if verdict.unprompted and len(plan.batches) > MOST_UNCONFIRMED:
        backfills.update(connection, backfill.id, state="paused")
        message = (
            "New automation conditions ask for %s runs at once. `cauce backfill unpause %s` starts them."
        )
        _log.warning(message, len(plan.batches), backfill.id)


def _differing(one: dict[str, int], other: dict[str, int]) -> set[str]:
    return {name for name, _ in one.items() ^ other.items()}


def _checksum(items: Iterable[object]) -> int:
    return crc32(msgpack.encode(list(items)))
