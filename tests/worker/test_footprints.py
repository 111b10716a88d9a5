"""What real tasks' processes report of their reads and writes."""

import json
from contextlib import ExitStack

import pytest

from tests.support.command import Cauce
from tests.support.openlineage import Collector, end_of
from tests.support.openlineage_schemas import assert_as_the_client_has_it


class Traced:
    """One `cauce run`, and the events that a collector got from it."""

    def __init__(self, folder, source, **environment):
        cauce = Cauce(folder)
        self.folder = folder.resolve()
        with ExitStack() as stack:
            collector = Collector(stack)
            environment |= {"OPENLINEAGE_URL": collector.url, "CAUCE_HOME": str(folder / "home")}
            self.run = cauce.run(cauce.write(source), env=environment)
        self.events = collector.events
        for event in self.events:
            # The client's older facets name a schema that it no longer has.
            if "#/definitions/" not in json.dumps(event):
                assert_as_the_client_has_it(event)

    def end(self, task):
        return end_of(self.events, f"flow.{task}")

    def datasets(self, task):
        """Its inputs and its outputs, each as `namespace name`, or as a file's path in the folder."""
        return tuple(
            sorted(
                f"{one['namespace']} {one['name']}".removeprefix(f"file {self.folder}/") for one in datasets
            )
            for datasets in map(self.end(task).get, ("inputs", "outputs"))
        )

    def errors(self, task):
        facet = self.end(task)["run"]["facets"].get("extractionError", {"errors": ()})
        return [error["errorMessage"] for error in facet["errors"]]


FILES = """
    import sys
    from pathlib import Path
    from os import replace
    from airflow import DAG
    from airflow.decorators import task

    with DAG("flow"):
        @task
        def first():
            Path("part").write_text(Path("in.txt").read_text())
            replace("part", "out.txt")
            heavy = {"pandas", "fsspec", "openlineage", "sqlglot"}
            return [repr(type(open)), sorted(heavy & sys.modules.keys())]

        first()
"""


@pytest.mark.parametrize("method", ["fork", "reimport", "spawn"])
def test_every_start_method_observes_and_imports_nothing(tmp_path, method):
    (tmp_path / "in.txt").write_text("x")
    traced = Traced(tmp_path, FILES, CAUCE_START_METHOD=method)
    assert traced.datasets("first") == (["in.txt"], ["out.txt"])
    assert traced.run.task_values["first"][1] == []


def test_nothing_is_patched_when_lineage_is_off(tmp_path):
    (tmp_path / "in.txt").write_text("x")
    traced = Traced(tmp_path, FILES, AIRFLOW__OPENLINEAGE__DISABLED="true")
    assert traced.run.task_values["first"][0] == repr(type(open))
    assert traced.events == []


EXTRACTORS = """
from airflow.providers.openlineage.extractors.base import BaseExtractor, OperatorLineage
from openlineage.client.facet import SchemaDatasetFacet, SchemaField, SqlJobFacet
from openlineage.client.run import Dataset

class ForUploads(BaseExtractor):
    @classmethod
    def get_operator_classnames(cls):
        return ["Upload"]

    def _execute_extraction(self):
        return OperatorLineage(inputs=[Dataset("file://", "srv/raw.csv")])

    def extract_on_complete(self, task_instance):
        schema = SchemaDatasetFacet([SchemaField("id", "int")])
        return OperatorLineage(
            outputs=[Dataset("s3://lake", self.operator.key, {"schema": schema})],
            job_facets={"sql": SqlJobFacet("COPY raw")},
        )
"""

