"""Sensors that defer for a day."""

import os
from datetime import timedelta

from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
from airflow.sdk import DAG

with DAG("deferred", schedule=None, max_active_runs=1000):
    for number in range(int(os.environ["BENCHMARK_SIZE"])):
        TimeDeltaSensor(task_id=f"wait{number}", delta=timedelta(days=1), deferrable=True)
