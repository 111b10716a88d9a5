"""What lies around a project's DAGs: plugins, policies, settings, secrets, and its own tests."""

import json
from datetime import UTC, datetime

import pytest
from airflow.configuration import conf
from airflow.exceptions import AirflowException
from airflow.hooks.base import BaseHook
from airflow.models import DAG, DagBag, DagRun, Log, TaskInstance, Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.settings import Session
from airflow.utils.session import create_session, provide_session
from sqlalchemy import select

from cauce.model.problems import Refusal
from tests.support.dags import values

DATE = datetime(2024, 3, 5, tzinfo=UTC)


def test_plugins_give_macros_and_policies_change_refuse_and_skip_dags(cauce):
    cauce.write(
        "from airflow.plugins_manager import AirflowPlugin\nimport not_installed", "plugins/broken.py"
    )
    cauce.write(
        """
        from airflow.plugins_manager import AirflowPlugin

        def shout(text):
            return text.upper()

        class Words(AirflowPlugin):
            name, macros = "words", [shout]
        """,
        "plugins/tools/words.py",
    )
    cauce.write(
        """
        from airflow.exceptions import AirflowClusterPolicySkipDag, AirflowClusterPolicyViolation

        def dag_policy(dag):
            if dag.dag_id == "elsewhere":
                raise AirflowClusterPolicySkipDag()

        def task_policy(task):
            if task.dag_id == "bad":
                raise AirflowClusterPolicyViolation("it has no owner")
            task.retries = 3
        """,
        "config/airflow_local_settings.py",
    )
    source = """
        from airflow import DAG, settings
        from airflow.operators.bash import BashOperator

        for name in NAMES:
            with DAG(name, schedule=None):
                command = "echo {{ macros.words.shout(dag.dag_id) }} " + settings.DAGS_FOLDER
                BashOperator(task_id="say", bash_command=command)
    """
    flow = cauce.write(source.replace("NAMES", '("good", "bad", "elsewhere")'), "dags/team/flow.py")
    found = cauce.json("inspect", flow)
    assert [(one["id"], one["tasks"][0]["retries"]) for one in found["workflows"]] == [("good", 3)]
    assert [(one["line"], one["message"]) for one in found["errors"]] == [
        (7, "A cluster policy refuses 'bad': it has no owner")
    ]
    run = cauce.run(cauce.write(source.replace("NAMES", '["good"]'), "dags/team/flow.py"))
    assert run.task_values == {"say": f"GOOD {cauce.folder}/dags"}
    assert "The plugin broken is left out" in run.output


def test_a_secrets_backend_comes_first_and_is_masked(tmp_path, monkeypatch, caplog):
    files = {
        "variables": {"api_key": "from-the-file", "both": "file"},
        "connections": {"db": {"conn_type": "postgres", "password": "hunter22"}},
        "configs": {"colour": "crimson"},
    }
    for kind, entries in files.items():
        (tmp_path / f"{kind}.json").write_text(json.dumps(entries))
    monkeypatch.setenv("AIRFLOW__SECRETS__BACKEND", "airflow.secrets.local_filesystem.LocalFilesystemBackend")
    paths = {f"{kind}_file_path": f"{tmp_path}/{kind}.json" for kind in files}
    monkeypatch.setenv("AIRFLOW__SECRETS__BACKEND_KWARGS", json.dumps(paths))
    for name, value in {"_VAR_BOTH": "env", "_VAR_OTHER": "env", "__TEAM__PAINT_SECRET": "colour"}.items():
        monkeypatch.setenv(f"AIRFLOW{name}", value)

    def read(task):
        task.log.warning("%s and %s", Variable.get("api_key"), BaseHook.get_connection("db").password)
        return Variable.get("both"), Variable.get("other"), len(conf.get("team", "paint"))

    with DAG("secrets", schedule=None) as dag:
        PythonOperator(task_id="read", python_callable=read)
    assert values(dag.test()) == {"read": ("file", "env", 7)}
    assert "*** and ***" in caplog.text
    monkeypatch.setenv("AIRFLOW__SECRETS__BACKEND", "no.such.Backend")
    with pytest.raises(AirflowException, match="cannot be imported"):
        Variable.get("other", None)


def test_kubernetes_settings_answer_without_the_provider_under_either_section(monkeypatch):
    assert conf.get("kubernetes_executor", "worker_container_tag") == ""
    assert conf.get("kubernetes", "NAMESPACE") == "default"
    monkeypatch.setenv("AIRFLOW__KUBERNETES_EXECUTOR__NAMESPACE", "loads")
    assert conf.get("kubernetes", "NAMESPACE") == "loads"


def test_an_xcom_backend_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__XCOM_BACKEND", "mine.S3Backend")
    with pytest.raises(Refusal, match="takes no XCom backend"):
        DAG("any", schedule=None).test()


def test_tables_can_be_named_and_a_query_says_what_to_use():
    assert DagRun.external_trigger.is_(False) & (Log.dttm < DATE) is not None
    with create_session() as session, pytest.raises(AirflowException, match=r"Use DagRun\.find"):
        session.query(DagRun.dag_id)
    with pytest.raises(AirflowException, match=r"Use dag_run\.get_task_instances"):
        select(TaskInstance)
    assert isinstance(provide_session(lambda session=None: session)(), Session)


def test_a_bag_loads_a_folder_in_this_process(cauce):
    cauce.write("from airflow.models import DAG, DagBag\nDagBag(__file__)\nd = DAG('good')", "dags/good.py")
    broken = cauce.write("import airflow\n1 / 0", "dags/broken.py")
    cauce.write("import airflow\n1 / 0", "dags/old.py")
    cauce.write("old", "dags/.airflowignore")
    bag = DagBag(cauce.folder / "dags", include_examples=False)
    assert (bag.dag_ids, list(bag.import_errors)) == (["good"], [str(broken)])


def test_an_operator_is_rendered_and_executed_by_hand():
    dag = DAG("by_hand", schedule=None)
    ti = TaskInstance(
        task=BashOperator(task_id="say", bash_command="echo {{ ds }}", dag=dag), execution_date=DATE
    )
    assert ti.render_templates().execute(ti.get_template_context()) == "2024-03-05"

    def outer(**context):
        inner = PythonOperator(task_id="inner", python_callable=lambda ds: ds, dag=dag)
        return inner.execute(context), PythonOperator(task_id="inner", python_callable=int).execute(None)

    PythonOperator(task_id="outer", python_callable=outer, dag=dag)
    assert values(dag.test(DATE))["outer"] == ("2024-03-05", 0)
    assert dag.task_ids == ["say", "outer"]
