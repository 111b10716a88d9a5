"""What providers ask of services that cannot run here."""

import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from tests.support.command import Cauce
from tests.support.openlineage import end_of, names

_URL = "http://127.0.0.1:5000"
_CLUSTER = {
    "current-context": "c",
    "clusters": [{"name": "c", "cluster": {"server": _URL}}],
    "contexts": [{"name": "c", "context": {"cluster": "c"}}],
}
_ENVIRONMENT = {
    "AIRFLOW_CONN_KUBERNETES_DEFAULT": json.dumps(
        {"conn_type": "kubernetes", "extra": {"kube_config": json.dumps(_CLUSTER), "namespace": "n"}}
    ),
    "AIRFLOW_CONN_GOOGLE": json.dumps(
        {"conn_type": "google_cloud_platform", "extra": {"is_anonymous": True, "project": "p"}}
    ),
    "AIRFLOW__OPENLINEAGE__TRANSPORT": '{"type": "file", "log_file_path": "events", "append": true}',
    "BIGQUERY_EMULATOR_HOST": _URL,
    "NO_GCE_CHECK": "true",
}


@pytest.fixture
def requests_of(tmp_path, offline):
    def run(source):
        cauce = Cauce(tmp_path, [*offline, Path(__file__).with_name("with_cloud.py")])
        run = cauce.run(cauce.write(source), "--logical-date", "2026-01-02", env=_ENVIRONMENT)
        assert set(run.states.values()) == {"success"}, run.output
        return json.loads((tmp_path / "requests.json").read_text())

    return run


def test_pods_get_rendered_fields_and_former_arguments(requests_of):
    kept, function, deleted = requests_of("""
        from airflow import DAG
        from airflow.decorators import task
        from airflow.providers.cncf.kubernetes.operators.kubernetes_pod import KubernetesPodOperator

        with DAG("d", schedule=None, default_args={"image": "python", "random_name_suffix": False}):
            @task.kubernetes(name="function", random_name_suffix=False)
            def function():
                pass

            KubernetesPodOperator(
                task_id="kept", env_vars={"DAY": "{{ ds }}"}, is_delete_operator_pod=False
            ) >> function()
    """)
    assert kept[2]["spec"]["containers"][0]["env"] == [{"name": "DAY", "value": "2026-01-02"}]
    assert function[2]["spec"]["containers"][0]["env"][0]["name"] == "__PYTHON_SCRIPT"
    assert deleted[:2] == ["DELETE", "function"]


def test_bigquerys_removed_operators_ask_for_what_they_did(requests_of, tmp_path, offline):
    empty, external, query = (
        body
        for _, _, body in requests_of("""
        from airflow import DAG
        from airflow.contrib.operators.bigquery_operator import BigQueryCreateEmptyTableOperator
        from airflow.contrib.operators.bigquery_operator import BigQueryOperator
        from airflow.providers.google.cloud.operators.bigquery import BigQueryCreateExternalTableOperator

        with DAG("d", schedule=None, default_args={"bigquery_conn_id": "google"}):
            (
                BigQueryCreateEmptyTableOperator(
                    task_id="empty", dataset_id="d", table_id="e", schema_fields=[{"name": "n"}],
                    exists_ok=True,
                )
                >> BigQueryCreateExternalTableOperator(
                    task_id="external",
                    table_resource={"tableReference": {"projectId": "q", "datasetId": "d", "tableId": "x"}},
                )
                >> BigQueryOperator(
                    task_id="query", sql="SELECT '{{ ds }}' FROM d.e",
                    destination_dataset_table="d.t_{{ ds_nodash }}",
                    write_disposition="WRITE_TRUNCATE",
                )
            )
    """)
    )
    assert (empty["tableReference"]["tableId"], empty["schema"]) == ("e", {"fields": [{"name": "n"}]})
    assert external["tableReference"] == {"projectId": "q", "datasetId": "d", "tableId": "x"}
    assert query["configuration"]["query"] == {
        "query": "SELECT '2026-01-02' FROM d.e",
        "useLegacySql": True,
        "writeDisposition": "WRITE_TRUNCATE",
        "destinationTable": {"projectId": "p", "datasetId": "d", "tableId": "t_20260102"},
    }
    assert Cauce(tmp_path, offline)("lineage", "flush", env=_ENVIRONMENT).returncode == 0
    events = list(map(json.loads, (tmp_path / "events").read_text().splitlines()))
    # The first is from the operator's own method, and the second from the SQL that its hook reports.
    assert (
        names(end_of(events, "d.empty")["outputs"]) == names(end_of(events, "d.query")["inputs"]) == ["p.d.e"]
    )


def test_former_connections_and_timeouts_reach_their_successors(offline):
    script = """
        from airflow import DAG, AirflowException
        from airflow.contrib.operators.bigquery_check_operator import BigQueryCheckOperator
        from airflow.contrib.operators.gcs_to_bq import GoogleCloudStorageToBigQueryOperator as Load
        from airflow.contrib.operators.ssh_operator import SSHOperator
        from airflow.kubernetes.secret import Secret

        table = {"bucket": "b", "source_objects": ["o"], "destination_project_dataset_table": "d.t"}
        with DAG("d", default_args={"bigquery_conn_id": "old", "timeout": 7}):
            print(BigQueryCheckOperator(task_id="a", sql="").gcp_conn_id)
            print(BigQueryCheckOperator(task_id="b", sql="", default_args={"gcp_conn_id": "new"}).gcp_conn_id)
            print(Load(task_id="c", google_cloud_storage_conn_id="old", **table).gcp_conn_id)
            try:
                Load(task_id="d", google_cloud_storage_conn_id="other", **table)
            except AirflowException:
                print("refused")
            given, plain = SSHOperator(task_id="e", timeout=5, conn_timeout=1), SSHOperator(task_id="f")
            print(given.conn_timeout, given.cmd_timeout, plain.conn_timeout, Secret.__module__.split(".")[2])
    """
    said = subprocess.check_output([*offline, "-c", textwrap.dedent(script)], text=True)
    assert said.split() == ["old", "new", "old", "refused", "1", "5", "None", "cncf"]
