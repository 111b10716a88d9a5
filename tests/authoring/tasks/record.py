"""Runs the DAGs of one file in `recorded/` with whichever `airflow` is installed, and reports what happened.

With a real Airflow and its database, `python record.py recorded/NAME.py` rewrites `recorded/NAME.json`.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

LOGICAL_DATE = datetime(2024, 3, 5, tzinfo=UTC)


def record(path):
    import airflow
    from airflow.models import DagBag, XCom
    from airflow.utils.session import create_session

    bag = DagBag(str(path), include_examples=False)
    assert not bag.import_errors, bag.import_errors
    answers = {}
    for name, dag in bag.dags.items():
        run = dag.test(**{"execution_date" if airflow.__version__ < "3" else "logical_date": LOGICAL_DATE})
        states = {label(ti): str(ti.state) for ti in run.get_task_instances()}
        with create_session() as session:
            rows = session.query(XCom).filter_by(dag_id=name, run_id=run.run_id, key="return_value")
            values = {label(row): row.value for row in rows}
        upstream = {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
        answers[name] = {"upstream": upstream, "state": str(run.state), "tasks": states, "values": values}
    return {"source": f"Airflow {airflow.__version__}", "dags": answers}


def label(row):
    return row.task_id if row.map_index < 0 else f"{row.task_id}[{row.map_index}]"


if __name__ == "__main__":
    file = Path(sys.argv[1]).resolve()
    file.with_suffix(".json").write_text(json.dumps(record(file), indent=1, sort_keys=True) + "\n")
