"""Assets, checks and jobs in process. These pass on Dagster 1.13 too."""

from types import ModuleType

import dagster as dg
import pytest
from dagster import AssetCheckResult, AssetKey, AssetSpec, MaterializeResult, asset, materialize

from tests.authoring.ops.helpers import add, echo, parts, states


@asset(key_prefix=["raw", "eu-west"])
def orders():
    return [1, 2]


@asset
def total(orders):
    return sum(orders)


@asset(deps=[total], code_version="2")
def report(context: dg.AssetExecutionContext) -> MaterializeResult:
    context.add_output_metadata({"key": context.asset_key.to_user_string()})
    return MaterializeResult(metadata={"rows": 3}, data_version=dg.DataVersion("v1"))


def made(result):
    return sorted(event.asset_key.to_user_string() for event in result.get_asset_materialization_events())


def test_a_parameter_finds_its_asset_by_name_within_the_group():
    result = materialize([orders, total, report])
    assert states(result) == dict.fromkeys(["raw__eu_west__orders", "total", "report"], "success")
    assert result.asset_value("total") == 3
    (told,) = result.asset_materializations_for_node("report")
    assert {name: entry.value for name, entry in told.metadata.items()} == {"rows": 3, "key": "report"}
    assert (told.tags["dagster/data_version"], told.tags["dagster/code_version"]) == ("v1", "2")


def test_an_instance_keeps_values_for_a_later_selection():
    with dg.DagsterInstance.ephemeral() as instance:
        materialize([orders], instance=instance)
        result = materialize([orders, total], selection="total", instance=instance)
    assert (made(result), result.output_for_node("total")) == (["total"], 3)


def test_an_asset_that_withholds_its_output_skips_those_after_it():
    @asset(output_required=False)
    def maybe():
        yield from ()

    @asset(deps=[maybe, orders])
    def after():
        pass

    assert states(materialize([maybe, orders, after]))["after"] == "skipped"


def test_a_multi_asset_names_its_outputs():
    @dg.multi_asset(
        outs={"low": dg.AssetOut(), "high": dg.AssetOut(key="top")},
        internal_asset_deps={"low": {AssetKey("orders")}, "high": {AssetKey("low")}},
    )
    def ends(orders) -> tuple[int, int]:
        return min(orders), max(orders)

    assert ends.asset_deps[AssetKey("top")] == {AssetKey("low")}
    assert materialize([orders, ends]).asset_value("top") == 2
    with pytest.raises(dg.DagsterInvalidDefinitionError):
        materialize([orders, ends], selection="top")


def test_a_subsettable_multi_asset_runs_twice_around_another_asset():
    calls = []

    @dg.multi_asset(specs=[AssetSpec("first"), AssetSpec("last", deps=["middle"])], can_subset=True)
    def models(context):
        calls.extend(key.path[0] for key in context.selected_asset_keys)
        yield from (MaterializeResult(asset_key=key) for key in context.selected_asset_keys)

    @asset(deps=["first"])
    def middle():
        calls.append("middle")

    assert list(states(materialize([models, middle]))) == ["models", "middle", "models_2"]
    assert calls == ["first", "middle", "last"]
    assert made(materialize([models, middle], selection="last")) == ["last"]


def test_a_graph_makes_an_asset_with_a_step_for_each_op():
    @dg.op
    def summed(numbers):
        return sum(numbers)

    @dg.graph_asset(key_prefix="mart")
    def grand(total):
        return add(total, summed(parts().map(echo).collect()))

    @asset
    def shown(grand):
        return str(grand)

    result = materialize([orders, total, grand, shown])
    assert {"mart__grand.echo[b]", "mart__grand.add"} < states(result).keys()
    assert result.asset_value("shown") == "6"


def test_a_subset_of_a_graph_runs_only_the_ops_that_it_needs():
    @dg.graph(out={"same": dg.GraphOut(), "double": dg.GraphOut()})
    def both(total):
        return {"same": echo(total), "double": add(total, total)}

    assets = [orders, total, dg.AssetsDefinition.from_graph(both, can_subset=True)]
    result = materialize(assets, selection="*double")
    assert "both.echo" not in states(result)
    assert result.output_for_node("both.add") == 6


@pytest.mark.parametrize(
    ("blocking", "severity", "blocks"),
    [(True, "ERROR", True), (True, "WARN", False), (False, "ERROR", False)],
)
def test_only_a_blocking_check_that_errs_stops_what_follows(blocking, severity, blocks):
    @dg.asset_check(asset=total, blocking=blocking)
    def large(value):
        return AssetCheckResult(passed=value > 9, severity=dg.AssetCheckSeverity(severity))

    result = materialize([orders, total, report, large], raise_on_error=False)
    (evaluation,) = result.get_asset_check_evaluations()
    assert (evaluation.check_name, evaluation.passed) == ("large", False)
    assert states(result)["total_large"] == ("failed" if blocks else "success")
    assert ("report" in made(result)) is not blocks


def test_an_asset_reports_its_own_checks():
    @asset(check_specs=[dg.AssetCheckSpec(name, asset="rows") for name in ("some", "few")])
    def rows():
        yield dg.Output([1])
        yield AssetCheckResult(check_name="some", passed=True)
        yield AssetCheckResult(check_name="few", passed=False)

    found = {one.check_name: one.passed for one in materialize([rows]).get_asset_check_evaluations()}
    assert found == {"some": True, "few": False}


