"""Triggers and backfills that are written as YAML, checked beforehand, or narrowed to some tasks."""

from tests.support.api import Caller

FLOWS = """
    from datetime import datetime
    from airflow.sdk import DAG, Param, task

    with open(__file__ + ".imports", "a") as imports:
        imports.write("once\\n")

    params = {"size": Param(3, type="integer"), "password": "hunter2"}
    with DAG("chain", schedule="@daily", start_date=datetime(2024, 1, 1), params=params):
        @task
        def read(ds):
            assert ds != "2024-01-02"
            return 1
        @task
        def write(rows, dag_run): return [rows, dag_run.conf]
        @task
        def tidy(): ...
        write(read()) >> tidy()
"""
JOB = """
    from dagster import Field, job, op

    @op(config_schema={"table": str, "pin": Field(str, default_value="1234", is_secret=True)})
    def refresh_token(): ...

    @job
    def needy():
        refresh_token()
"""


def test_yaml_is_checked_as_cauce_run_reads_it_with_one_import(api, load, cauce):
    load(flows=FLOWS)
    (imports,) = cauce.folder.rglob("*.imports")
    imports.write_text("")

    def problems(text):
        found = api.post("/api/workflows/chain/check", yaml=text)["config"]
        return [(one["line"], one["key"], one["message"]) for one in found]

    assert problems("size: 4\nday: 2024-03-05") == []
    for text, line, key, said in [
        ("a: 1\r\nsize: many", 2, ["size"], "not of type 'integer'"),
        ("a: 1\nsize: 0123", 2, None, "octal"),
        ("a: “b”", 1, None, "curly quotes"),
        ("a: 1\n\tb: 2", 2, None, "not tabs"),
        ("a: 1\nb: ['***']", 2, ["b", 0], "stands for a secret"),
        ("url: postgres://me:***@db/shop", 1, ["url"], "stands for a secret"),
    ]:
        ((at, entry, message),) = problems(text)
        assert (at, entry) == (line, key)
        assert said in message
        assert said in api("POST", "/api/workflows/chain/trigger", {"yaml": text}).message
    assert api("POST", "/api/workflows/chain/trigger", {"yaml": "a: 1", "config": {"b": 2}}).status == 400
    assert api.get("/api/runs")["total"] == 0
    assert imports.read_text() == "once\n"

    load(flows=FLOWS.replace('Param(3, type="integer")', 'Param("all", type="string")'))
    assert problems("size: many") == []


def test_schemas_mark_secrets_and_hold_none(api, load):
    load(flows=FLOWS, job=JOB)
    hidden = {"writeOnly": True, "x-hidden-default": True}
    assert api.get("/api/workflows/chain")["config_schema"]["properties"]["password"] == hidden
    op = api.get("/api/workflows/needy")["config_schema"]["properties"]["ops"]["properties"]["refresh_token"]
    assert "writeOnly" not in op
    fields = op["properties"]["config"]["properties"]
    assert fields == {"table": {"type": "string"}, "pin": {"type": "string"} | hidden}


def test_a_subset_runs_unless_an_input_is_left_out_and_a_preview_is_what_happens(cauce, server):
    server.write(FLOWS)
    server.start().loaded("chain")
    api = Caller(server.url, server.token)
    assert "'write' needs 'read'" in api("POST", "/api/workflows/chain/trigger", {"tasks": ["write"]}).message
    assert (
        "Did you mean 'write'"
        in api.post("/api/workflows/chain/check", tasks=["wrte"])["tasks"][0]["message"]
    )
    run = cauce.json("dags", "trigger", "chain", "--task", "write", "--upstream", "--wait")["run_id"]
    assert server.states(run) == {"read": "success", "write": "success", "tidy": "removed"}

    failing = api.post("/api/workflows/chain/trigger", tasks=["read"], logical_date="2024-01-02T12:00")[
        "run_id"
    ]
    assert server.ended(failing)["state"] == "failed"
    assert [one["id"] for one in api.post(f"/api/runs/{failing}/retry", dry_run=True)["touched"]] == ["read"]

    def days(end, **more):
        return {"workflow": "chain", "start": "2024-01-01", "end": f"2024-01-0{end}", **more}

    def actions(end, **more):
        return " ".join(one["action"] for one in api.post("/api/backfills/preview", **days(end, **more)))

    assert "'write' needs 'read'" in api("POST", "/api/backfills", days(2, tasks=["write"])).message
    made = api.post("/api/backfills", **days(2, tasks=["read"], yaml="size: 5"))["backfill"]["id"]
    server.until(lambda: api.get(f"/api/backfills/{made}")["state"] == "ended")
    assert actions(3, tasks=["read"]) == "keep keep new"
    assert actions(3, tasks=["read"], rerun="failed") == "keep rerun new"
    assert actions(3, tasks=["read"], rerun="completed", backwards=True) == "new rerun rerun"
    assert actions(3) == "rerun rerun new"
    made = api.post("/api/backfills", **days(1, tasks=["write"]))["backfill"]["id"]
    server.until(lambda: api.get(f"/api/backfills/{made}")["state"] == "ended")
    (filled,) = api.get(f"/api/runs?backfill={made}")["items"]
    assert server.ended(filled["run_id"])["tasks"][1]["value"] == [1, {"size": 5}]
