import re

import pytest

from cauce.model.spec import DatasetRef
from tests.support.history import History
from tests.support.lineage_graph import SHOP, arrows, event, id_of, own, run_id, table, take_own
from tests.support.specs import node, workflow

MART = table(
    "mart", "id", "sum:int", made_from={"id": "orders.id", "sum": "orders.total", "*": "orders.paid"}
)


@pytest.fixture
def store(api):
    with History() as history:
        yield history


def post(api, *events):
    api.ok("POST", "/api/v1/lineage/batch", events)


def test_a_graph_goes_as_far_as_its_direction_depth_and_limit_say(api):
    post(api, *(event(f"j{n}", 1, "COMPLETE", [f"d{n}"], [f"d{n + 1}"]) for n in range(5)))
    post(api, event("sibling", 1, "FAIL", ["d1"]), event("loop", 1, "COMPLETE", ["d5"], ["d5"]))
    around = f"/api/lineage/graph?node={id_of(api, 'd2')}"
    near = api.get(f"{around}&depth=1")
    assert arrows(near) == {"d1 > j1", "j1 > d2", "d2 > j2", "j2 > d3"}
    assert {one["name"]: (one["depth"], one["more"], one["state"]) for one in near["nodes"]} == {
        "d2": (0, False, None),
        "j1": (-1, False, "success"),
        "d1": (-1, True, None),
        "j2": (1, False, "success"),
        "d3": (1, True, None),
    }
    assert arrows(api.get(f"{around}&direction=upstream&depth=9")) == {
        "d0 > j0",
        "j0 > d1",
        "d1 > j1",
        "j1 > d2",
    }
    whole = api.get(f"{around}&direction=downstream&depth=9")
    assert {"d5 > loop", "loop > d5"} < arrows(whole)
    assert not (near["cut"] or whole["cut"] or any(one["more"] for one in whole["nodes"]))
    cut = api.get(f"{around}&direction=downstream&limit=3")
    assert (cut["cut"], [one["name"] for one in cut["nodes"] if one["more"]]) == (True, ["d3"])
    assert arrows(api.get(f"/api/lineage/graph?node={id_of(api, 'j0', 'job')}&depth=1")) == {
        "d0 > j0",
        "j0 > d1",
    }
    page = api.get(f"/api/lineage/datasets?namespace={SHOP}&search=D&limit=2&offset=2")
    assert ([one["name"] for one in page["items"]], page["total"]) == (["d2", "d3"], 6)
    assert api.get("/api/lineage/namespaces")["items"] == [
        {"name": "etl", "jobs": 7, "datasets": 0},
        {"name": SHOP, "jobs": 0, "datasets": 6},
    ]
    assert [one["name"] for one in api.get("/api/search?text=d4")["datasets"]] == ["d4"]


def test_columns_are_traced_through_filters_and_jobs_that_tell_none_are_named(api):
    report = table("report", made_from={"top": "mart.sum"})
    post(
        api,
        event("build", 1, "COMPLETE", [table("orders", "id", "total", "paid", "note")], [MART]),
        event("rank", 2, "COMPLETE", ["mart"], [report]),
        event("frames", 3, "COMPLETE", ["mart"], ["file"]),
    )

    def traced(dataset, column, direction):
        graph = api.get(
            f"/api/lineage/columns?dataset={id_of(api, dataset)}&column={column}&direction={direction}"
        )
        names = {one["id"]: one["name"] for one in graph["datasets"] + graph["jobs"]}
        columns = {f"{names[one['dataset']]}.{one['column']}" for one in graph["columns"]}
        return columns - {f"{dataset}.{column.lower()}"}, [names[one["job"]] for one in graph["untraced"]]

    assert traced("orders", "TOTAL", "downstream") == ({"mart.sum", "report.top"}, ["frames"])
    assert traced("orders", "paid", "downstream")[0] == {"mart.*", "mart.sum", "report.top"}
    assert traced("orders", "note", "downstream") == (set(), [])
    assert traced("report", "top", "upstream") == ({"mart.sum", "mart.*", "orders.total", "orders.paid"}, [])
    typo = api("GET", f"/api/lineage/columns?dataset={id_of(api, 'orders')}&column=totl")
    assert (typo.status, "Did you mean 'total'?" in typo.message) == (404, True)
    assert api.get(f"/api/lineage/columns?dataset={id_of(api, 'orders')}&limit=5")["cut"]


