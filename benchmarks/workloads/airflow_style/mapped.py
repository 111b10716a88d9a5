"""A task mapped over a list that another makes, then a join."""

import os

from airflow.sdk import dag, task

SIZE = int(os.environ.get("BENCHMARK_SIZE", 200))


@task
def numbers():
    return list(range(SIZE))


@task
def leaf(i):
    return i


@task(task_id="last")
def join(xs):
    return sum(xs)


@dag(schedule=None)
def mapped():
    join(leaf.expand(i=numbers()))


mapped()
