import json
import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

EXAMPLES = Path(__file__).parents[2] / "examples"

DIMENSION = [
    (1, "Alder Tools", "ES", 2, 110000, "2024-02-03", "key account"),
    (2, "Birch & Beam", "GB", 1, 4500, "2024-02-10", "regular"),
    (3, "Cañada Foods, S.A.", "MX", 2, 37550, "2024-03-01", "key account"),
    (4, "Delta Dyes", "unknown", 0, 0, None, "prospect"),
]


@pytest.fixture
def examples(tmp_path):
    """A copy as a fresh clone has it, in a folder whose name needs quoting."""
    return shutil.copytree(
        EXAMPLES, tmp_path / "My examples #1", ignore=shutil.ignore_patterns("*.db*", "*.csv")
    )


@pytest.fixture
def shop(database, examples, monkeypatch):
    """The database that the Airflow examples use. For SQLite, that takes no setting."""
    if database.kind == "sqlite":
        return replace(database, name=str(examples / "data" / "shop.db"))
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", database.uri)
    return database


@pytest.fixture
def dimension(database, examples, monkeypatch):
    """Point the first example's config at the database, and return a way to read what it loaded."""
    table = "mart.dim_customer"
    if database.kind == "sqlite":
        database, table = replace(database, name=str(examples / "data" / "mart.db")), "dim_customer"
    else:
        path = examples / "customer_dimension.yaml"
        config = yaml.safe_load(path.read_text())
        kind = "mariadb" if database.kind == "mysql" else "postgres"
        server = {
            "host": database.host,
            "port": database.port,
            "user": database.user,
            "database": database.name,
        }
        config["resources"]["warehouse"]["config"] = {"kind": kind, **server}
        path.write_text(yaml.safe_dump(config))
        monkeypatch.setenv("WAREHOUSE_PASSWORD", database.password)
        if kind == "mariadb":  # Its schemas belong to the whole server, which tests share.
            database.query("DROP SCHEMA IF EXISTS mart")
            database.query("DROP SCHEMA IF EXISTS shop")
    return lambda: database.query(f"SELECT * FROM {table} ORDER BY customer_id")


def succeed(cauce, *arguments):
    run = cauce.run(*arguments)
    assert set(run.states.values()) == {"success"}, run.output
    return run


def test_customer_dimension(cauce, examples, dimension):
    for _ in range(2):
        run = succeed(cauce, examples / "customer_dimension.py", "-c", examples / "customer_dimension.yaml")
        assert run.task_values["load_dimension"] == 4
        assert dimension() == DIMENSION


def test_customer_dimension_under_plain_python(examples, dimension, tmp_path):
    shown = subprocess.check_output(
        [sys.executable, examples / "customer_dimension.py"], cwd=tmp_path, text=True
    )
    assert "Alder Tools" in shown
    assert dimension() == DIMENSION
    assert not Path(os.environ["CAUCE_HOME"]).exists()


def test_revenue_export(cauce, examples, shop):
    assert succeed(cauce, examples / "revenue_export.py").task_values["summarize"] == 152050
    shop.query("INSERT INTO orders VALUES (106, 4, '2024-03-02', 'BOLT-8', 50)")
    assert succeed(cauce, examples / "revenue_export.py").task_values["summarize"] == 152100
    assert (examples / "data" / "revenue.csv").read_text("utf-8").splitlines() == [
        "customer,orders,cents",
        "Alder Tools,2,110000",
        '"Cañada Foods, S.A.",2,37550',
        "Birch & Beam,1,4500",
        "Delta Dyes,1,50",
    ]


def test_table_snapshots_replace_their_day_and_clear_old_days(cauce, examples, shop):
    for day in ["2024-03-01", "2024-03-02", "2024-03-02", "2024-03-31"]:
        succeed(cauce, examples / "table_snapshots.py", "--logical-date", f"{day}T03:00:00Z")
    for table in ["customers", "orders", "products", "suppliers"]:
        rows = shop.query(f"SELECT * FROM {table} ORDER BY 1")
        copies = [(day, *row) for day in ["2024-03-02", "2024-03-31"] for row in rows]
        assert rows
        assert shop.query(f"SELECT * FROM {table}_history ORDER BY 1, 2") == copies


def test_table_snapshots_follow_their_json(cauce, examples):
    settings = {"name": "weekly", "schedule": "@weekly", "tables": ["orders", "products"]}
    (examples / "table_snapshots.json").write_text(json.dumps(settings), "utf-8-sig")
    (workflow,) = cauce.json("inspect", examples / "table_snapshots.py")["workflows"]
    assert workflow["id"] == "weekly"
    assert {task["id"]: sorted(task["upstream"]) for task in workflow["tasks"]} == {
        "init": [],
        "snapshot_orders": ["init"],
        "snapshot_products": ["init"],
        "clear": ["snapshot_orders", "snapshot_products"],
    }