def test_a_dataset_has_its_writers_schema_with_its_changes_and_versions(api):
    counted = table("t", "id:bigint", "city") | {"outputFacets": {"outputStatistics": {"rowCount": 12}}}
    post(
        api,
        event("load", 1, "COMPLETE", [], [table("t", "id:int", "note")]),
        event("load", 2, "COMPLETE", [], ["t"]),
        event("load", 3, "COMPLETE", [], [counted]),
        event("peek", 4, "COMPLETE", [table("t", "id:int64")]),
        event("load", 5, "FAIL", [], ["t"]),
    )
    path = f"/api/lineage/datasets/{id_of(api, 't')}"
    dataset, versions = api.get(path), api.get(f"{path}/versions")["items"]
    assert [field["name"] for field in dataset["fields"]] == ["id", "city"]
    write = dataset["last_write"]
    assert (write["job"]["name"], write["run"]["id"], write["rows"]) == ("load", run_id("load 3"), 12)
    assert [one["fields"][1]["name"] for one in versions] == ["city", "note", "note"]
    assert [
        (one["added"], one["removed"], one["retyped"]) for one in api.get(f"{path}/schemas")["items"]
    ] == [
        (["city"], ["note"], [{"name": "id", "was": "int", "now": "bigint"}]),
        (["id", "note"], [], []),
    ]


def test_a_job_has_its_sql_runs_and_events(api, store):
    _, run = store.add()
    unparsed = {"extractionError": {"errors": [{"errorMessage": "No such syntax", "task": "frobnicate"}]}}
    take_own(
        store,
        own("flow.a", 1, "FAIL", ["x"], of="deleted", state="failed"),
        own("flow.a", 2, "START", of=run, index=4, sql={"query": "select 1"}, run_facets=unparsed),
        own("flow.a", 3, "COMPLETE", of=run, index=4),
    )
    post(api, event("other", 4, "START", ["x"], namespace="spark"))
    id = id_of(api, "flow.a", "job")
    job = api.get(f"/api/lineage/jobs/{id}")
    assert (job["sql"], job["unparsed"]) == ("select 1", [{"sql": "frobnicate", "message": "No such syntax"}])
    runs = api.get(f"/api/lineage/jobs/{id}/runs")["items"]
    assert [(one["state"], one["run_id"], one["index"]) for one in runs] == [
        ("success", run, 4),
        ("failed", None, None),
    ]
    for query, types in {
        "": "START COMPLETE START FAIL",
        f"job={id}&type=START": "START",
        f"run={run}": "COMPLETE START",
        f"run={runs[1]['id']}": "FAIL",
        f"dataset={id_of(api, 'x')}": "START FAIL",
        "workflow=flow&until=1970-01-01T00:00:02": "START FAIL",
        "namespace=spark&search=OTH&since=1970-01-01": "START",
    }.items():
        assert [one["type"] for one in api.get(f"/api/lineage/events?{query}")["items"]] == types.split(), (
            query
        )
    take_own(store, own("flow.a", 9, "COMPLETE", of="mended"))
    assert api.get(f"/api/lineage/jobs/{id}")["unparsed"] == []


def test_a_workflow_shows_its_datasets_and_a_failed_run_those_that_it_left_stale(api, store):
    declared = DatasetRef("file", "/data/out.csv"), DatasetRef("file", "/data/{{ ds }}.csv")
    spec = workflow(node("good"), node("bad"), node("after", "bad", outlets=declared), node("unused"))
    store.serve(spec)
    before = api.get("/api/workflows/flow/datasets")
    assert [(one["name"], one["known"]) for one in before["datasets"]] == [("/data/out.csv", False)]
    assert [(one["task"], one["writes"], one["origins"]) for one in before["edges"]] == [
        ("after", True, ["declared"])
    ]

    written = {"good": "fresh", "bad": "mart", "unused": "aside"}
    take_own(store, *(own(f"flow.{task}", 1, "COMPLETE", ["raw"], [name]) for task, name in written.items()))
    post(
        api,
        event("report", 200, "COMPLETE", ["mart"], ["slides"]),
        event("audit", 2, "COMPLETE", ["fresh"], ["log"]),
    )
    assert len(api.get("/api/workflows/flow/datasets")["edges"]) == 7
    assert api.get("/api/workflows/flow/datasets?limit=2")["cut"]
    states = {"good": "success", "bad": "failed", "after": "upstream_failed", "unused": "skipped"}
    _, run = store.add(spec, "failed", tasks=states.items())
    stale = api.get(f"/api/runs/{run}/stale")["datasets"]
    assert [(one["name"], one["depth"], one["tasks"], one["written_since"]) for one in stale] == [
        ("/data/out.csv", 0, ["after"], False),
        ("mart", 0, ["bad"], False),
        ("slides", 1, [], True),
    ]


