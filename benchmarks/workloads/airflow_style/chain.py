"""Tasks in a line, each passing an int to the next."""

import os

from airflow.sdk import dag, task

SIZE = int(os.environ.get("BENCHMARK_SIZE", 20))

if os.environ.get("BENCHMARK_PANDAS"):
    import pandas  # noqa: F401


@task
def inc(x):
    return x + 1


@dag(schedule=None)
def chain():
    x = 0
    for i in range(1, SIZE + 1):
        x = inc.override(task_id="last" if i == SIZE else f"t{i}")(x)


chain()
