"""Assets run from a terminal and by a server, where values outlast their runs."""

from cauce.model.events import EventKind
from cauce.store.execution import runs

SHOP = """
    import os
    import dagster as dg

    class Source(dg.Config):
        table: str

    @dg.asset(key_prefix="raw", code_version="1")
    def orders():
        if os.environ.get("BROKEN"):
            return [bytes(50_000), lambda: "cannot be stored"]
        return list(range(20_000))

    @dg.asset
    def count(orders):
        return len(orders)

    @dg.asset_check(asset=count, blocking=True)
    def many(count):
        return dg.AssetCheckResult(passed=count > 10)

    @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2024-01-01", "2024-01-03"))
    def daily(context, count):
        return f"{context.partition_key}: {count}"

    @dg.asset
    def every(config: Source, daily):
        return [config.table, daily]

    counts = dg.define_asset_job("counts", "*count")
    defs = dg.Definitions([orders, count, daily, every], asset_checks=[many], jobs=[counts])
"""


def test_values_outlast_their_run_and_a_failure(cauce):
    path = cauce.write(SHOP)
    assert cauce.run(path).states == dict.fromkeys(["raw__orders", "count", "count_many"], "success")
    broken = cauce.run(path, "counts", env={"BROKEN": "1"})
    assert broken.states == {
        "raw__orders": "failed",
        "count": "upstream_failed",
        "count_many": "upstream_failed",
    }
    first = cauce.run(path, "--select", "count+", "--partition", "2024-01-01")
    assert first.task_values == {"count": 20_000, "count_many": None, "daily": "2024-01-01: 20000"}
    assert not list((cauce.folder / "home" / "values").rglob("*/*"))

    config = cauce.write("ops: {every: {config: {table: t}}}", "config.yaml")
    early = cauce.run(path, "--select", "every", "-c", config)
    assert "no stored value of 'daily' for '2024-01-02'" in early["tasks"][0]["error"]["message"]
    cauce.run(path, "--select", "daily", "--partition", "2024-01-02")
    retried = cauce.json("runs", "retry", early["run_id"])
    days = {day: f"{day}: 20000" for day in ("2024-01-01", "2024-01-02")}
    assert [(task["id"], task["value"]) for task in retried["tasks"]] == [("every", ["t", days])]


def test_inspect_lists_assets_and_an_unknown_partition_runs_nothing(cauce):
    path = cauce.write(SHOP)
    listed = {asset["key"]: asset["upstream"] for asset in cauce.json("inspect", path)["assets"]}
    assert listed == {"raw/orders": [], "count": ["raw/orders"], "daily": ["count"], "every": ["daily"]}
    refused = cauce("run", path, "--select", "*daily", "--partition", "2024-02-01")
    assert refused.returncode == 2
    assert "flow.py:21" in refused.stderr
    assert "from '2024-01-01' to '2024-01-02'" in " ".join(refused.stderr.split())


def test_a_secret_in_a_stored_asset_stays_masked_in_a_later_run(cauce):
    path = cauce.write("""
        import dagster as dg

        class Api(dg.ConfigurableResource):
            token: str

        @dg.asset
        def url(api: Api):
            return f"https://example.org/?t={api.token}"

        @dg.asset
        def shown(url):
            print(url)

        defs = dg.Definitions([url, shown], resources={"api": Api(token=dg.EnvVar("SHOP_TOKEN"))})
    """)
    cauce.run(path, "--select", "url", env={"SHOP_TOKEN": "hunter-two"})
    assert "?t=***" in cauce.run(path, "--select", "shown").output


def test_a_sensor_adds_a_partition_whose_asset_starts_a_dag(server):
    server.write(
        """
        from airflow.sdk import DAG, Asset, task

        with DAG("publish", schedule=[Asset("inbox/parsed")], is_paused_upon_creation=False):
            @task
            def announce(triggering_asset_events):
                return triggering_asset_events[Asset("inbox/parsed")][0].extra

            announce()
        """,
        "publish.py",
    )
    server.start().loaded("publish")
    server.write("""
        import dagster as dg

        files = dg.DynamicPartitionsDefinition(name="files")

        @dg.asset(key_prefix="inbox", partitions_def=files, code_version="3")
        def parsed(context):
            return context.partition_key

        @dg.asset
        def other():
            pass

        job = dg.define_asset_job("parse")

        @dg.sensor(job=job, default_status=dg.DefaultSensorStatus.RUNNING)
        def arrivals():
            request = dg.RunRequest("a", partition_key="a.csv", asset_selection=[parsed.key])
            added = files.build_add_request(["a.csv"])
            return dg.SensorResult([request], dynamic_partitions_requests=[added])
    """)
    (published,) = server.until(lambda: server.runs("publish"))
    assert server.ended(published.info.id).task_values == {"announce": {"partitions": ["a.csv"]}}
    (parse,) = server.runs("parse")
    assert server.ended(parse.info.id).task_values == {"inbox__parsed": "a.csv"}
    events = server.read(runs.events, server.read(runs.find, parse.info.id).serial)
    (report,) = (one.event.report for one in events if one.event.kind is EventKind.MATERIALIZATION)
    assert (report.asset, report.partition, report.code_version) == ("inbox/parsed", "a.csv", "3")


def test_a_partition_is_in_progress_while_a_run_makes_it(cauce):
    path = cauce.write("""
        import dagster as dg

        regions = dg.StaticPartitionsDefinition(["eu", "us", "za"])

        @dg.asset(partitions_def=regions)
        def sales(context):
            keys = regions.get_partition_keys()
            found = context.instance.get_status_by_partition(context.asset_key, keys, regions)
            return [one and one.value for one in found.values()]
    """)
    cauce.run(path, "--partition", "eu")
    assert cauce.run(path, "--partition", "us").task_values == {
        "sales": ["MATERIALIZED", "IN_PROGRESS", None]
    }