def test_a_multi_check_runs_the_checks_that_are_selected():
    specs = [dg.AssetCheckSpec("a", asset=orders), dg.AssetCheckSpec("b", asset=total)]

    @dg.multi_asset_check(specs=specs, can_subset=True)
    def checks(context):
        for key in context.selected_asset_check_keys:
            yield AssetCheckResult(asset_key=key.asset_key, check_name=key.name, passed=True)

    result = materialize([orders, total, checks], selection=[orders])
    assert [one.check_name for one in result.get_asset_check_evaluations()] == ["a"]
    unchecked = dg.AssetSelection.all().without_checks()
    assert not materialize([orders, total, checks], selection=unchecked).get_asset_check_evaluations()


def test_a_source_is_observed_only_when_it_is_selected():
    @dg.observable_source_asset
    def feed():
        return dg.DataVersion("7")

    assert "feed" not in states(materialize([feed, orders]))
    (seen,) = materialize([feed], selection=[feed]).asset_observations_for_node("feed")
    assert seen.tags["dagster/data_version"] == "7"


class Source(dg.Config):
    table: str


class Warehouse(dg.ConfigurableResource):
    host: str


@asset(group_name="loads")
def loaded(context, config: Source, warehouse: Warehouse):
    return f"{warehouse.host}/{config.table}/{context.asset_key.path[0]}"


def test_a_job_needs_the_config_of_its_own_assets_only():
    jobs = [
        dg.define_asset_job(
            "loads", dg.AssetSelection.groups("loads"), dg.RunConfig({"loaded": Source(table="t")})
        ),
        dg.define_asset_job("sums", "*total"),
    ]
    defs = dg.Definitions.merge(
        dg.Definitions(assets=[orders, total, loaded], jobs=jobs),
        dg.Definitions(resources={"warehouse": Warehouse(host="db")}),
    )
    dg.Definitions.validate_loadable(defs)
    assert defs.resolve_job_def("loads").execute_in_process().asset_value("loaded") == "db/t/loaded"
    assert made(defs.resolve_job_def("sums").execute_in_process()) == ["raw/eu-west/orders", "total"]


def test_an_asset_and_a_check_are_called_directly():
    @dg.asset_check(asset=total)
    def positive(total):
        return AssetCheckResult(passed=total > 0)

    context = dg.build_asset_context()
    assert loaded(context, Source(table="t"), Warehouse(host="db")) == "db/t/loaded"
    assert report(dg.build_asset_context()).metadata == {"rows": 3}
    assert positive(total([4, 5])).passed


def test_a_repository_binds_resources_with_with_resources():
    @dg.repository
    def repo():
        job = dg.define_asset_job("all", config={"ops": {"loaded": {"config": {"table": "t"}}}})
        return [dg.with_resources([loaded], {"warehouse": Warehouse(host="db")}), job]

    assert repo.get_job("all").execute_in_process().output_for_node("loaded") == "db/t/loaded"


def test_loading_a_module_prefixes_its_assets_and_their_dependencies():
    module = ModuleType("sales")
    vars(module).update(orders=orders, more=[total, report], source=dg.SourceAsset("feed"))
    assets = dg.load_assets_from_modules([module], group_name="sales", key_prefix="shop")
    specs = {one.key.to_user_string(): one for one in dg.Definitions(assets).resolve_all_asset_specs()}
    assert set(specs) == {"shop/raw/eu-west/orders", "shop/total", "shop/report", "feed"}
    assert [dep.asset_key.path for dep in specs["shop/report"].deps] == [["shop", "total"]]
    assert specs["feed"].group_name == "sales"
    assert materialize(assets).output_for_node("total") == 3


def plain(name, *deps, **options):
    return asset(name=name, deps=deps, **options)(lambda: None)


SELECTABLE = [
    dg.SourceAsset("s", group_name="g"),
    plain("a", "s", group_name="g", tags={"tier": "gold"}, kinds={"sql"}),
    plain("b", "a", group_name="g", owners=["team:x"]),
    plain("c", "b"),
    plain("d", "c", key_prefix="p"),
    plain("e"),
]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("*", "a b c e p/d"),
        ("*c", "a b c"),
        ("+b+", "a b c"),
        ("a++", "a b c"),
        ("+key:c", "a b c"),
        ("key:a+1", "a b"),
        ('key:"p/*"', "p/d"),
        ("group:g and not tag:tier=gold", "b"),
        ('kind:sql or owner:"team:x"', "a b"),
        ("sinks(*)", "e p/d"),
        ("roots(key:a or key:c)", "a"),
    ],
)
def test_a_selection_is_read_from_text(text, keys):
    found = dg.AssetSelection.from_string(text).resolve(SELECTABLE) - {AssetKey("s")}
    assert sorted(key.to_user_string() for key in found) == keys.split()


def test_a_plain_value_after_a_result_is_for_the_next_asset():
    @dg.multi_asset(outs={"a": dg.AssetOut(), "b": dg.AssetOut()})
    def both():
        return dg.MaterializeResult(asset_key="a"), 2

    assert dg.materialize([both]).output_for_node("both", "b") == 2
