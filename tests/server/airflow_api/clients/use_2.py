"""Drives the server at argv[1] with Airflow 2's own client, which checks each answer against its schema."""

import json
import sys
import time
from datetime import UTC, datetime

from airflow_client.client import ApiClient, ApiException, Configuration, apis, models

client = ApiClient(Configuration(host=f"{sys.argv[1]}/api/v1", username="ana", password=sys.argv[2]))
dags, dag_runs, instances = apis.DAGApi(client), apis.DAGRunApi(client), apis.TaskInstanceApi(client)
variables, monitoring = apis.VariableApi(client), apis.MonitoringApi(client)


def refused(call, *arguments):
    try:
        call(*arguments)
    except ApiException as error:
        assert json.loads(error.body)["status"] == error.status
        return error.status


assert monitoring.get_health().scheduler.status.value == "healthy"
assert monitoring.get_version().version.startswith("2.")
assert [dag.dag_id for dag in dags.get_dags().dags] == ["often", "sales"]
assert [dag.dag_id for dag in dags.get_dags(tags=["shop", "other"], dag_id_pattern="al").dags] == ["sales"]
assert dags.get_dag("sales").schedule_interval.value == "0 6 * * *"
assert not dags.patch_dag("sales", models.DAG(is_paused=False), update_mask=["is_paused"]).is_paused
assert dags.patch_dag("sales", models.DAG(is_paused=True)).is_paused
assert refused(dags.get_dag, "nothing") == 404

date = datetime(2024, 3, 2, tzinfo=UTC)
wanted = models.DAGRun(dag_run_id="from 2", conf={"n": 2, "password": "x"}, logical_date=date, note="Why")
run = dag_runs.post_dag_run("sales", wanted)
assert (run.state.value, run.logical_date, run.note) == ("queued", date, "Why")
assert refused(dag_runs.post_dag_run, "sales", wanted) == 409
while (run := dag_runs.get_dag_run("sales", "from 2")).state.value in ("queued", "running"):
    time.sleep(0.05)
assert (run.state.value, run.conf, run.external_trigger) == ("failed", {"n": 2, "password": "***"}, True)
found = dag_runs.get_dag_runs("~", state=["failed"], execution_date_lte=date, order_by="-execution_date")
assert [one.dag_run_id for one in found.dag_runs] == ["from 2"]
found = instances.get_task_instances("sales", "from 2").task_instances
assert [(one.task_id, one.map_index, one.state.value) for one in found] == [
    ("after", -1, "upstream_failed"),
    ("load", 0, "success"),
    ("load", 1, "failed"),
    ("parts", -1, "success"),
]
assert instances.get_task_instance("sales", "from 2", "parts").try_number == 1
assert instances.get_mapped_task_instance("sales", "from 2", "load", 1).state.value == "failed"
assert instances.get_mapped_task_instances("sales", "from 2", "load").total_entries == 2

variables.post_variables(models.Variable(key="region", value="north"))
variables.post_variables(models.Variable(key="region", value="south", description="Where"))
variables.patch_variable("region", models.Variable(key="region", value="east"))
assert (variables.get_variable("region").value, variables.get_variables().total_entries) == ("east", 1)
variables.delete_variable("region")
assert refused(variables.get_variable, "region") == 404
