"""Usage: dbos_run.py WORKFLOW RUNS DATABASE_URL. Prints each run's recorded seconds and result."""

import asyncio
import json
import sys

from dbos import DBOS

name, runs, url = sys.argv[1:]
DBOS(config={"name": "bench", "system_database_url": url, "log_level": "WARNING"})


@DBOS.step()
def inc(x):
    return x + 1


@DBOS.step()
async def ainc(x):
    return x + 1


@DBOS.workflow()
def chain():
    x = 0
    for _ in range(20):
        x = inc(x)
    return x


@DBOS.workflow()
async def steps():
    return await ainc(sum(await asyncio.gather(*[ainc(0) for _ in range(200)])))


@DBOS.workflow()
def child():
    return inc(0)


@DBOS.workflow()
def children():
    return inc(sum(handle.get_result() for handle in [DBOS.start_workflow(child) for _ in range(200)]))


def recorded(workflow_id):
    status = DBOS.get_workflow_status(workflow_id)
    assert status.status == "SUCCESS", status.status
    if url.startswith("sqlite"):  # There a workflow's own times are in whole seconds.
        done = DBOS.list_workflow_steps(workflow_id)
        start = min(step["started_at_epoch_ms"] for step in done if step["started_at_epoch_ms"])
        end = max(step["completed_at_epoch_ms"] or 0 for step in done)
    else:
        start, end = status.created_at, status.completed_at
    return [(end - start) / 1000, status.output]


async def run_steps():
    ids = []
    for _ in range(int(runs)):
        handle = await DBOS.start_workflow_async(steps)
        await handle.get_result()
        ids.append(handle.workflow_id)
    # Here, because DBOS shares the loop's threads, which end with the loop.
    return [await asyncio.to_thread(recorded, workflow_id) for workflow_id in ids]


def run_once():
    handle = DBOS.start_workflow({"chain": chain, "children": children}[name])
    handle.get_result()
    return recorded(handle.workflow_id)


DBOS.launch()
print(json.dumps(asyncio.run(run_steps()) if name == "steps" else [run_once() for _ in range(int(runs))]))
DBOS.destroy()
