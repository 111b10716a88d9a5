import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from marquez_client import MarquezClient
from marquez_client.errors import APIError
from openlineage.client import OpenLineageClient
from openlineage.client import event_v2 as events
from openlineage.client.facet_v2 import column_lineage_dataset as lineage
from openlineage.client.facet_v2 import schema_dataset, sql_job, tags_dataset

from cauce.server.lineage import posts, receiving
from tests.support.api import Caller
from tests.support.command import until
from tests.support.history import History
from tests.support.lineage_graph import SHOP, arrows, event, id_of, own, run_id, table, take_own

DOOR = "/api/v1/lineage"


def test_the_openlineage_client_posts_and_the_marquez_client_reads(api):
    auth = {"type": "api_key", "apiKey": api.as_role("lineage").token}
    transport = {"type": "http", "url": api.url, "auth": auth, "compression": "gzip"}
    client, run = OpenLineageClient(config={"transport": transport}), events.Run(run_id("export"))
    job = events.Job("spark://main:7077", "export: daily", {"sql": sql_job.SQLJobFacet("select total")})
    fields = [schema_dataset.SchemaDatasetFacetFields("sum", "int")]
    source = lineage.Fields([lineage.InputField(SHOP, "shop.public.orders", "total")])
    facets = {
        "schema": schema_dataset.SchemaDatasetFacet(fields),
        "columnLineage": lineage.ColumnLineageDatasetFacet({"sum": source}),
        "tags": tags_dataset.TagsDatasetFacet([tags_dataset.TagsDatasetFacetFields("money", "yes")]),
    }
    inputs = [events.InputDataset(SHOP, "shop.public.orders")]
    outputs = [events.OutputDataset("file://", "data/100%/versions", facets=facets)]
    start, end = "2024-03-05T06:00:00Z", "2024-03-05T06:00:02Z"
    for one in (
        events.RunEvent(eventType=events.RunState.COMPLETE, eventTime=end, run=run, job=job, outputs=outputs),
        events.RunEvent(eventType=events.RunState.START, eventTime=start, run=run, job=job, inputs=inputs),
        events.JobEvent(
            eventTime=end,
            job=events.Job("dbt", "report"),
            inputs=[events.InputDataset("file", path := "/data/100%/versions")],
        ),
        events.DatasetEvent(eventTime=end, dataset=events.StaticDataset("s3://lake", "unused")),
    ):
        client.emit(one)

    reader = api.as_role("viewer")
    marquez = MarquezClient(api.url, api_key=reader.token)
    namespaces = [one["name"] for one in marquez.list_namespaces()["namespaces"]]
    assert namespaces == ["dbt", "file", SHOP, "s3://lake", job.namespace]
    assert marquez.get_namespace(SHOP)["createdAt"] == "2024-03-05T06:00:00+00:00"
    found = marquez.get_job(job.namespace, job.name)
    assert marquez.list_jobs(job.namespace) == {"jobs": [found], "totalCount": 1}
    assert (found["inputs"], found["outputs"], found["facets"]["sql"]["query"]) == (
        [{"namespace": SHOP, "name": "shop.public.orders"}],
        [{"namespace": "file", "name": path}],
        "select total",
    )
    ran = marquez.get_job_run(run.runId)
    assert (ran["state"], ran["durationMs"]) == ("COMPLETED", 2000)
    assert marquez.list_job_runs(job.namespace, job.name)["runs"] == [ran] == [found["latestRun"]]
    assert (
        reader.get(f"/api/v1/jobs/runs/{run.runId}/facets?type=job")["facets"]["sql"]
        == found["facets"]["sql"]
    )

    dataset = marquez.get_dataset("file", path)
    assert (
        marquez.list_datasets("file")["datasets"] == [dataset] == [marquez.get_dataset("file://", path[1:])]
    )
    assert [(one["name"], one["type"]) for one in dataset["fields"]] == [("sum", "int")]
    assert dataset["columnLineage"][0]["inputFields"][0]["field"] == "total"
    (version,) = marquez.list_dataset_versions("file", path)["versions"]
    assert marquez.get_dataset_version("file", path, dataset["currentVersion"]) == version
    assert (version["createdByRun"], version["fields"]) == (ran, dataset["fields"])
    assert "money" in [one["name"] for one in marquez.list_tags()["tags"]]

    columns = [f"datasetField:file:{path}:sum", f"datasetField:{SHOP}:shop.public.orders:total"]
    for graph in (
        marquez.get_column_lineage_by_dataset("file", path),
        marquez.get_column_lineage_by_job(job.namespace, job.name),
        marquez.get_column_lineage_by_dataset_field(
            SHOP, "shop.public.orders", "total", with_downstream=True
        ),
    ):
        assert [node["id"] for node in graph["graph"]] == columns
        assert graph["graph"][1]["outEdges"] == [{"origin": columns[1], "destination": columns[0]}]
    assert [marquez.list_events(*one)["totalCount"] for one in ((), [job.namespace])] == [4, 2]
    assert reader.get("/api/v1/events/lineage?sortDirection=asc&limit=1")["events"][0]["eventType"] == "START"
    (result,) = reader.get("/api/v1/search?q=ORDERS")["results"]
    graph = reader.get(f"{DOOR}?nodeId={result['nodeId']}")["graph"]
    assert {node["data"]["name"]: len(node["inEdges"]) for node in graph} == {
        "shop.public.orders": 0,
        job.name: 1,
        path: 1,
        "report": 1,
    }
    assert len(reader.get(f"{DOOR}?nodeId={result['nodeId']}&depth=0")["graph"]) == 3
    with pytest.raises(APIError):
        marquez.get_dataset(SHOP, "absent")


