"""Ops in a line, each passing an int to the next."""

import os

import dagster as dg

SIZE = int(os.environ.get("BENCHMARK_SIZE", 20))


@dg.op
def one():
    return 1


@dg.op
def inc(x):
    return x + 1


@dg.job
def chain():
    x = one()
    for i in range(2, SIZE + 1):
        x = inc.alias("last" if i == SIZE else f"t{i}")(x)
