"""What the scheduler gets of a file's assets, and what is refused before anything runs."""

from datetime import timedelta

import dagster as dg
import pytest
from dagster import AssetSpec, AutomationCondition, Definitions, asset
from msgspec import msgpack

from cauce.authoring.ops.finder import JobFinder
from cauce.engine.graph import Graph
from cauce.engine.narrowing import narrowed
from cauce.model import assets as plain
from cauce.model.partitions import KeyRange, Overlap
from cauce.model.problems import Refusal
from cauce.model.runtime import Standalone, using
from cauce.model.targets import CheckKey, Target

DAYS = dg.DailyPartitionsDefinition("2024-01-01")


def make(name, *deps, **options):
    return asset(name=name, deps=deps, **options)(lambda: None)


def implicit(**namespace):
    workflows = JobFinder().find({"__file__": "/project/shop.py"} | namespace)
    (workflow,) = (one for one in workflows if one.compile().implicit)
    workflow.assets()
    return workflow


def test_an_asset_is_described_as_data_that_survives_the_store():
    sales = make(
        "sales",
        dg.AssetDep("orders", partition_mapping=dg.TimeWindowPartitionMapping(-1)),
        "rates",
        partitions_def=DAYS,
        kinds={"sql"},
        metadata={"rows": 3, "client": object()},
        backfill_policy=dg.BackfillPolicy.multi_run(30),
        freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=2), timedelta(hours=1)),
        automation_condition=AutomationCondition.any_deps_updated().ignore(dg.AssetSelection.assets("rates")),
    )
    orders = make("orders", partitions_def=DAYS, auto_materialize_policy=dg.AutoMaterializePolicy.eager())
    sent = implicit(defs=Definitions([sales, orders])).assets()
    assert msgpack.decode(msgpack.encode(sent), type=list[plain.AssetSpec]) == sent
    sales, orders, rates = sent
    assert sales.upstream == (plain.Dependency("orders", Overlap(-1)), plain.Dependency("rates"))
    assert (sales.workflow, sales.node, sales.kinds, sales.partitions_per_run) == (
        "__assets_shop",
        "sales",
        ("sql",),
        30,
    )
    assert {name: entry.value for name, entry in sales.metadata.items()} == {"rows": 3, "client": "(object)"}
    assert sales.freshness == plain.Freshness(7200, 3600)
    assert (sales.automation.kind, sales.automation.assets) == ("any_deps", ("orders",))
    assert orders.automation.label == "auto_materialize"
    assert (rates.role, rates.declared) == ("external", False)


def test_a_condition_loses_one_of_its_parts():
    eager, latest = AutomationCondition.eager(), AutomationCondition.in_latest_time_window()
    (sent,) = implicit(a=make("a", automation_condition=eager.without(latest))).assets()
    assert [part.kind for part in sent.automation.parts] == ["since", "not", "not", "not"]


def test_a_run_has_only_the_nodes_of_its_target():
    @dg.asset_check(asset="b", blocking=True)
    def sound():
        pass

    graph = Graph(implicit(some=[make("a"), make("b", "a"), make("c", "b"), sound]).compile())

    def nodes(*selection):
        return {node.id: node.upstream for node in narrowed(graph, Target(*selection)).spec.nodes}

    assert nodes(("b", "c")) == {"b": (), "b_sound": ("b",), "c": ("b", "b_sound")}
    assert nodes(("a", "c"), ()) == {"a": (), "c": ()}
    assert nodes((), (CheckKey("b", "sound"),)) == {"b_sound": ()}


@asset
def total(ordres):
    pass


@asset
def loaded(warehouse: dg.ResourceParam[str]):
    pass


@dg.multi_asset(specs=[AssetSpec("x"), AssetSpec("z", deps=["y"])])
def around():
    pass