def test_a_bad_event_is_refused_by_its_field_or_limit_and_nothing_is_kept(api):
    good, wide = event("load", 1), [{"namespace": "a", "name": "b"}] * (posts.MOST_LINKS + 1)
    padded = json.dumps(good | {"padding": " " * posts.LARGEST_EVENT}).encode()
    zipped = {"Content-Encoding": "gzip"}
    for body, headers, status, said in [
        (good | {"run": {}}, None, 400, "`runId`"),
        (good | {"run": {"runId": "7"}}, None, 400, "$.run.runId"),
        (good | {"run": None}, None, 400, "`run`"),
        (good | {"job": None}, None, 400, "`job`"),
        (good | {"eventTime": "noon"}, None, 400, "$.eventTime"),
        (good | {"eventType": "DONE"}, None, 400, "$.eventType"),
        (good | {"inputs": [table("a"), table("")]}, None, 400, "$.inputs[1].name"),
        (good | {"outputs": [table("a\0")]}, None, 400, "$.outputs[0].name"),
        (good | {"outputs": [table("\ud800")]}, None, 400, "JSON"),
        (good | {"deep": json.loads("[" * 300 + "]" * 300)}, None, 400, "200 levels"),
        (b"[" * 100_000, None, 400, "200 levels"),
        ([good], None, 400, "Expected `object`"),
        (b'{"a": "\xff"}', None, 400, "JSON"),
        (b"", None, 400, "JSON"),
        (good | {"inputs": wide}, None, 413, "50,000 datasets"),
        (padded, None, 413, "4,194,304 bytes"),
        (gzip.compress(padded), zipped, 413, "4,194,304 bytes"),
        (gzip.compress(json.dumps(good).encode())[:-4], zipped, 400, "not gzip"),
        (good, zipped, 400, "not gzip"),
        (good, {"Content-Encoding": "br"}, 415, "'br'"),
    ]:
        answer = api("POST", DOOR, body, headers)
        assert (answer.status, said in answer.message) == (status, True), answer.message
    answer = api("POST", f"{DOOR}/batch", [good, good | {"run": {}}])
    assert (answer.status, "index 1" in answer.message, "`runId`" in answer.message) == (400, True, True)
    assert api.get("/api/lineage/events")["total"] == 0


def test_facets_that_break_their_schemas_are_kept_and_break_no_answer(api):
    odd = {
        name: {"fields": 7, "tags": 7, "query": 7, "errors": 7, "description": []}
        for name in ("schema", "tags", "sql", "documentation", "columnLineage", "extractionError", "parent")
    }
    sent = event("load", 1, "COMPLETE", [], [table("a", **odd)], run_facets=odd, **odd)
    del sent["eventType"]
    sent |= {"eventTime": "2024-03-05T06:00:00.123456789", "huge": 10**30}
    assert api("POST", DOOR, sent).status == 201
    assert api.get("/api/v1/events/lineage")["events"] == [sent]
    assert api.get(f"/api/lineage/jobs/{id_of(api, 'load', 'job')}")["sql"] is None
    assert (
        api.get(f"/api/lineage/datasets/{id_of(api, 'a')}")["last_seen_at"]
        == "2024-03-05T06:00:00.123456+00:00"
    )
    assert (api.get("/api/v1/tags")["tags"], api.get("/api/v1/jobs")["jobs"][0]["tags"]) == ([], [])


