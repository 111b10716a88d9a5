"""With no real provider. Those are in tests/providers."""

from importlib.util import find_spec

import pytest


@pytest.mark.parametrize(
    ("statement", "provider"),
    [
        ("from airflow.providers.amazon.aws.hooks.s3 import S3Hook", "amazon"),
        ("from airflow.hooks.S3_hook import S3Hook", "amazon"),
        ("import airflow.providers.cncf.kubernetes.operators.kubernetes_pod", "cncf.kubernetes"),
        ("from airflow.operators.mssql_operator import MsSqlOperator", "microsoft.mssql"),
        ("from airflow.providers.http.hooks.http import HttpAsyncHook", "http"),
        ("from airflow.sdk import task; task.docker", "docker"),
    ],
)
def test_a_missing_provider_is_named_with_its_command(statement, provider):
    with pytest.raises(Exception, match=f"`cauce providers add {provider}`"):
        exec(statement)


def test_a_provider_can_be_probed_for():
    assert find_spec("airflow.providers.amazon") is None
    assert find_spec("airflow.providers.postgres") is not None


def test_providers_work_beside_an_airflow_and_a_broken_one_is_left_out(cauce):
    site = "lib/site-packages"
    for package in ("airflow", "airflow/providers/standard", "airflow/providers/broken"):
        cauce.write("raise RuntimeError('not to be used')", f"{site}/{package}/__init__.py")
    source = """
        from airflow.sdk import BaseHook

        class MillHook(BaseHook):
            conn_name_attr = "mill_conn_id"

            def __init__(self, mill_conn_id):
                self.host = self.get_connection(mill_conn_id).host

        def info():
            types = [{"connection-type": "mill", "hook-class-name": f"{__name__}.MillHook"}]
            config = {"mill": {"options": {"stones": {"default": "2"}}}}
            return {"package-name": "mill", "connection-types": types, "config": config}
    """
    cauce.write(source, f"{site}/airflow/providers/mill/__init__.py")
    for name in ("mill", "broken", "standard"):
        about = f"{site}/apache_airflow_providers_{name}-1.0.dist-info"
        cauce.write(f"Name: apache-airflow-providers-{name}\nVersion: 1.0", f"{about}/METADATA")
        entry = f"[apache_airflow_provider]\nprovider_info=airflow.providers.{name}:info"
        cauce.write(entry, f"{about}/entry_points.txt")
    path = cauce.write("""
        from airflow.providers.standard.operators.python import PythonOperator
        from airflow.sdk import DAG, BaseHook, conf

        def look():
            return BaseHook.get_hook("m").host, conf.getint("mill", "stones")

        with DAG("d"):
            PythonOperator(task_id="look", python_callable=look)
    """)
    run = cauce.run(path, env={"PYTHONPATH": str(cauce.folder / site), "AIRFLOW_CONN_M": "mill://river"})
    assert run.task_values == {"look": ["river", 2]}, run.output
    assert run.output.count("is left out") == 1
    assert "apache-airflow-providers-broken" in run.output
