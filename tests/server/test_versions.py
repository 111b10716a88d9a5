"""A workflow's graph, code and grid."""

from cauce.server.security.hiding import hidden_source

JOB = """
from dagster import Out, graph, job, op

DSN = "postgres://etl:%s@db/shop"

@op(config_schema={"rows": int}, out={"rows": Out(int)})
def extract(context): ...

@op
def count(rows: int): ...

@graph
def inner():
    count(extract())

@job
def mart():
    inner()
    %s
"""


def test_a_version_has_a_graph_masked_code_and_differences(api, load):
    other = "from airflow.sdk import DAG\ndag = DAG('other')"
    load(mart=JOB % ("first-secret", "pass"), other=other)
    load(mart=JOB % ("second-secret", "pass"))
    load(mart=JOB % ("second-secret", "count.alias('extra')()"))
    base = "/api/workflows/mart/versions"
    third, second, first = (one["id"] for one in api.get(base)["items"])
    light = api.get("/api/workflows/mart?tasks=false")
    assert (light["version"], light["tasks"], light["task_count"]) == (third, [], 3)

    extract, count = api.get(f"{base}/{first}")["tasks"]
    assert (extract["group"], extract["takes_config"], "takes_config" in count) == ("inner", True, False)
    assert count["inputs"] == [{"name": "rows", "type": "int", "sources": [["inner.extract", "rows"]]}]
    lines = api.get(f"{base}/{first}/code")[0]["lines"]
    assert 'DSN = "postgres://etl:***@db/shop"' in lines
    assert api.get(f"{base}/{second}/difference/{first}")["files"][0]["hunks"] == []
    changes = api.get(f"{base}/{third}/difference/{second}")
    assert (changes["added"], changes["removed"], changes["changed"]) == (["extra"], [], [])
    assert changes["files"][0]["hunks"] == [[len(lines) - 1, len(lines)] * 2]

    theirs = api.get("/api/workflows/other")["version"]
    for path in (theirs, f"{theirs}/code", f"{first}/difference/{theirs}"):
        assert api("GET", f"{base}/{path}").status == 404
    run = api.post("/api/workflows/other/trigger")["run_id"]
    assert api("GET", f"/api/workflows/mart/states?run={run}").status == 404
    assert api.get("/api/workflows/mart/states") is None
    assert [one["run_id"] for one in api.get("/api/workflows/other/grid")["items"]] == [run]


def test_secrets_in_code_are_masked_and_lines_stay_where_they_were():
    source = """\
API_KEY = "hunter2"
token: str = 'hunter2'
connect(host="db",password="hunter2")
extra = '{"password": "hunter2"}'
os.environ["DB_PASSWORD"] = "hunter2"
os.getenv("DB_PASSWORD", "hunter2")
PRIVATE_KEY = '''hunter2
hunter2'''
table = "orders"
"""
    shown = hidden_source("flow.py", source)
    assert "hunter2" not in shown
    assert shown.split("\n")[8] == 'table = "orders"'
    assert hidden_source("a.yaml", "password: hunter2\nuser: etl") == "password: ***\nuser: etl"