@pytest.mark.parametrize(
    ("definitions", "words"),
    [
        (Definitions([make("a"), make("a")]), "'a' is already used at .*test_loading.py"),
        (Definitions([make("orders"), total]), "takes 'ordres'.*Did you mean 'orders'"),
        (Definitions([loaded]), "needs the resource 'warehouse'"),
        (Definitions([make("a", io_manager_key="lake")]), "needs the resource 'lake'"),
        (Definitions([make("a", "b"), make("b", "a")]), "depend on each other: [ab] -> [ab] -> "),
        (Definitions([make("a", "a")]), "depends on itself"),
        (Definitions([around, make("y", "x")]), "can_subset=True"),
        (Definitions([make("a")], jobs=[dg.define_asset_job("j", "aa")]), "Job 'j': There is no asset 'aa'"),
        (Definitions([[make("a")]]), "Unpack it"),
    ],
)
def test_faulty_definitions_are_refused_with_their_place(definitions, words):
    with pytest.raises(Refusal, match=words) as refused:
        implicit(defs=definitions)
    assert refused.value.problems[0].place.file == __file__


def test_loose_assets_load_without_their_upstream_but_do_not_run():
    with pytest.warns(UserWarning, match="takes 'ordres'"):
        workflow = implicit(total=total, a=make("a"))
    workflow.check_target(Target(("a",)), {})
    with pytest.raises(Refusal, match="takes 'ordres'"):
        workflow.check_config({})


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (Target(("day",)), "is partitioned, and the run has no partition"),
        (Target(("day",), partition="2023-12-31"), "The keys go from '2024-01-01'"),
        (Target(("day",), partition="2024-1-5"), "not a partition of 'day'"),
        (Target(("day",), partition=KeyRange("2024-01-03", "2024-01-02")), "Swap them"),
        (Target(("day", "file"), partition="2024-01-02"), "different partitions"),
        (Target(("file",), partition="a.csv"), "No key has been added to 'files'"),
        (Target(("y",), partition="x"), "none of its assets is partitioned"),
        (Target(("x",)), "made together with 'z'"),
        (Target(("feed",)), "external"),
        (Target((), (CheckKey("y", "sound"),)), "has no check 'sound'"),
    ],
)
def test_a_target_that_cannot_be_run_is_refused(target, words):
    files = dg.DynamicPartitionsDefinition(name="files")
    assets = [make("day", "feed", partitions_def=DAYS), make("file", partitions_def=files), around, make("y")]
    with using(Standalone()), pytest.raises(Refusal, match=words):
        implicit(defs=Definitions(assets)).check_target(target, {})


def test_a_partitions_key_cannot_lead_out_of_the_managers_folder(tmp_path):
    leaving = make("a", partitions_def=dg.StaticPartitionsDefinition(["../../out"]))
    resources = {"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path / "in"))}
    dg.materialize([leaving], partition_key="../../out", resources=resources)
    (written,) = (path for path in tmp_path.rglob("out"))
    assert written.is_relative_to(tmp_path / "in" / "a")


def test_a_key_written_with_slashes_keeps_its_mapping():
    earlier = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
    prices = AssetSpec(["raw", "prices"], partitions_def=DAYS)
    change = make("change", dg.AssetDep("raw/prices", partition_mapping=earlier), partitions_def=DAYS)
    (found,) = (one for one in implicit(defs=Definitions([prices, change])).assets() if one.upstream)
    assert found.upstream == (plain.Dependency("raw/prices", Overlap(-1, -1)),)


def test_one_asset_cannot_be_taken_through_two_mappings():
    earlier = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
    ins = {"today": dg.AssetIn("prices"), "before": dg.AssetIn("prices", partition_mapping=earlier)}
    with pytest.raises(Refusal, match="takes 'prices' as both 'today' and 'before'"):
        asset(name="change", partitions_def=DAYS, ins=ins)(lambda today, before: today - before)


def test_assets_far_down_a_long_file_have_their_lines():
    source, specs = "specs.append(AssetSpec(\n'a'))\n" * 1000, []
    exec(compile(source, "/project/long.py", "exec"), {"specs": specs, "AssetSpec": AssetSpec})
    assert [one.place.line for one in specs] == list(range(1, 2000, 2))
