import json

from typer.testing import CliRunner

from cauce.cli.commands.lineage.asking import app
from tests.support.lineage_graph import SHOP, event, table


def ask(*arguments):
    done = CliRunner().invoke(app, arguments)
    return done.stdout if done.exit_code == 0 else str(done.exception)


def test_a_dataset_or_a_column_is_traced_by_any_name_that_fits_only_it(api):
    orders = table("shop.public.orders", "id", "total")
    mart = table("shop.mart.orders", made_from={"sum": "shop.public.orders.total"})
    export = table("/data/orders.csv", namespace="file")
    events = [
        event("build", 1, "COMPLETE", [orders], [mart]),
        event("export", 2, "COMPLETE", [mart], [export]),
    ]
    api.ok("POST", "/api/v1/lineage/batch", events)

    assert [line.split() for line in ask("downstream", "public.orders", "--depth", "1").splitlines()[2:]] == [
        ["1", "job", "etl", "build", "shop.public.orders", "received"],
        ["1", "dataset", SHOP, "shop.mart.orders", "build", "received"],
    ]
    for name in ("orders.csv", "/data/orders.csv", "file/data/orders.csv", "ORDERS.CSV"):
        found = json.loads(ask("upstream", name, "--json"))
        assert [(one["name"], one["depth"]) for one in found["datasets"]] == [
            ("shop.mart.orders", 1),
            ("shop.public.orders", 2),
        ]
    found = json.loads(ask("downstream", f"{SHOP}/shop.public.orders.total", "--json"))
    assert [(one["name"], one["column"], one["through"]) for one in found["columns"]] == [
        ("shop.mart.orders", "sum", ["build"])
    ]
    assert ask("downstream", "public.orders.total").splitlines()[-1].split() == ["export", "shop.mart.orders"]

    assert ask("downstream", "orders.total").split("\n  ")[1:] == [
        f"{SHOP}/shop.mart.orders.total",
        f"{SHOP}/shop.public.orders.total",
    ]
    assert "No dataset is called 'rders'" in ask("upstream", "rders")
    assert "Did you mean 'total'?" in ask("upstream", "public.orders.totl")
    assert ask("upstream", "public.orders").startswith("Nothing is known upstream")
    assert ask("datasets", "--namespace", "file").split()[-1] == "export"
    assert [one["name"] for one in json.loads(ask("datasets", "mart", "--json"))] == ["shop.mart.orders"]
