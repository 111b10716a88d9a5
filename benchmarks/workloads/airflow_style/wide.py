"""Independent tasks with no limit of their own, for workers that only pretend to run them."""

import os

from airflow.sdk import DAG, task

SIZE = int(os.environ.get("BENCHMARK_SIZE", 2_000))


@task
def leaf():
    pass


with DAG("wide", schedule=None, max_active_tasks=SIZE):
    for i in range(SIZE):
        leaf.override(task_id=f"t{i}" if i else "last")()
