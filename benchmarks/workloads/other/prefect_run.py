"""Usage: prefect_run.py chain|fanout RUNS. Prints each run's recorded seconds and result."""

import json
import sys
import time

import httpx
from prefect import flow, get_client, task


@task
def inc(x):
    return x + 1


@task
def join(xs):
    return sum(xs)


@flow
def chain():
    x = 0
    for _ in range(20):
        x = inc.submit(x)
    return x.result()


@flow
def fanout():
    return join.submit([inc.submit(0) for _ in range(200)]).result()


def run_once(client, workload, tasks):
    state = workload(return_state=True)
    run = client.read_flow_run(state.state_details.flow_run_id)
    assert run.state.is_completed(), run.state
    # Task states reach the server long after the flow ends, and would slow the next run.
    query = {
        "flow_runs": {"id": {"any_": [str(run.id)]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}},
    }
    deadline = time.monotonic() + 300
    while httpx.post(f"{client.api_url}task_runs/count", json=query, timeout=60).json() < tasks:
        assert time.monotonic() < deadline, "the server never stored every task's state"
        time.sleep(0.5)
    return [(run.end_time - run.start_time).total_seconds(), state.result()]


if __name__ == "__main__":
    name, runs = sys.argv[1:]
    workload, tasks = {"chain": (chain, 20), "fanout": (fanout, 201)}[name]
    with get_client(sync_client=True) as client:
        print(json.dumps([run_once(client, workload, tasks) for _ in range(int(runs))]))
