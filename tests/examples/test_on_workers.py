"""The examples, unchanged, on two workers that see neither their folder nor the store."""

import shutil
from pathlib import Path

import pytest

from tests.support.stores import use

EXAMPLES = Path(__file__).parents[2] / "examples"

# Two tasks pass a file to each other, so they need one disk. The others take turns.
POLICY = """
def task_policy(task):
    is_paired = task.task_id in ("save_csv", "summarize")
    task.queue = "files" if is_paired else ("odd", "even")[len(task.task_id) % 2]
"""


@pytest.mark.parametrize(
    ("kind", "cluster"), [("postgres", "redis"), ("mariadb", "rabbitmq")], indirect=["cluster"]
)
def test_the_examples_run_on_two_workers(request, monkeypatch, cauce, server, cluster, kind):
    use(request, monkeypatch, kind)
    shop = request.getfixturevalue(kind)
    if kind == "mariadb":  # Its schemas belong to the whole server, which tests share.
        shop.query("DROP SCHEMA IF EXISTS mart"), shop.query("DROP SCHEMA IF EXISTS shop")
    shutil.copytree(
        EXAMPLES, server.folder, ignore=shutil.ignore_patterns("*.db*", "*.csv"), dirs_exist_ok=True
    )
    cauce.write(POLICY, "config/airflow_local_settings.py")
    cluster.start(local_queues="local")
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", shop.uri)
    monkeypatch.setenv("WAREHOUSE_PASSWORD", shop.password)
    cluster.worker("one", "default,odd,files"), cluster.worker("two", "default,even")

    warehouse = {"kind": kind, "host": shop.host, "port": shop.port, "user": shop.user, "database": shop.name}
    configs = {"customer_dimension": {"resources": {"warehouse": {"config": warehouse}}}}
    values = {}
    for workflow in ("customer_dimension", "revenue_export", "shop_snapshots"):
        run = server.ended(id := server.trigger(workflow, config=configs.get(workflow, {})))
        assert set(run.states.values()) == {"success"}, cluster.api.get(f"/api/runs/{id}/output")
        values |= run.task_values

    assert (values["load_dimension"], values["summarize"]) == (4, 152050)
    assert shop.query("SELECT COUNT(*) FROM mart.dim_customer") == [(4,)]
    assert shop.query("SELECT COUNT(*) FROM orders_history") == shop.query("SELECT COUNT(*) FROM orders")
    copies = [path.relative_to(cauce.folder).parts[0] for path in cauce.folder.rglob("revenue.csv")]
    assert copies == ["one"]
    report = str(server.folder / "data/revenue.csv")
    server.until(lambda: report in {one["name"] for one in cauce.json("lineage", "datasets")})
