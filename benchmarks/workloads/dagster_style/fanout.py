"""Independent ops, then one join that sums their values."""

import os

import dagster as dg

SIZE = int(os.environ.get("BENCHMARK_SIZE", 200))


@dg.op
def leaf():
    return 1


@dg.op(name="last")
def join(xs):
    return sum(xs)


@dg.job
def fanout():
    join([leaf.alias(f"t{i}")() for i in range(SIZE)])
