"""Graphs of assets."""

import json
import sys

import dagster as dg

from tests.authoring.ops.differential.jobs import cheer, double, mourn, parts, total
from tests.authoring.ops.differential.playing import Run, case, note, scratch


@dg.asset
def orders():
    return [3, 4]


@dg.asset
def revenue(orders):
    return sum(orders)


@dg.asset
def report(revenue):
    return f"{revenue} in all"


@case(Run(), Run(select="revenue"), Run(select="*revenue"), Run(select="revenue*"))
def a_later_selection_loads_what_an_earlier_run_stored():
    return dg.Definitions([orders, revenue, report])


@case(Run(select="report"))
def an_upstream_that_was_never_made_fails_its_reader():
    return dg.Definitions([orders, revenue, report])


@case(Run(), Run(select="group:marts"))
def prefixes_name_steps_and_groups_select_them():
    @dg.asset(key_prefix=["raw", "shop"], group_name="sources")
    def items(context):
        return context.asset_key.path

    @dg.asset(key=["mart", "sizes"], ins={"rows": dg.AssetIn(items.key)}, group_name="marts")
    def sizes(rows):
        return len(rows)

    @dg.asset(ins={"items": dg.AssetIn(key_prefix=["raw", "shop"])}, name="first", group_name="marts")
    def head(items):
        return items[0]

    return dg.Definitions([items, sizes, head])


@case()
def deps_give_an_order_and_no_value():
    @dg.asset(deps=["elsewhere"])
    def table() -> None:
        (scratch() / "table").write_text("abc")

    @dg.asset(deps=[table])
    def view() -> dg.MaterializeResult:
        return dg.MaterializeResult(metadata={"size": len((scratch() / "table").read_text())})

    return dg.Definitions([table, view])


@case()
def metadata_comes_from_the_output_and_the_context():
    @dg.asset
    def first():
        return dg.Output(
            1, metadata={"rows": 2, "share": 0.5, "note": dg.MetadataValue.md("*hi*"), "ok": True}
        )

    @dg.asset
    def second(context, first):
        context.add_output_metadata(
            {"shape": {"rows": [1, 2]}, "link": dg.MetadataValue.url("https://a.test")}
        )
        return first + 1

    @dg.asset
    def third(second):
        return dg.MaterializeResult(value=second + 1, metadata={"text": "done"})

    return dg.Definitions([first, second, third])


@case(
    Run(config={"ops": {"price": {"config": {"cents": 5}}}}),
    Run(select="price*", config={"ops": {"price": {"config": {"cents": -1}}}}),
    Run(select="bill"),
)
def a_failure_leaves_the_last_value_and_a_subset_needs_only_its_own_config():
    class Price(dg.Config):
        cents: int

    @dg.asset
    def price(config: Price):
        assert config.cents > 0
        return config.cents

    @dg.asset
    def bill(price):
        return price * 3

    return dg.Definitions([price, bill])


@case()
def a_withheld_asset_skips_those_after_it():
    @dg.asset(output_required=False)
    def orders():
        yield from ()

    @dg.asset(deps=[orders])
    def audit():
        return "ran"

    return dg.Definitions([orders, revenue, report, audit])


@case()
def a_multi_asset_returns_a_tuple():
    @dg.multi_asset(outs={"low": dg.AssetOut(), "high": dg.AssetOut(key_prefix="top")})
    def split(orders):
        return min(orders), max(orders)

    @dg.asset
    def gap(low, high):
        return high - low

    return dg.Definitions([orders, split, gap])


@case(Run(), Run(select="b"))
def a_multi_asset_of_specs_makes_only_what_is_selected():
    @dg.multi_asset(specs=[dg.AssetSpec("a"), dg.AssetSpec("b", deps=["a"])], can_subset=True)
    def both(context):
        for key in sorted(context.selected_asset_keys):
            yield dg.MaterializeResult(asset_key=key, metadata={"with": len(context.selected_asset_keys)})

    return dg.Definitions([both])


@case()
def a_multi_asset_keeps_what_it_made_before_it_failed():
    @dg.multi_asset(outs={"orders": dg.AssetOut(), "refunds": dg.AssetOut()})
    def extract():
        yield dg.Output([1], "orders")
        raise OSError("connection lost")

    return dg.Definitions([extract, revenue])


@case()
def a_graph_asset_fans_out():
    @dg.graph_asset
    def doubled():
        return total(parts().map(double).collect())

    @dg.asset
    def text(doubled):
        return str(doubled)

    return dg.Definitions([doubled, text])


@case()
def a_graph_makes_two_assets():
    @dg.graph_multi_asset(outs={"sum": dg.AssetOut(), "twice": dg.AssetOut()})
    def figures(orders):
        added = total(orders)
        return {"sum": added, "twice": double(added)}

    return dg.Definitions([orders, figures])


