"""Usage: luigi_run.py chain|fanout PORT. Prints the build's seconds and the result."""

import json
import sys
import time
import uuid

import luigi


class Base(luigi.Task):
    rid = luigi.Parameter()
    i = luigi.IntParameter(default=0)

    def output(self):
        return luigi.LocalTarget(f"out/{self.task_id}")

    def run(self):
        x = 1 + sum(int(target.open().read()) for target in self.input())
        with self.output().open("w") as file:
            file.write(str(x))


class Hop(Base):
    def requires(self):
        return [Hop(self.rid, self.i - 1)] if self.i else []


class Leaf(Base):
    pass


class Join(Base):
    def requires(self):
        return [Leaf(self.rid, i) for i in range(200)]


workload, port = sys.argv[1:]
last = Hop(uuid.uuid4().hex, 19) if workload == "chain" else Join(uuid.uuid4().hex)
start = time.perf_counter()
assert luigi.build(
    [last], workers=2, log_level="WARNING", scheduler_host="127.0.0.1", scheduler_port=int(port)
)
print(json.dumps([time.perf_counter() - start, int(last.output().open().read())]))