def test_an_outside_event_can_neither_pose_as_our_job_nor_change_it(api):
    ours = own("flow.load", 1, "COMPLETE", ["orders"], ["mart"], sql={"query": "ours"})
    with History() as store:
        take_own(store, ours)
    before = api.get("/api/v1/namespaces/etl/jobs"), api.get(f"/api/v1/jobs/runs/{ours['run']['runId']}")
    forged = own("flow.load", 2, "COMPLETE", ["mart"], ["other"], sql={"query": "forged"})
    api.ok("POST", DOOR, forged)
    assert (
        api.get("/api/v1/namespaces/etl/jobs"),
        api.get(f"/api/v1/jobs/runs/{forged['run']['runId']}"),
    ) == before
    graph = api.get(f"/api/lineage/graph?node={id_of(api, 'mart')}")
    assert [one["workflow"] for one in graph["nodes"] if one["kind"] == "job" and one["depth"] > 0] == [None]
    assert sorted(edge["origins"] for edge in graph["edges"]) == [["observed"]] * 2 + [["received"]] * 2
    (received,) = api.get("/api/lineage/events?received=true")["items"]
    assert api.get(f"/api/lineage/events/{received['id']}")["run"]["facets"] == {}
    (job,) = (one for one in api.get(f"{DOOR}?nodeId=dataset:{SHOP}:mart")["graph"] if one["type"] == "JOB")
    assert [one["name"] for one in job["data"]["inputs"]] == ["orders"]


def test_a_senders_token_only_posts_is_not_audited_and_stops_when_revoked(api):
    made = api.post("/api/tokens", role="lineage")
    sender, audited = Caller(api.url, made["token"]), api.get("/api/audit")["total"]
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda at: sender("POST", DOOR, event("load", at)).status, range(1, 41))
    assert set(statuses) == {201}
    assert sender("POST", f"{DOOR}/batch", [event("load", at) for at in range(1, 1201)]).status == 200
    assert (api.get("/api/lineage/events")["total"], api.get("/api/audit")["total"]) == (1200, audited)
    for path in ("/api/lineage/events", f"{DOOR}?nodeId=job:etl:load", "/api/workflows", "/api/me"):
        assert sender("GET", path).status == 403
    assert api("POST", "/api/users", {"name": "ana", "role": "lineage"}).status == 400
    assert api("POST", "/api/roles", {"name": "lineage", "rank": "viewer", "workflows": ["*"]}).status == 409
    assert sender("POST", DOOR, event("load", 1)).status == 201
    api.ok("DELETE", f"/api/tokens/{made['id']}")
    assert sender("POST", DOOR, event("load", 1)).status == 401


def test_a_symlink_joins_those_who_know_a_dataset_by_different_names(api):
    path = table(
        "lake/t", namespace="s3a://bucket", symlinks={"identifiers": [{"namespace": SHOP, "name": "t"}]}
    )
    api.ok(
        "POST",
        f"{DOOR}/batch",
        [event("spark", 1, "COMPLETE", [], [path]), event("dbt", 2, "COMPLETE", ["t"])],
    )
    graph = api.get(f"/api/lineage/graph?node={id_of(api, 'spark', 'job')}")
    assert arrows(graph) == {"spark > lake/t", "spark > t", "t > dbt"}


def test_an_event_is_not_acknowledged_unless_it_was_stored(api):
    def rename(old, new):
        with History() as store, store.write() as connection:
            connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    rename("lineage_run", "elsewhere")
    assert api("POST", DOOR, event("load", 1)).status == 503
    rename("elsewhere", "lineage_run")
    assert (api("POST", DOOR, event("load", 2)).status, api.get("/api/lineage/events")["total"]) == (201, 1)


@pytest.mark.cold
def test_the_clerk_is_replaced_when_it_dies_and_leaves_when_idle(api, monkeypatch):
    def clerks():
        found = []
        for one in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                found += [one] * ("cauce.server.lineage.clerk" in one.cmdline())
        return found

    api.ok("POST", DOOR, event("load", 1))
    (clerk,) = clerks()
    clerk.kill()
    until(lambda: clerk.status() == psutil.STATUS_ZOMBIE)
    monkeypatch.setattr(receiving, "_LINGER", 0)
    assert (api("POST", DOOR, event("load", 2)).status, api.get("/api/lineage/events")["total"]) == (201, 2)
    until(lambda: not clerks())
