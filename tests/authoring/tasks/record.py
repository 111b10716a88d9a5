"""Runs the DAGs of files in `recorded/` on a real Airflow, and writes down what happened.

With Airflow installed, a newly migrated database and `recorded/` as its DAGs folder,
`python record.py recorded/NAME.py` rewrites `recorded/NAME.2.json` or `recorded/NAME.3.json`.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import airflow
from airflow.models import DagBag, TaskInstance, xcom
from airflow.utils.session import create_session

LOGICAL_DATE = datetime(2024, 3, 5, tzinfo=UTC)
MAJOR = airflow.__version__[0]


def record(path):
    bag = DagBag(str(path))
    assert not bag.import_errors, bag.import_errors
    return {name: answers(dag) for name, dag in bag.dags.items()}


def answers(dag):
    if MAJOR == "2":
        run, table = dag.test(execution_date=LOGICAL_DATE), xcom.XCom
    else:
        run, table = dag.test(logical_date=LOGICAL_DATE, run_after=LOGICAL_DATE), xcom.XComModel
    of_run = {"dag_id": dag.dag_id, "run_id": run.run_id}
    with create_session() as session:
        states = {label(ti): str(ti.state) for ti in session.query(TaskInstance).filter_by(**of_run)}
        values = {
            label(row): row.value for row in session.query(table).filter_by(key="return_value", **of_run)
        }
    return {
        "source": f"Airflow {airflow.__version__}",
        "upstream": {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks},
        "state": str(run.state),
        "tasks": states,
        "values": values,
    }


def label(row):
    return row.task_id if row.map_index < 0 else f"{row.task_id}[{row.map_index}]"


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        lines = [
            f"{json.dumps(name)}: {json.dumps(found, sort_keys=True)}"
            for name, found in sorted(record(file.resolve()).items())
        ]
        file.with_suffix(f".{MAJOR}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
