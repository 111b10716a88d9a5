import re

from cauce.store import tables
from cauce.store.database import Database
from cauce.store.settings import read_settings

FLOW = """
    from datetime import datetime
    from airflow.sdk import DAG
    from airflow.providers.standard.operators.empty import EmptyOperator

    with DAG("%s", schedule="@daily", start_date=datetime(2024, 1, 1)):
        EmptyOperator(task_id="only")
"""
DAYS = {"start": "2024-01-01", "end": "2024-01-02"}


def test_a_limited_role_learns_nothing_of_other_workflows(api, load):
    load(ours=FLOW % "sales_eu", payroll=FLOW % "salesXpayroll", payroll_broken="import airflow.payroll")
    ids = {"workflows": ("sales_eu", "salesXpayroll"), "runs": ("aa11", "aa22")}
    ids["backfills"] = [
        api.post("/api/backfills", workflow=one, **DAYS)["backfill"]["id"] for one in ids["workflows"]
    ]
    with Database.of(read_settings()) as database:
        for workflow, id in zip(ids["workflows"], ids["runs"], strict=True):
            api.post(f"/api/workflows/{workflow}/trigger")
            with database.write() as connection:
                connection.execute(tables.run.update().where(tables.run.c.workflow == workflow), {"id": id})
    api.post("/api/roles", name="sales", rank="operator", workflows=["sales_*", "SALES*"])
    limited = api.as_user("ana", "sales")
    assert limited.get("/api/me")["workflows"] == ["sales_*", "SALES*"]

    walked = set()
    for template, methods in api.get("/openapi.json")["paths"].items():
        for method, stated in methods.items():
            if (kind := f"{stated.get('x-scope')}s") in ids:
                ours, theirs, absent = (
                    limited(method.upper(), re.sub(r"\{\w+\}", "0", template.replace("{id}", str(id))))
                    for id in (*ids[kind], 999)
                )
                assert theirs.status == 404, template
                assert (
                    theirs.message.replace(str(ids[kind][1]), "999").split(".")[0]
                    == absent.message.split(".")[0]
                )
                assert ours.status < 400 or absent.message[:15] not in ours.message, template
                assert "payroll" not in str(ours.body), template
                walked.add(kind)
            elif kind in ("filtereds", "shareds") and method == "get" and "{" not in template:
                assert not re.search("payroll|'aa22'", str(limited("GET", template).body)), template
                # Asking for it by name must be like asking for what is not there.
                for name in (one["name"] for one in stated.get("parameters", ())):
                    theirs, absent = (
                        limited("GET", f"{template}?{name}={id}") for id in ("salesXpayroll", "salesXnothing")
                    )
                    assert theirs.status == absent.status, (template, name)
                    assert str(theirs).count("payroll") == str(absent).count("nothing"), (template, name)
    assert walked == set(ids)

    # The walk has triggered a second run.
    for path, total in {"workflows": 1, "runs": 2, "backfills": 1, "files": 1, "load-errors": 0}.items():
        assert limited.get(f"/api/{path}")["total"] == total < api.get(f"/api/{path}")["total"]
    assert (api("GET", "/api/runs/aa").status, limited.get("/api/runs/aa")["run_id"]) == (400, "aa11")
    assert "Did you mean 'sales_eu'?" in limited("GET", "/api/workflows/sales_e").message
    assert "salesXpayroll" not in limited("GET", "/api/workflows/sales_payroll").message
    assert limited("POST", "/api/backfills", {"workflow": "salesXpayroll", **DAYS}).status == 404
    assert (limited("GET", "/metrics").status, limited("POST", "/api/reload").status) == (403, 403)
    recorded = api.get("/api/audit")["total"]
    limited.post("/api/backfills", workflow="sales_eu", dry_run=True, **DAYS)
    assert api.get("/api/audit")["total"] == recorded

    api.post("/api/roles", name="sales", rank="viewer", workflows=["sales?payroll"])
    assert [run["run_id"] for run in limited.get("/api/runs")["items"]] == ["aa22"]
    assert limited("POST", "/api/runs/aa22/cancel").status == 403
    assert "held by ana" in api("DELETE", "/api/roles/sales").message
    api.ok("DELETE", "/api/users/ana")
    api.ok("DELETE", "/api/roles/sales")
    assert api("POST", "/api/roles", {"name": "admin", "rank": "viewer", "workflows": ["*"]}).status == 409
