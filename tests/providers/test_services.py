"""Unmodified providers against real servers."""

import json
from contextlib import ExitStack

from tests.support.openlineage import Collector, end_of, names
from tests.support.receivers import Receiver
from tests.support.servers import PASSWORD


def succeeded(run):
    assert set(run.states.values()) == {"success"}, run.output
    return run.task_values


def test_the_sql_providers_replace_the_built_in_ones_and_work_with_those_that_remain(cauce, postgres, sqlite):
    path = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from airflow.hooks.base import BaseHook
        from airflow.hooks.postgres_hook import PostgresHook
        from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
        from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLExecuteQueryOperator
        from airflow.providers.common.sql.sensors.sql import SqlSensor
        from airflow.providers.microsoft.mssql.operators.mssql import MsSqlOperator
        from airflow.providers.postgres.operators.postgres import PostgresOperator
        from airflow.providers.snowflake.operators.snowflake import SnowflakeOperator
        from airflow.sdk import chain

        with DAG("d", schedule=None, default_args={"mssql_conn_id": "lite"}):
            @task
            def fill():
                PostgresHook("pg").insert_rows("a", [(1,), (2,)], ["n"])
                kinds = PostgresHook, SQLExecuteQueryOperator, type(BaseHook.get_hook("pg"))
                return [kind.__module__.removeprefix("airflow.providers.") for kind in kinds]

            @task.sql(conn_id="pg")
            def decorated(table):
                return f"SELECT max(n) FROM {table}"

            chain(
                PostgresOperator(task_id="make", postgres_conn_id="pg", sql="CREATE TABLE a (n int)"),
                fill(),
                SqlSensor(task_id="wait", conn_id="pg", sql="SELECT count(*) FROM a"),
                SQLExecuteQueryOperator(
                    task_id="copy", conn_id="pg", sql="CREATE TABLE b AS SELECT n FROM a"
                ),
                SQLCheckOperator(task_id="check", conn_id="pg", sql="SELECT sum(n) = 3 FROM b"),
                decorated("b"),
                GenericTransfer(
                    task_id="move", source_conn_id="pg", destination_conn_id="lite", sql="SELECT n FROM b",
                    preoperator="CREATE TABLE c (n int)", destination_table="c",
                ),
                MsSqlOperator(task_id="former", sql="SELECT sum(n) FROM c"),
                SnowflakeOperator(task_id="dicts", snowflake_conn_id="pg", sql="SELECT n FROM b ORDER BY n"),
            )
    """)
    with ExitStack() as stack:
        collector = Collector(stack)
        env = {"AIRFLOW_CONN_PG": postgres.uri, "AIRFLOW_CONN_LITE": sqlite.uri}
        env["OPENLINEAGE_URL"] = collector.url
        values = succeeded(cauce.run(path, env=env))
        assert cauce("lineage", "flush", env=env).returncode == 0
    assert values["fill"] == [
        "postgres.hooks.postgres",
        "common.sql.operators.sql",
        "postgres.hooks.postgres",
    ]
    assert (values["decorated"], values["former"]) == ([[2]], [[3]])
    assert values["dicts"] == [{"n": 1}, {"n": 2}]
    copied = end_of(collector.events, "d.copy")
    assert names(copied["inputs"]) == [f"{postgres.name}.public.a"]
    assert names(copied["outputs"]) == [f"{postgres.name}.public.b"]


def test_http_calls_waits_and_defers(cauce):
    path = cauce.write("""
        from airflow import DAG
        from airflow.providers.http.operators.http import HttpOperator, SimpleHttpOperator
        from airflow.sensors.http_sensor import HttpSensor

        assert SimpleHttpOperator is HttpOperator and HttpSensor.__module__.startswith("airflow.providers.")
        with DAG("d", schedule=None):
            status = {"response_filter": lambda response: response.status_code}
            (
                HttpSensor(task_id="wait", endpoint="ready", poke_interval=0.01, deferrable=True)
                >> SimpleHttpOperator(task_id="post", endpoint="a", data='"{{ task.task_id }}"', **status)
                >> HttpOperator(task_id="defer", endpoint="b", method="GET", deferrable=True, **status)
            )
    """)
    with ExitStack() as stack:
        server = Receiver(stack, 404, 404, 200, 201, 202)
        run = cauce.run(path, env={"AIRFLOW_CONN_HTTP_DEFAULT": f"http://127.0.0.1:{server.port}"})
    assert succeeded(run) == {"wait": None, "post": 201, "defer": 202}
    assert [(path, body) for path, _, body in server.calls] == [
        *[("/ready", None)] * 3,
        ("/a", "post"),
        ("/b", None),
    ]


def test_ssh_runs_commands_and_sftp_moves_files(cauce, sshd, tmp_path):
    cauce.write("n\n1\n", "sent.csv")
    path = cauce.write(f"""
        from airflow import DAG
        from airflow.contrib.operators.ssh_operator import SSHOperator
        from airflow.providers.sftp.operators.sftp import SFTPOperator
        from airflow.providers.sftp.sensors.sftp import SFTPSensor

        FAR = "{tmp_path}/far/data.csv"
        with DAG("d", schedule=None, default_args={{"ssh_conn_id": "ssh"}}):
            put = SFTPOperator(
                task_id="put", local_filepath="sent.csv", remote_filepath=FAR, create_intermediate_dirs=True
            )
            wait = SFTPSensor(task_id="wait", path=FAR, poke_interval=0.1, deferrable=True)
            add = SSHOperator(task_id="add", command=f"echo 2 >> {{FAR}}; echo over $SSH_CONNECTION")
            get = SFTPOperator(task_id="get", operation="get", local_filepath="got.csv", remote_filepath=FAR)
            [put, wait] >> add >> get >> SSHOperator(task_id="fails", command="exit 3")
    """)
    with ExitStack() as stack:
        collector = Collector(stack)
        env = {
            "AIRFLOW_CONN_SSH": json.dumps(sshd | {"conn_type": "ssh"}),
            "AIRFLOW_CONN_SFTP_DEFAULT": json.dumps(sshd | {"conn_type": "sftp"}),
            "OPENLINEAGE_URL": collector.url,
        }
        run = cauce.run(path, env=env)
    assert run.states == dict.fromkeys(["put", "wait", "add", "get"], "success") | {"fails": "failed"}, (
        run.output
    )
    assert (tmp_path / "got.csv").read_text() == "n\n1\n2\n"
    assert "over 127.0.0.1" in run.output
    assert "exit status = 3" in run.output
    written = [(each["namespace"], each["name"]) for each in end_of(collector.events, "d.put")["outputs"]]
    assert (f"file://127.0.0.1:{sshd['port']}", f"{tmp_path}/far/data.csv") in written


def test_redis_is_reached_by_its_connection_type(cauce, redis):
    path = cauce.write("""
        from airflow.providers.redis.operators.redis_publish import RedisPublishOperator
        from airflow.providers.redis.sensors.redis_key import RedisKeySensor
        from airflow.sdk import DAG, BaseHook, task

        with DAG("d"):
            @task
            def put():
                hook = BaseHook.get_hook("redis_default")
                hook.get_conn().set("flag", "up")
                print(hook.password)
                return type(hook).__name__

            @task
            def published():
                counts = BaseHook.get_hook("redis_default").get_conn().info("commandstats")
                return counts["cmdstat_publish"]["calls"]

            wait = RedisKeySensor(task_id="wait", key="flag", redis_conn_id="redis_default", poke_interval=1)
            [put(), wait] >> RedisPublishOperator(task_id="say", channel="c", message="hi") >> published()
    """)
    run = cauce.run(path, env={"AIRFLOW_CONN_REDIS_DEFAULT": redis})
    assert succeeded(run) == {"put": "RedisHook", "wait": None, "say": None, "published": 1}
    assert "***" in run.output
    assert PASSWORD not in run.output


def test_slack_is_told_by_an_operator_and_a_notifier(cauce):
    path = cauce.write("""
        from airflow import DAG
        from airflow.contrib.operators.slack_webhook_operator import SlackWebhookOperator
        from airflow.operators.bash import BashOperator
        from airflow.providers.slack.notifications.slack_webhook import send_slack_webhook_notification

        alert = send_slack_webhook_notification(slack_webhook_conn_id="slack", text="{{ ti.task_id }} failed")
        with DAG("d", schedule=None):
            say = SlackWebhookOperator(task_id="say", http_conn_id="slack", message="from {{ dag.dag_id }}")
            say >> BashOperator(task_id="load", bash_command="false", on_failure_callback=alert)
    """)
    with ExitStack() as stack:
        slack = Receiver(stack)
        connection = json.dumps({"conn_type": "slackwebhook", "password": slack.url})
        run = cauce.run(path, env={"AIRFLOW_CONN_SLACK": connection})
    assert run.states == {"say": "success", "load": "failed"}, run.output
    assert [body["text"] for _, _, body in slack.calls] == ["from d", "load failed"]


def test_slack_takes_a_token_from_the_file_as_it_once_did(cauce):
    path = cauce.write("""
        import os
        from airflow import DAG
        from airflow.providers.slack.operators.slack import SlackAPIPostOperator
        from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator

        def alert(context):
            hosted = {"http_conn_id": "slack", "webhook_token": "/T0/given-token"}
            SlackWebhookOperator(task_id="alert", message="failed", **hosted).execute(context)

        with DAG("d", schedule=None):
            whole = SlackWebhookOperator(task_id="whole", webhook_token="{{ var.value.url }}", message="hi")
            whole >> SlackAPIPostOperator(
                task_id="post",
                token="xoxb-given",
                channel="#data",
                text="posted",
                base_url=os.environ["SLACK"] + "/api/",
                on_failure_callback=alert,
            )
    """)
    with ExitStack() as stack:
        slack = Receiver(stack, 200, 403)
        host = f"http://127.0.0.1:{slack.port}"
        connection = json.dumps({"conn_type": "http", "host": host})
        run = cauce.run(
            path, env={"AIRFLOW_CONN_SLACK": connection, "AIRFLOW_VAR_URL": slack.url, "SLACK": host}
        )
    assert run.states == {"whole": "success", "post": "failed"}, run.output
    assert [(path, headers["Authorization"], body["text"]) for path, headers, body in slack.calls] == [
        ("/hook/hunter2", None, "hi"),
        ("/api/chat.postMessage", "Bearer xoxb-given", "posted"),
        ("/T0/given-token", None, "failed"),
    ]
