import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from airflow import DAG
from airflow.exceptions import AirflowException
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.operators.http import SimpleHttpOperator
from airflow.providers.http.sensors.http import HttpSensor

from cauce.model.problems import Refusal
from tests.support.dags import errors, states, values


class Echo(BaseHTTPRequestHandler):
    """`/late...` is there from the third time on, and `/broken` never works."""

    def do_GET(self):
        self.server.seen[self.path] += 1
        is_early = self.path.startswith("/late") and self.server.seen[self.path] < 3
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.send_response(404 if is_early else 503 if self.path == "/broken" else 200)
        self.end_headers()
        echo = {"path": self.path, "body": body, "seen": self.server.seen[self.path], **self.headers}
        self.wfile.write(json.dumps(echo).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen = Counter()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        uri = f"http://ana:pass-word@127.0.0.1:{server.server_port}?X-Team=data&timeout=60&trust_env=false"
        monkeypatch.setenv("AIRFLOW_CONN_HTTP_DEFAULT", uri)
        yield server
        server.shutdown()


def test_the_hook_takes_its_address_login_headers_and_options_from_the_connection(site, monkeypatch):
    echo = HttpHook("get").run("a", {"q": "x y"}, {"X-Own": "1"}).json()
    assert (echo["path"], echo["X-Team"], echo["X-Own"]) == ("/a?q=x+y", "data", "1")
    assert echo["Authorization"] == "Basic YW5hOnBhc3Mtd29yZA=="
    assert "timeout" not in echo
    assert HttpHook().run("/a", json={"n": 1}).json()["body"] == '{"n": 1}'
    with pytest.raises(AirflowException, match=r"^503:Service Unavailable$"):
        HttpHook().run("broken")
    assert HttpHook().run("broken", extra_options={"check_response": False}).status_code == 503
    with pytest.raises(Refusal, match="Did you mean 'timeout'"):
        HttpHook().run("a", extra_options={"timeot": 1})
    for uri, url in {
        "https://host.test/api": "https://host.test/api/x",
        "http://host.test:8443/https": "https://host.test:8443/x",
        '{"host": "https://host.test/v1/", "port": 8443}': "https://host.test:8443/v1/x",
    }.items():
        monkeypatch.setenv("AIRFLOW_CONN_OTHER", uri)
        assert HttpHook(http_conn_id="other").url_from_endpoint("x") == url


@pytest.mark.parametrize("mode", [{"mode": "poke"}, {"mode": "reschedule"}, {"deferrable": True}], ids=str)
def test_the_sensor(site, mode):
    with DAG("http", default_args={"poke_interval": 0.01, **mode}) as dag:
        HttpSensor(task_id="late", endpoint="late/{{ task.task_id }}")
        HttpSensor(
            task_id="checked", endpoint="ok", response_check=lambda r, ti: r.json()["seen"] > ti.try_number
        )
        HttpSensor(task_id="broken", endpoint="broken")
        HttpSensor(
            task_id="patient",
            endpoint="broken",
            response_error_codes_allowlist=[503],
            timeout=0.1,
            soft_fail=True,
        )
    run = dag.test()
    assert states(run) == {"late": "success", "checked": "success", "broken": "failed", "patient": "skipped"}
    assert errors(run) == {"broken": "503:Service Unavailable"}
    assert (site.seen["/late/late"], site.seen["/ok"]) == (3, 2)


def test_a_trigger_sees_a_connection_that_the_file_set(site, cauce):
    flow = cauce.write(f"""
        import os
        from airflow.sdk import DAG
        from airflow.providers.http.sensors.http import HttpSensor

        os.environ["AIRFLOW_CONN_OWN"] = "http://127.0.0.1:{site.server_port}?trust_env=false"
        with DAG("d"):
            HttpSensor(task_id="a", http_conn_id="own", endpoint="late", deferrable=True, poke_interval=0.01)
    """)
    assert cauce.run(flow).states == {"a": "success"}


@pytest.mark.parametrize("deferrable", [False, True])
def test_the_operator_pages_filters_and_masks_its_login(site, caplog, deferrable):
    with DAG("pages") as dag:
        SimpleHttpOperator(
            task_id="pages",
            method="GET",
            endpoint="list",
            data={"size": 2},
            pagination_function=lambda response: "page" not in response.url and {"data": {"page": 2}},
            response_filter=lambda responses: [response.json()["path"] for response in responses],
            log_response=True,
            deferrable=deferrable,
        )
    assert values(dag.test()) == {"pages": ["/list?size=2", "/list?size=2&page=2"]}
    assert "Basic ***" in caplog.text
    with DAG("checks") as dag:
        SimpleHttpOperator(task_id="a", response_check=lambda response: False, deferrable=deferrable)
    assert "did not accept" in errors(dag.test())["a"]