DAG = """
    import time
    from datetime import timedelta
    from pathlib import Path
    from airflow import DAG, Dataset
    from airflow.decorators import task
    from airflow.exceptions import AirflowSkipException
    from airflow.lineage.entities import Column, File, Table, Tag, User
    from airflow.models import BaseOperator, Variable
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.providers.common.compat.lineage.entities import File as CompatFile
    from airflow.providers.common.compat.openlineage import facet
    from airflow.providers.openlineage.extractors import OperatorLineage
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import Asset, AssetAlias
    from airflow.utils.log.secrets_masker import mask_secret

    class Speaks(BaseOperator):
        state = "untouched"

        def execute(self, context):
            self.rows = 7
            if self.task_id == "speaks_and_fails":
                raise ValueError("no")
            return self.state

        def get_openlineage_facets_on_start(self):
            from openlineage.client.event_v2 import Dataset

            self.state = "touched"
            Path("in.txt").read_text()
            return OperatorLineage([Dataset("kafka://broker", "clicks")], [Dataset("s3://lake", "planned")])

        def get_openlineage_facets_on_complete(self, ti):
            counted = {"outputStatistics": facet.OutputStatisticsOutputDatasetFacet(rowCount=self.rows)}
            return OperatorLineage(
                outputs=[facet.OutputDataset("s3://lake", ti.task_id, outputFacets=counted)],
                run_facets={"externalQuery": facet.ExternalQueryRunFacet("q1", "warehouse")},
            )

        def get_openlineage_facets_on_failure(self, ti):
            return OperatorLineage(inputs=[facet.Dataset("kafka://broker", "poison")])

    class Broken(EmptyOperator):
        def get_openlineage_facets_on_start(self):
            return "nonsense"

        def get_openlineage_facets_on_complete(self, ti):
            time.sleep(600)

    class Upload(BaseOperator):
        def execute(self, context):
            self.key = "made/at/run"

    class Waits(BaseOperator):
        def execute(self, context):
            Path("before.txt").write_text("x")
            self.defer(trigger=TimeDeltaTrigger(timedelta()), method_name="resume")

        def resume(self, context, event):
            Path("after.txt").write_text("x")

    with DAG("flow", params={"day": "monday"}):
        table = Table(
            cluster="postgres://db", database="shop", name="public.{{ params.day }}", description="Sales",
            columns=[Column(name="id", data_type="int")], tags=[Tag(tag_name="pii")],
            owners=[User(email="sales@example.com")],
        )
        EmptyOperator(
            task_id="entities",
            inlets=[File(url="/srv/{{ params.day }}.csv"), CompatFile("s3://lake/a"), Asset("named"), "auto"],
            outlets=[table, Dataset("postgres://db/shop/public/totals"), Asset("x", "file:///srv/x.csv")],
        )
        Speaks(task_id="speaks"), Speaks(task_id="speaks_and_fails"), Upload(task_id="upload")
        Broken(task_id="broken", execution_timeout=timedelta(seconds=20))
        Waits(task_id="waits", outlets=[File("/srv/waited")])
        BashOperator(task_id="shell", bash_command="echo {{ params.day }} {{ var.value.api_token }}")

        @task(inlets=[File("/srv/read")], outlets=[File("/srv/promised"), Asset("promised")])
        def gives_up(name, error):
            Path(name).write_text("half")
            raise error

        gives_up.override(task_id="fails")("half.txt", ValueError())
        gives_up.override(task_id="skips")("skipped.txt", AirflowSkipException())

        @task(outlets=[AssetAlias("any")])
        def aliased(outlet_events):
            outlet_events[AssetAlias("any")].add(Asset("s3://lake/chosen"))

        @task
        def hides():
            mask_secret("spelt-out")
            Path(f"{Variable.get('api_token')}.txt").write_text("x")

        @task
        def source(name):
            return [Path(name).read_text()]

        @task
        def each(item):
            return item

        @task
        def sink(items, ti):
            Path("sunk.txt").write_text(str([list(items), ti.xcom_pull("pulled")]))

        aliased(), hides()
        end = sink(each.expand(item=source("in.txt")))
        [source.override(task_id=name)(f"{name}.txt") for name in ("pulled", "unused")] >> end
"""


@pytest.fixture(scope="module")
def dag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dag")
    (folder / "my_extractors.py").write_text(EXTRACTORS)
    for name in ("in", "pulled", "unused"):
        (folder / f"{name}.txt").write_text(name)
    traced = Traced(
        folder,
        DAG,
        AIRFLOW__OPENLINEAGE__EXTRACTORS="my_extractors.ForUploads;",
        AIRFLOW_VAR_API_TOKEN="hunter2",
    )
    unwell = {task: state for task, state in traced.run.states.items() if state != "success"}
    assert unwell == {"fails": "failed", "speaks_and_fails": "failed", "skips": "skipped"}, traced.run.output
    return traced


