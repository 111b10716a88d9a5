"""The workflows of the fault run. Their tasks write the ledger that it is judged from."""

import fcntl
import json
import os
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from airflow.sdk import DAG, get_current_context, task

BOOKS = Path(os.environ["BOOKS"])
FIRST_TICK = datetime.fromtimestamp(int(os.environ["FIRST_TICK"]), UTC)
SHARED = {"default_args": {"retries": 20, "retry_delay": timedelta(0)}, "is_paused_upon_creation": False}


@contextmanager
def entered():
    """Every process of an attempt holds its task's lock, so one that finds it taken overlaps another."""
    context = get_current_context()
    ti = context["ti"]
    entry = {"workflow": ti.dag_id, "run": ti.run_id, "task": ti.task_id, "attempt": ti.try_number}
    entry["upstream"] = sorted(context["task"].upstream_task_ids)
    with (BOOKS / f"{ti.dag_id} {ti.run_id} {ti.task_id}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            entry["overlaps"] = True
        if ti.dag_id == "ticking":
            entry["tick"] = context["logical_date"].timestamp()
        with (BOOKS / "ledger").open("a") as ledger:
            ledger.write(json.dumps(entry | {"at": time.time(), "host": os.environ["HOST"]}) + "\n")
        yield lock


@task
def add(*numbers):
    with entered():
        time.sleep(0.2)
        return 1 + sum(numbers)


@task
def hold(ti):
    with entered() as lock:
        waiting = f'until [ -e "{BOOKS}/{ti.run_id}.go" ]; do sleep 0.2; done'
        # In a session of its own, and deaf to SIGTERM.
        command = ["sh", "-c", f"trap '' TERM; {waiting}"]
        subprocess.run(command, pass_fds=[lock.fileno()], start_new_session=True, check=True)


with DAG("load", schedule=None, max_active_runs=2, **SHARED):
    first = add.override(task_id="first")()
    lines = [add(add.override(queue="local" if line == 0 else "default")(first)) for line in range(9)]
    add.override(task_id="last")(*lines)

with DAG("held", schedule=None, **SHARED):
    hold.override(priority_weight=1000)()

with DAG("probe", schedule=None, **SHARED):
    add.override(priority_weight=1000)()

with DAG("ticking", schedule=timedelta(seconds=5), start_date=FIRST_TICK, catchup=True, **SHARED):
    add()
