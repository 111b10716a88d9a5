"""Independent tasks, then one join that sums their values."""

import os

from airflow.sdk import dag, task

SIZE = int(os.environ.get("BENCHMARK_SIZE", 200))


@task
def leaf(i):
    return i


@task(task_id="last")
def join(xs):
    return sum(xs)


@dag(schedule=None)
def fanout():
    join([leaf.override(task_id=f"t{i}")(i) for i in range(SIZE)])


fanout()
