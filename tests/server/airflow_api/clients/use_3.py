"""Drives the server at argv[1] with Airflow 3's own client, which checks each answer against its schema."""

import json
import sys
import time
from datetime import UTC, datetime

import urllib3
from airflow_client import client as airflow

signed_in = urllib3.request(
    "POST", f"{sys.argv[1]}/auth/token", json={"username": "ana", "password": sys.argv[2]}
)
assert signed_in.status == 201
client = airflow.ApiClient(
    airflow.Configuration(host=sys.argv[1], access_token=signed_in.json()["access_token"])
)
dags, dag_runs, instances = airflow.DAGApi(client), airflow.DagRunApi(client), airflow.TaskInstanceApi(client)
variables = airflow.VariableApi(client)


def refused(call, *arguments):
    try:
        call(*arguments)
    except airflow.ApiException as error:
        assert json.loads(error.body)["detail"]
        return error.status


assert airflow.MonitorApi(client).get_health().scheduler.status == "healthy"
assert airflow.VersionApi(client).get_version().version.startswith("3.")
assert [dag.dag_id for dag in dags.get_dags(order_by=["-dag_id"]).dags] == ["sales", "often"]
assert dags.get_dags(tags=["shop", "other"], tags_match_mode="all").total_entries == 0
assert dags.get_dag("sales").timetable_summary == "0 6 * * *"
assert not dags.patch_dag("sales", airflow.DAGPatchBody(is_paused=False), ["is_paused"]).is_paused
assert dags.patch_dag("sales", airflow.DAGPatchBody(is_paused=True)).is_paused
assert refused(dags.get_dag, "nothing") == 404

wanted = airflow.TriggerDAGRunPostBody(dag_run_id="from 3", conf={"n": 1}, logical_date=None, note="Why")
run = dag_runs.trigger_dag_run("sales", wanted)
assert (run.state, run.run_type, run.note) == ("queued", "manual", "Why")
assert refused(dag_runs.trigger_dag_run, "sales", wanted) == 409
while (run := dag_runs.get_dag_run("sales", "from 3")).state in ("queued", "running"):
    time.sleep(0.05)
assert (run.state, run.conf) == ("success", {"n": 1})
found = dag_runs.get_dag_runs("sales", state=["success"], start_date_gte=datetime(2024, 1, 1, tzinfo=UTC))
assert [one.dag_run_id for one in found.dag_runs] == ["from 3"]
found = instances.get_task_instances("sales", "from 3", state=["success"]).task_instances
assert [(one.task_id, one.map_index) for one in found] == [("after", -1), ("load", 0), ("parts", -1)]
assert instances.get_task_instance("sales", "from 3", "parts").try_number == 1
assert instances.get_mapped_task_instance("sales", "from 3", "load", 0).state == "success"

variable = airflow.VariableBody(key="limits", value={"rows": 5, "token": "hunter2"})
assert variables.post_variable(variable).value == '{"rows": 5, "token": "***"}'
assert refused(variables.post_variable, variable) == 409
change = airflow.VariableBody(key="limits", value="ignored", description="Most")
assert variables.patch_variable("limits", change, ["description"]).value.startswith("{")
assert [one.description for one in variables.get_variables(variable_key_pattern="lim").variables] == ["Most"]
variables.delete_variable("limits")
assert refused(variables.get_variable, "limits") == 404
