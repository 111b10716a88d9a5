"""Usage: dagster_backfill.py FILE. Prints the seconds that the daemon took, and the partitions made."""

import json
import runpy
import sys
import time

import dagster as dg
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill

if __name__ == "__main__":
    graph, key = runpy.run_path(sys.argv[1])["defs"].resolve_asset_graph(), dg.AssetKey("day")
    instance = dg.DagsterInstance.get()
    while not instance.get_daemon_heartbeats():
        time.sleep(1)
    instance.add_backfill(
        PartitionBackfill.from_asset_partitions(
            backfill_id="days",
            asset_graph=graph,
            partition_names=None,
            asset_selection=[key],
            backfill_timestamp=time.time(),
            tags={},
            dynamic_partitions_store=instance,
            all_partitions=True,
            title=None,
            description=None,
            run_config=None,
        )
    )
    while instance.get_backfill("days").status is BulkActionStatus.REQUESTED:
        time.sleep(5)
    runs = instance.get_run_records()
    if not all(run.dagster_run.is_success for run in runs):
        sys.exit("Some of Dagster's runs failed. Its daemon's log says why.")
    # Its daemon's pauses before the first run and after the last are not counted.
    seconds = max(run.end_time for run in runs) - min(run.start_time for run in runs)
    print(json.dumps([seconds, len(instance.get_materialized_partitions(key))]))