def checked(**options):
    severity = options.pop("severity", dg.AssetCheckSeverity.ERROR)

    @dg.asset_check(asset=revenue, **options)
    def large(revenue):
        return dg.AssetCheckResult(passed=revenue > 100, severity=severity)

    return dg.Definitions([orders, revenue, report], asset_checks=[large])


@case()
def a_failed_check_blocks_nothing():
    return checked()


@case()
def a_blocking_check_stops_what_follows():
    return checked(blocking=True)


@case()
def a_blocking_check_that_only_warns_does_not():
    return checked(blocking=True, severity=dg.AssetCheckSeverity.WARN)


@case()
def an_asset_reports_its_own_checks():
    @dg.asset(check_specs=[dg.AssetCheckSpec(name, asset="stock") for name in ("some", "many")])
    def stock():
        yield dg.Output(5)
        yield dg.AssetCheckResult(check_name="some", passed=True)
        yield dg.AssetCheckResult(check_name="many", passed=False)

    return dg.Definitions([stock])


@case(Run(), Run(select="shout"), managed=True)
def a_source_is_loaded_by_its_own_manager():
    class Json(dg.ConfigurableIOManager):
        def handle_output(self, context, obj):
            (scratch() / context.asset_key.path[-1]).write_text(json.dumps(obj))
            context.add_output_metadata({"length": len(obj), "table": context.definition_metadata["table"]})

        def load_input(self, context):
            return json.loads((scratch() / context.asset_key.path[-1]).read_text())

    @dg.io_manager
    def inbox():
        class Inbox(dg.IOManager):
            def handle_output(self, context, obj):
                raise NotImplementedError

            def load_input(self, context):
                return context.upstream_output.definition_metadata["text"]

        return Inbox()

    @dg.asset(io_manager_key="json", metadata={"table": "w"})
    def words(letter):
        return letter.split()

    @dg.asset(io_manager_key="json", metadata={"table": "s"})
    def shout(words):
        note(words)
        return [word.upper() for word in words]

    letter = dg.SourceAsset("letter", io_manager_key="inbox", metadata={"text": "dear all"})
    return dg.Definitions([letter, words, shout], resources={"json": Json(), "inbox": inbox})


@case(Run("upper"), Run("look"))
def jobs_select_assets_and_observe_sources():
    @dg.observable_source_asset
    def feed():
        return dg.DataVersion("v1")

    upper = dg.define_asset_job(
        "upper", dg.AssetSelection.assets(report).upstream() - dg.AssetSelection.assets(report)
    )
    return dg.Definitions([feed, orders, revenue, report], jobs=[upper, dg.define_asset_job("look", [feed])])


@case(Run("all"))
def hooks_follow_assets():
    @dg.asset(hooks={cheer})
    def first():
        return 1

    @dg.asset
    def second(first):
        raise KeyError("id")

    return dg.Definitions([first, second], jobs=[dg.define_asset_job("all", hooks={mourn})])


PROGRAM = """
from dagster_pipes import open_dagster_pipes

with open_dagster_pipes() as pipes:
    pipes.log.info("working")
    told = [pipes.asset_key, pipes.partition_key, pipes.partition_time_window, pipes.get_extra("rows")]
    pipes.report_custom_message(told)
    pipes.report_asset_materialization({"rows": 3, "note": {"raw_value": "*hi*", "type": "md"}}, "v2")
    pipes.report_asset_check("filled", passed=False, severity="WARN")
    assert pipes.partition_key.endswith("1")
"""


@case(Run(partition="2024-01-01"), Run(partition="2024-01-02"))
def another_program_reports_through_pipes():
    days = dg.DailyPartitionsDefinition("2024-01-01")

    @dg.asset(partitions_def=days, check_specs=[dg.AssetCheckSpec("filled", asset="table")])
    def table(context, pipes: dg.PipesSubprocessClient):
        done = pipes.run(command=[sys.executable, "-c", PROGRAM], context=context, extras={"rows": 3})
        note(*done.get_custom_messages())
        return done.get_materialize_result()

    return dg.Definitions([table], resources={"pipes": dg.PipesSubprocessClient()})


@case(Run(), Run())
def an_asset_reads_its_own_last_metadata():
    @dg.asset
    def counter(context):
        last = context.instance.get_latest_materialization_event(context.asset_key)
        return dg.MaterializeResult(
            metadata={"count": last.asset_materialization.metadata["count"].value + 1 if last else 1}
        )

    @dg.asset(deps=[counter])
    def seen(context):
        records = context.instance.fetch_materializations(counter.key, limit=5).records
        runs = context.instance.get_runs()
        return [
            [one.asset_materialization.metadata["count"].value for one in records],
            [run.status.value for run in runs],
            runs[0].run_id == records[0].run_id == context.run.run_id,
        ]

    return dg.Definitions([counter, seen])
