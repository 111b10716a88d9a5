import json
import subprocess
import sys

import pytest

from cauce.authoring.tasks.exceptions import AirflowNotFoundException
from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.environment import environment_secrets
from cauce.model.errors import describe
from cauce.model.problems import Refusal
from cauce.model.runtime import Standalone, using

# Each URI, then the type, host, port, login, password, schema and extras that Airflow 2.10.4 read from it.
URIS = {
    "postgresql://Me:p%40ss%2Fw@DB.Example.com:5433/My%20db?sslmode=require&empty=": (
        ("postgres", "db.example.com", 5433, "Me", "p@ss/w", "My db", {"sslmode": "require", "empty": ""})
    ),
    "mysql://db": ("mysql", "db", None, None, None, "", {}),
    "sqlite:///tmp/A.db": ("sqlite", "", None, None, None, "tmp/A.db", {}),
    "sqlite:////tmp/A.db": ("sqlite", "", None, None, None, "/tmp/A.db", {}),
    "sqlite://%2Ftmp%2FA.db": ("sqlite", "/tmp/A.db", None, None, None, "", {}),
    "google-cloud-platform://?key_path=%2Fk.json": (
        ("google_cloud_platform", "", None, None, None, "", {"key_path": "/k.json"})
    ),
    "http://https://u:pw@api.example.com:8443/v1": (
        "http",
        "https://api.example.com",
        8443,
        "u",
        "pw",
        "v1",
        {},
    ),
    "aws://key:p+w@x@/?__extra__=%7B%22n%22%3A+1%7D": ("aws", "", None, "key", "p+w@x", "", {"n": 1}),
    "redis://:pw@[::1]:6379/0": ("redis", "::1", 6379, "", "pw", "0", {}),
    "spark://@:7077": ("spark", "", 7077, "", None, "", {}),
    "x://u:@h": ("x", "h", None, "u", None, "", {}),
}

MALFORMED = {
    "postgres://me:hunter#two@db/shop": "percent-encode",
    "postgres://me:hunter/two@db/shop": "percent-encode",
    "postgres://me:hunter[two@db/shop": "percent-encode",
    "postgres://me:hunter2@db:port/shop": "host and port",
    '"postgres://me:hunter2@db/shop"': "neither a URI nor",
    '{"password": "hunter2", "host": db}': "not valid JSON",
    '{"password": "hunter2", "hots": "db"}': "Did you mean 'host'",
    '{"password": "hunter2", "port": "many"}': "whole number",
}


def fields(found):
    return (
        found.conn_type,
        found.host,
        found.port,
        found.login,
        found.password,
        found.schema,
        found.extra_dejson,
    )


@pytest.mark.parametrize("uri", URIS)
def test_a_uri_reads_as_in_airflow_and_survives_being_written_back(uri, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", uri)
    found = Connection.get("shop")
    assert fields(found) == URIS[uri]
    assert fields(Connection(uri=found.get_uri())) == URIS[uri]
    assert fields(Connection.from_json(found.as_json())) == URIS[uri]


def test_json_with_a_port_as_text_and_a_line_ending(monkeypatch):
    given = {"conn_type": "postgresql", "host": "DB", "port": "5433", "password": "a#b", "extra": {"n": 1}}
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", json.dumps(given) + "\r\n")
    assert fields(Connection.get("shop")) == ("postgres", "DB", 5433, None, "a#b", None, {"n": 1})


def test_an_absent_connection_names_the_variable_and_the_nearest_id(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", "mysql://db")
    with pytest.raises(AirflowNotFoundException, match=r"Did you mean 'warehouse'.*AIRFLOW_CONN_WARHOUSE"):
        Connection.get("warhouse")


@pytest.mark.parametrize("text", MALFORMED)
def test_a_malformed_connection_is_refused_without_its_password(text, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", text)
    with pytest.raises(Refusal, match=f"AIRFLOW_CONN_SHOP.*{MALFORMED[text]}") as caught:
        Connection.get("shop")
    assert "hunter" not in describe(caught.value).trace
    assert any(
        secret in ("hunter2", "hunter#two", "hunter/two", "hunter[two") for secret in environment_secrets()
    )


def test_extras_that_are_not_json_are_refused_rather_than_dropped():
    with pytest.raises(Refusal, match="'shop' is not a JSON object"):
        Connection("shop", extra="{'sslmode': 'require'}").extra_dejson


def test_a_uri_and_fields_together_are_refused():
    with pytest.raises(Refusal, match="both a uri and separate fields"):
        Connection("shop", uri="mysql://db", host="other")


def test_secrets_are_registered_in_each_spelling_and_when_changed():
    runtime = Standalone()
    extra = {"region": "north", "nested": json.dumps({"api_key": "k-123"})}
    with using(runtime):
        connection = Connection("shop", login="reader", password="a/b c", extra=extra)
        assert runtime.secrets == {"a/b c", "a/b%20c", "a%2Fb%20c", "a%2Fb+c", "a%2Fb c", "k-123"}
        connection.password = "rotated"
    assert "rotated" in runtime.secrets


def test_the_environments_secrets_and_nothing_else(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_A", "http://https://me:a%2fb@db:1/shop?token=t%21&region=north")
    monkeypatch.setenv("AIRFLOW_CONN_B", "http://https://example.com:8443/v1")
    monkeypatch.setenv("AIRFLOW_VAR_API_KEY", "k-123")
    monkeypatch.setenv("AIRFLOW_VAR_EMPTY_TOKEN", "")
    monkeypatch.setenv("AIRFLOW_VAR_SETTINGS", '{"region": "north", "db": {"password": "deep"}}')
    assert set(environment_secrets()) == {"a/b", "a%2fb", "a%2Fb", "t!", "t%21", "k-123", "deep"}


def test_reading_the_environments_secrets_loads_no_way_of_writing_workflows():
    code = "import sys, cauce.authoring.tasks.services.environment; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith("cauce.authoring.tasks.")] == [
        "cauce.authoring.tasks.services",
        "cauce.authoring.tasks.services.environment",
    ]


def test_a_run_shows_no_password(cauce):
    flow = cauce.write("""
        import os
        from airflow.sdk import BaseHook, dag, task

        @dag
        def leaky():
            @task
            def tell():
                print("raw", os.environ["AIRFLOW_CONN_SHOP"])
                raise ValueError("refused " + BaseHook.get_connection("shop").password)
            tell()
        leaky()
    """)
    run = cauce.run(flow, env={"AIRFLOW_CONN_SHOP": "postgres://me:hunter%2ftwo@db/shop"})
    assert "raw postgres://me:" in run.output
    assert "ValueError: refused" in run.output
    assert "hunter" not in run.output + json.dumps(run)