def test_table_snapshots_refuse_a_name_that_is_not_a_table(cauce, examples):
    settings = {"name": "weekly", "schedule": None, "tables": ["order lines"]}
    (examples / "table_snapshots.json").write_text(json.dumps(settings))
    done = cauce("run", examples / "table_snapshots.py")
    assert done.returncode == 2
    assert "table_snapshots.json" in done.stderr


def traced(cauce, direction, dataset):
    """The datasets, by namespace and name, and the jobs, by name, that the graph leads to."""
    found = cauce.json("lineage", direction, dataset)
    datasets = {(one["namespace"], one["name"]): one for one in found["datasets"]}
    return datasets, {one["name"]: one for one in found["jobs"]}


def table_in(database, examples, schema, name):
    """With no schema, it is where a connection to the database looks first."""
    if database.kind == "sqlite":
        return f"sqlite://{examples}/data/{schema}.db", name
    namespace = f"{database.kind}://{database.host}:{database.port}"
    if database.kind == "mysql":
        return namespace, f"{schema or database.name}.{name}"
    return namespace, f"{database.name}.{schema or 'public'}.{name}"


def test_customers_flow_to_their_dimension(cauce, examples, database, dimension):
    succeed(cauce, examples / "customer_dimension.py", "-c", examples / "customer_dimension.yaml")
    customers, orders = (table_in(database, examples, "shop", name) for name in ("customers", "orders"))
    loaded = table_in(database, examples, "mart", "dim_customer")
    datasets, jobs = traced(cauce, "upstream", loaded[1])
    assert datasets.keys() == {customers, orders}
    assert datasets[customers]["origins"] == ["observed"]
    assert jobs["customer_dimension.load_dimension"]["origins"] == ["observed"]
    assert traced(cauce, "downstream", "customers")[0].keys() == {loaded}
    known = {(one["namespace"], one["name"]) for one in cauce.json("lineage", "datasets")}
    seeded = {table_in(database, examples, "shop", name) for name in ("products", "suppliers")}
    assert known == {customers, orders, loaded, *seeded}


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
@pytest.mark.parametrize("origins", [["declared", "observed"], ["observed"]], ids="+".join)
def test_the_export_is_one_graph_from_table_to_reader(cauce, examples, shop, origins):
    flow, report = examples / "revenue_export.py", str(examples / "data" / "revenue.csv")
    if "declared" not in origins:
        bare, count = re.subn(r"(in|out)lets=\[File\(url=str\(REPORT\)\)\],?", "", flow.read_text())
        assert count == 2
        flow.write_text(bare)
    succeed(cauce, flow)
    customers, orders = (table_in(shop, examples, None, name) for name in ("customers", "orders"))
    datasets, jobs = traced(cauce, "downstream", orders[1])
    assert datasets.keys() == {("file", report)}
    assert datasets["file", report]["through"] == ["revenue_export.save_csv"]
    assert jobs["revenue_export.query"]["origins"] == ["parsed"]
    assert datasets["file", report]["origins"] == jobs["revenue_export.summarize"]["origins"] == origins
    assert traced(cauce, "upstream", report)[0].keys() == {customers, orders}


def test_daily_sales_backfill_replaces_its_days(cauce, examples):
    flow = examples / "daily_sales.py"
    for days in ("2024-01-06...2024-01-07", "2024-01-07"):
        done = cauce("assets", "materialize", flow, "--partition", days)
        assert done.returncode == 0, done.stderr
    assets = {one["key"]: one for one in cauce.json("assets", "list", flow)}
    assert assets["daily_revenue"]["partitions"] == {
        "total": 91,
        "materialized": 2,
        "failed": 0,
        "running": 0,
    }
    assert assets["sales"]["checks"] == {"passed": 1, "warned": 1}
    assert assets["best_days"]["status"] == "materialized"
    with closing(sqlite3.connect(examples / "data" / "sales.db")) as sales:
        days = sales.execute("SELECT day, count(*), sum(cents) FROM sales GROUP BY day").fetchall()
        best = sales.execute("SELECT day, cents FROM best_days ORDER BY day").fetchall()
    assert best == [(day, cents) for day, _, cents in days]
    tills = runpy.run_path(str(flow))["tills"]
    assert [count for _, count, _ in days] == [len(tills("2024-01-06")), len(tills("2024-01-07"))]
