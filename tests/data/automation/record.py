"""Writes answers.jsonl: what Dagster requests in random histories. Run it with a Python that has Dagster."""

import json
import random
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from dagster._core.test_utils import freeze_time

warnings.simplefilter("ignore")
from definitions import defs  # noqa: E402

SPECS = {one.key.to_user_string(): one for one in defs.resolve_all_asset_specs()}
ORDER = [key.to_user_string() for key in defs.resolve_asset_graph().toposorted_asset_keys]
ROOTS = ["outside", "a", "b", "daily", "quarterly", "by_shop"]


def keys_of(asset, now):
    partitions = SPECS[asset].partitions_def
    return partitions.get_partition_keys(now) if partitions else [None]


def history(seed):
    """Each evaluation follows one kind of change, as Cauce's do."""
    chance, now, cursor = random.Random(seed), datetime(2024, 3, 5, 12, 10, tzinfo=UTC), None
    instance, requested, pending = dg.DagsterInstance.ephemeral(), [], set()
    for _ in range(60):
        made, minutes = [], 1
        if requested or cursor is None:
            pending.update(requested)
        elif pending and chance.random() < 0.7:
            in_order = sorted(pending, key=lambda one: (ORDER.index(one[0]), str(one[1])))
            made, pending = [one for one in in_order if chance.random() < 0.9], set()
        elif chance.random() < 0.5:
            minutes = chance.choice([131, 433, 610])
        else:
            for asset in chance.sample(ROOTS, chance.randint(2, 5)):
                made += [(asset, key) for key in keys_of(asset, now)[-5:] if chance.random() < 0.85]
        for number, (asset, key) in enumerate(made, 1):
            with freeze_time(now + timedelta(seconds=number)):
                instance.report_runless_asset_event(dg.AssetMaterialization(asset, partition=key))
        now += timedelta(minutes=minutes)
        with freeze_time(now):
            result = dg.evaluate_automation_conditions(defs, instance, cursor=cursor, evaluation_time=now)
            requested = [
                (asset, key)
                for asset in sorted(SPECS)
                for key in sorted(result.get_requested_partitions(dg.AssetKey(asset)), key=str)
            ]
        cursor = result.cursor
        yield {"seed": seed, "made": made, "at": now.isoformat(), "requested": requested}


with Path(__file__).with_name("answers.jsonl").open("w") as file:
    for seed in range(3):
        file.writelines(f"{json.dumps(step, separators=(',', ':'))}\n" for step in history(seed))
        file.flush()
