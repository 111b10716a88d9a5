import os
from datetime import date, timedelta

import dagster as dg

END = date(2023, 1, 1) + timedelta(days=int(os.environ.get("BENCHMARK_SIZE", "365")))


@dg.asset(partitions_def=dg.DailyPartitionsDefinition("2023-01-01", end_date=END.isoformat()))
def day(context):
    return context.partition_key


defs = dg.Definitions([day])
