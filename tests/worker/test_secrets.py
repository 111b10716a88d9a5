"""No secret is shown, or written in the clear to a log, wherever it came from."""

import pytest

SECRETS = ["conn-p@ss/1", "extra-key-2", "env-variable-3", "stored-variable-4", "from-config-5"]
ENVIRONMENT = {
    "AIRFLOW_CONN_SHOP": "postgres://ana:conn-p%40ss%2F1@db/shop?api_key=extra-key-2",
    "AIRFLOW_VAR_API_TOKEN": "env-variable-3",
}


def everything_shown(cauce, run):
    said = [run.output, str(run), *(cauce("runs", name, run["run_id"]).stdout for name in ("show", "events"))]
    return "\n".join(said + [log.read_text() for log in cauce.folder.glob("home/logs/*/*")])


def test_connections_variables_and_conf(cauce):
    flow = cauce.write("""
        import logging, os, subprocess, sys
        from airflow import DAG
        from airflow.decorators import task
        from airflow.hooks.base import BaseHook
        from airflow.models import Variable
        from airflow.operators.bash import BashOperator

        print("at import", Variable.get("api_token"))

        with DAG("flow"):
            @task
            def gather(dag_run=None):
                Variable.set("db_password", "-".join(["stored", "variable", "4"]))
                shop = BaseHook.get_connection("shop")
                variables = map(Variable.get, ["api_token", "db_password"])
                return [shop.password, shop.extra_dejson["api_key"], *variables, dag_run.conf["X-Api-Key"]]

            @task
            def lengths(secrets):
                return list(map(len, secrets))

            @task
            def leak(secrets):
                print("printed", secrets, os.environ["AIRFLOW_CONN_SHOP"])
                logging.warning("logged %s", secrets)
                subprocess.run(["echo", "echoed", *secrets])
                for letter in f"spelt {secrets[0]}\\n":
                    os.write(2, letter.encode())
                raise ValueError(f"refused {secrets}")

            secrets = gather()
            lengths(secrets), leak(secrets)
            BashOperator(task_id="sh", bash_command="echo {{ conn.shop.password }} {{ var.value.api_token }}")
    """)
    run = cauce.run(flow, "-c", cauce.write("X-Api-Key: from-config-5", "conf.yaml"), env=ENVIRONMENT)
    assert run.task_values["gather"] == ["***"] * 5
    assert run.task_values["lengths"] == list(map(len, SECRETS))
    shown = everything_shown(cauce, run)
    for start in ("at import ", "printed ['", "logged ['", "echoed ", "spelt ", "refused ['", "echo "):
        assert f"{start}***" in shown
    assert [secret for secret in [*SECRETS, "conn-p%40ss"] if secret in shown] == []


JOB = """
    from dagster import AssetMaterialization, Config, ConfigurableResource, EnvVar, Failure, job, op

    class Shop(ConfigurableResource):
        password: str

    class Options(Config):
        api_key: str

    @op
    def leak(context, config: Options, shop: Shop):
        both = f"{config.api_key} {shop.password}"
        context.log.info(f"logged {both}")
        context.log_event(AssetMaterialization(shop.password, f"made {both}", {"dsn": both, both: 1}))
        raise Failure(f"refused {both}", {"with": {"nested": [both]}})

    @job(resource_defs={"shop": Shop(password=EnvVar("SHOP_LOGIN"))})
    def flow():
        leak()
"""


def test_config_and_resources_in_events_and_failures(cauce):
    config = cauce.write("ops: {leak: {config: {api_key: from-config-5}}}", "config.yaml")
    run = cauce.run(cauce.write(JOB), "-c", config, env={"SHOP_LOGIN": "env-variable-3"})
    shown = everything_shown(cauce, run)
    for start in ("logged ", "made ", "dsn=", "refused "):
        assert f"{start}*** ***" in shown
    assert [secret for secret in SECRETS if secret in shown] == []
    assert not any(b"from-config-5" in file.read_bytes() for file in cauce.folder.glob("home/cauce.db*"))


@pytest.mark.parametrize("written", ["918273645", "[x918273645]", "“918273645”"])
def test_a_mistyped_secret_is_not_repeated(cauce, written):
    config = cauce.write(f"ops:\n  leak:\n    config:\n      api_key: {written}", "config.yaml")
    done = cauce("run", cauce.write(JOB), "-c", config, env={"SHOP_LOGIN": "env-variable-3"})
    assert done.returncode == 2
    assert done.stderr.startswith("config.yaml:4: error:")
    assert "918273645" not in done.stderr


def test_a_secret_in_a_reused_value_is_still_masked_in_a_retry(cauce):
    flow = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from airflow.models import Variable

        with DAG("flow"):
            @task
            def address():
                Variable.set("db_password", "-".join(["stored", "variable", "4"]))
                return f"ana:{Variable.get('db_password')}@db"

            @task
            def connect(address):
                raise ConnectionError(address)

            connect(address())
    """)
    retried = cauce("runs", "retry", cauce.run(flow)["run_id"])
    assert "ConnectionError: ana:***@db" in retried.stdout
    assert "stored-variable-4" not in retried.stdout