def test_a_limited_role_sees_only_its_jobs_and_what_they_told(api, store):
    spec = workflow(node("build"), id="sales")
    store.serve(spec)
    _, run = store.add(spec, "failed", tasks=[("build", "failed")])
    take_own(store, own("sales.build", 1, "COMPLETE", ["orders"], [MART]))
    api.post("/api/roles", name="sales", rank="viewer", workflows=["sales"])
    limited, mart, job = api.as_role("sales"), id_of(api, "mart"), id_of(api, "sales.build", "job")
    shop = SHOP.replace("/", "%2F")
    paths = [
        *(
            f"/api/lineage/{one}"
            for one in ("namespaces", "datasets", "jobs", "events", "candidates?name=mart")
        ),
        *(f"/api/lineage/datasets/{mart}{one}" for one in ("", "/versions", "/schemas")),
        *(f"/api/lineage/graph?node={one}&depth={depth}" for one in (mart, job) for depth in (1, 9)),
        *(
            f"/api/lineage/columns?dataset={mart}",
            f"/api/lineage/events?dataset={mart}",
            "/api/search?text=r",
        ),
        *("/api/workflows/sales/datasets", f"/api/runs/{run}/stale"),
        *(f"/api/v1/{one}" for one in ("namespaces", "jobs", "events", "events/etl", "tags", "search?q=r")),
        *(f"/api/v1/namespaces/{shop}/datasets{one}" for one in ("", "/mart", "/mart/versions")),
        f"/api/v1/lineage?nodeId=dataset:{SHOP}:mart",
        f"/api/v1/column-lineage?nodeId=dataset:{SHOP}:mart&withDownstream=true",
    ]

    def answers(caller):
        # When a dataset that it knows was last seen by anyone is no secret.
        return {
            path: re.sub(r"'(last_seen_at|updatedAt)': '[^']*'", "", str(caller.get(path))) for path in paths
        }

    alone = answers(api)
    secret = {"tags": {"tags": [{"key": "secret"}]}, "documentation": {"description": "secret"}}
    rewritten = table("mart", "secret", made_from={"sum": "secret_source.pay"}, **secret)
    copied = table("secret_copy", made_from={"pay": "mart.sum"})
    theirs = own(
        "secret.pay", 5, "COMPLETE", ["mart", "secret_source"], [rewritten, copied, "orders"], **secret
    )
    take_own(store, theirs)
    post(api, own("sales.build", 6, "COMPLETE", ["mart"], [table("secret", namespace="s3://secret")]))
    post(api, {"eventTime": theirs["eventTime"], "dataset": table("mart", "secret_too")})
    assert answers(limited) == alone
    unchanged = [path for path, answer in answers(api).items() if answer == alone[path]]
    assert unchanged == ["/api/lineage/candidates?name=mart", "/api/workflows/sales/datasets"]

    hidden, their_job = id_of(api, "secret_copy"), id_of(api, "secret.pay", "job")
    for path in (
        *(f"/api/lineage/datasets/{hidden}{one}" for one in ("", "/versions", "/schemas")),
        *(f"/api/lineage/jobs/{their_job}{one}" for one in ("", "/runs")),
        *(f"/api/lineage/graph?node={one}" for one in (hidden, their_job)),
        f"/api/lineage/events/{api.get('/api/lineage/events?workflow=secret')['items'][0]['id']}",
        f"/api/v1/jobs/runs/{theirs['run']['runId']}",
        f"/api/v1/namespaces/{shop}/datasets/mart/versions/{theirs['run']['runId']}",
        *("/api/v1/namespaces/s3:%2F%2Fsecret", "/api/v1/namespaces/etl/jobs/secret.pay/runs"),
        f"/api/v1/column-lineage?nodeId=datasetField:{SHOP}:secret_copy:pay",
    ):
        assert (api("GET", path).status, limited("GET", path).status) == (200, 404), path
