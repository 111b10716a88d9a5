"""I/O managers. These pass on Dagster 1.13 too."""

import json
import pickle

import dagster as dg
import pytest
from dagster import AssetIn, asset, materialize

from tests.authoring.ops.helpers import echo, job_of, one, parts


class Recording(dg.IOManager):
    def __init__(self):
        self.values, self.seen = {}, []

    def _key(self, context):
        return tuple(
            context.get_asset_identifier() if context.has_asset_key else context.get_identifier()[1:]
        )

    def handle_output(self, context, obj):
        self.values[self._key(context)] = obj
        context.add_output_metadata({"size": 1})

    def load_input(self, context):
        self.seen.append((context.name, dict(context.upstream_output.definition_metadata)))
        return self.values[self._key(context)]


def test_an_input_is_loaded_by_the_manager_that_stored_it():
    @asset(io_manager_key="lake", metadata={"table": "t"})
    def rows():
        return 5

    @asset(ins={"given": AssetIn("rows")})
    def more(given):
        return given + 1

    lake = Recording()
    result = materialize([rows, more], resources={"lake": lake})
    assert (result.output_for_node("more"), lake.values) == (6, {("rows",): 5})
    assert (lake.seen[0][0], lake.seen[0][1]["table"]) == ("given", "t")
    assert result.asset_materializations_for_node("rows")[0].metadata["size"].value == 1


def test_a_source_is_loaded_by_a_configurable_manager(tmp_path):
    class Json(dg.ConfigurableIOManager):
        folder: str

        def handle_output(self, context, obj):
            raise AssertionError

        def load_input(self, context):
            return json.loads((tmp_path / self.folder / context.asset_key.path[-1]).read_text())

    @asset
    def size(feed):
        return len(feed)

    (tmp_path / "feed").write_text("[1, 2, 3]")
    assets = [dg.SourceAsset("feed", io_manager_key="json"), size]
    assert materialize(assets, resources={"json": Json(folder=".")}).output_for_node("size") == 3


def test_ops_pass_mapped_values_through_the_jobs_manager():
    store = Recording()
    job = job_of(lambda: echo.alias("all")(parts().map(echo).collect()), resource_defs={"io_manager": store})
    assert sorted(job.execute_in_process().output_for_node("all")) == [0, 1, 2]
    assert {("parts", "result", "b"), ("echo[b]", "result")} < store.values.keys()


def test_managers_take_config_for_each_input_and_output():
    written = []

    @dg.io_manager(config_schema={"db": str}, output_config_schema={"table": str})
    def tables():
        class Tables(Recording):
            def handle_output(self, context, obj):
                written.append((context.resource_config["db"], context.config["table"], obj))

        return Tables()

    @dg.input_manager(input_config_schema={"n": int})
    def numbers(context):
        return context.config["n"]

    @dg.op(ins={"n": dg.In(input_manager_key="numbers")}, out=dg.Out(io_manager_key="tables"))
    def save(n):
        return n

    job = job_of(save, resource_defs={"tables": tables.configured({"db": "d"}), "numbers": numbers})
    job.execute_in_process(
        {"ops": {"save": {"inputs": {"n": {"n": 4}}, "outputs": {"result": {"table": "t"}}}}}
    )
    assert written == [("d", "t", 4)]


def test_the_filesystem_manager_keeps_a_file_for_each_partition(tmp_path):
    @asset(key_prefix="raw", partitions_def=dg.StaticPartitionsDefinition(["eu", "us"]))
    def sales(context):
        return context.partition_key.upper()

    @asset
    def every(sales):
        return sales

    resources = {"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path))}
    for key in ("eu", "us"):
        materialize([sales], partition_key=key, resources=resources)
    assert pickle.loads((tmp_path / "raw" / "sales" / "eu").read_bytes()) == "EU"
    result = materialize([sales, every], selection=[every], resources=resources)
    assert result.output_for_node("every") == {"eu": "EU", "us": "US"}


def test_materialize_to_memory_replaces_every_manager():
    @asset(io_manager_key="lake")
    def handle():
        return lambda: 1

    @asset
    def called(handle):
        return handle()

    assert dg.materialize_to_memory([handle, called]).output_for_node("called") == 1


def test_a_manager_is_tested_with_built_contexts():
    store = Recording()
    written = dg.build_output_context(asset_key=dg.AssetKey(["a", "b"]), partition_key="eu")
    store.handle_output(written, 1)
    read = dg.build_input_context(
        "x", upstream_output=written, asset_key=dg.AssetKey(["a", "b"]), partition_key="eu"
    )
    assert (store.load_input(read), list(store.values)) == (1, [("a", "b", "eu")])


def test_a_missing_manager_is_refused():
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="lake"):
        job_of(
            lambda: dg.op(name="save", out=dg.Out(io_manager_key="lake"))(lambda n: n)(one())
        ).execute_in_process()


def test_the_filesystem_manager_makes_way_when_an_asset_gets_partitions(tmp_path):
    resources = {"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path))}
    materialize([asset(name="rows")(lambda: 1)], resources=resources)
    divided = asset(name="rows", partitions_def=dg.StaticPartitionsDefinition(["/in/a.csv"]))(lambda: 2)
    materialize([divided], partition_key="/in/a.csv", resources=resources)
    assert pickle.loads((tmp_path / "rows" / "%2Fin" / "a.csv").read_bytes()) == 2