def test_inlets_and_outlets_are_rendered_and_named_like_observed_data(dag):
    assert dag.datasets("entities") == (
        ["asset named", "file /srv/monday.csv", "s3://lake a"],
        ["file /srv/x.csv", "postgres://db:5432 shop.public.monday", "postgres://db:5432 shop.public.totals"],
    )
    table = dag.end("entities")["outputs"][0]
    assert table["outputFacets"]["cauce_origin"]["origins"] == ["declared"]
    assert table["facets"]["schema"]["fields"] == [{"name": "id", "type": "int"}]
    assert table["facets"]["ownership"]["owners"] == [{"name": "user:<sales@example.com>"}]
    assert dag.datasets("aliased") == ([], ["s3://lake chosen"])


def test_only_success_keeps_a_declared_output(dag):
    assert dag.datasets("fails") == (["file /srv/read"], ["half.txt"])
    assert dag.datasets("skips") == (["file /srv/read"], ["skipped.txt"])
    assert dag.datasets("speaks_and_fails") == (["kafka://broker clicks", "kafka://broker poison"], [])
    assert dag.datasets("waits") == ([], ["after.txt", "before.txt", "file /srv/waited"])


def test_an_operators_own_methods(dag):
    assert dag.datasets("speaks") == (["kafka://broker clicks"], ["s3://lake planned", "s3://lake speaks"])
    assert dag.run.task_values["speaks"] == "untouched"
    end = dag.end("speaks")
    assert end["outputs"][1]["outputFacets"]["outputStatistics"]["rowCount"] == 7
    assert end["run"]["facets"]["externalQuery"]["externalQueryId"] == "q1"


def test_a_custom_extractor_with_the_clients_older_classes(dag):
    assert dag.datasets("upload") == (["file /srv/raw.csv"], ["s3://lake made/at/run"])
    end = dag.end("upload")
    assert end["outputs"][0]["facets"]["schema"]["fields"] == [{"name": "id", "type": "int"}]
    assert end["job"]["facets"]["sql"]["query"] == "COPY raw"


def test_extraction_that_fails_or_hangs_is_reported_and_outlived(dag):
    wrong, slow = dag.errors("broken")
    assert "AttributeError" in wrong
    assert "took longer" in slow
    assert "Extracting lineage from Broken failed" in dag.run.output


def test_only_values_that_were_loaded_carry_their_sources(dag):
    assert dag.datasets("sink") == (["in.txt", "pulled.txt"], ["sunk.txt"])


def test_source_code_without_secrets(dag):
    def code(task):
        return dag.end(task)["job"]["facets"]["sourceCode"]["sourceCode"]

    assert code("each") == "@task\ndef each(item):\n    return item\n"
    assert code("shell") == "echo monday ***"
    assert "mask_secret(" in code("hides")
    assert "spelt-out" not in json.dumps(dag.end("hides"))
    assert dag.datasets("hides") == ([], ["***.txt"])
    assert "hunter2" not in json.dumps(dag.events)


def test_ops_pass_sources_and_report_assets(tmp_path):
    (tmp_path / "in.txt").write_text("x")
    source = """
        from pathlib import Path
        from dagster import AssetMaterialization, AssetObservation, DynamicOut, DynamicOutput, job, op

        @op(out=DynamicOut())
        def split():
            yield DynamicOutput(Path("in.txt").read_text(), "only")

        @op
        def each(text):
            return text

        @op
        def load(context, texts):
            context.log_event(AssetObservation(["shop", "orders"]))
            context.log_event(AssetMaterialization(["mart", "totals"], metadata={"dagster/row_count": 3}))

        @job
        def flow():
            load(split().map(each).collect())
    """
    traced = Traced(tmp_path, source)
    assert traced.datasets("load") == (["asset shop/orders", "in.txt"], ["asset mart/totals"])
    end = traced.end("load")
    assert end["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 3
    assert end["job"]["facets"]["sourceCode"]["sourceCode"].startswith("@op\ndef load(")
