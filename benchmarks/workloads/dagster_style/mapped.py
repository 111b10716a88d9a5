"""An op mapped over another's dynamic output, then a join."""

import os

import dagster as dg

SIZE = int(os.environ.get("BENCHMARK_SIZE", 200))


@dg.op(out=dg.DynamicOut())
def numbers():
    for i in range(SIZE):
        yield dg.DynamicOutput(1, mapping_key=str(i))


@dg.op
def leaf(x):
    return x


@dg.op(name="last")
def join(xs):
    return sum(xs)


@dg.job
def mapped():
    join(numbers().map(leaf).collect())
