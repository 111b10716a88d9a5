from contextlib import contextmanager

import pytest
from dagster import (
    ConfigurableResource,
    DagsterInvalidConfigError,
    DagsterInvalidDefinitionError,
    DagsterResourceFunctionError,
    EnvVar,
    ResourceParam,
    graph,
    op,
    resource,
)
from pydantic import PrivateAttr

from tests.authoring.ops.helpers import error_of, job_of, run


class Warehouse(ConfigurableResource):
    host: str
    port: int = 5432


@op
def address(warehouse: Warehouse):
    return f"{warehouse.host}:{warehouse.port}"


@op(required_resource_keys={"db"})
def use(context):
    return context.resources.db


def test_one_graph_makes_a_development_and_a_production_job(monkeypatch):
    @graph
    def mart():
        address()

    development = mart.to_job("development", resource_defs={"warehouse": Warehouse(host="localhost")})
    production = mart.to_job("production", resource_defs={"warehouse": Warehouse(host=EnvVar("MART_HOST"))})
    assert development.execute_in_process().output_for_node("address") == "localhost:5432"
    with pytest.raises(DagsterInvalidConfigError, match="MART_HOST"):
        production.execute_in_process()
    monkeypatch.setenv("MART_HOST", "db.example")
    assert production.execute_in_process().output_for_node("address") == "db.example:5432"


def test_a_runs_config_completes_a_partial_resource_and_replaces_a_whole_one():
    config = {"resources": {"warehouse": {"config": {"host": "late"}}}}
    for warehouse, port in (
        (Warehouse.configure_at_launch(port=1), 1),
        (Warehouse(host="early", port=1), 5432),
    ):
        result = run(address, config, resource_defs={"warehouse": warehouse})
        assert result.output_for_node("address") == f"late:{port}"


def test_resources_are_set_up_in_order_and_torn_down_after_a_failure():
    calls = []

    @resource(config_schema={"host": str})
    def tunnel(context):
        calls.append("open tunnel")
        yield context.resource_config["host"]
        calls.append("close tunnel")

    @resource(required_resource_keys={"tunnel"})
    @contextmanager
    def db(context):
        calls.append("open db")
        yield f"db at {context.resources.tunnel}"
        calls.append("close db")

    @resource
    def unused():
        calls.append("unused")

    @op(required_resource_keys={"db"})
    def query(context):
        calls.append(context.resources.db)
        raise ValueError

    given = {"db": db, "tunnel": tunnel.configured({"host": "h"}), "unused": unused}
    assert not run(query, resource_defs=given).success
    assert calls == ["open tunnel", "open db", "db at h", "close db", "close tunnel"]


def test_a_resource_class_has_a_life_cycle_and_may_hold_or_make_another():
    calls = []

    class Client(ConfigurableResource):
        warehouse: Warehouse
        _url: str = PrivateAttr()

        def setup_for_execution(self, context):
            self._url = f"https://{self.warehouse.host}"

        def teardown_after_execution(self, context):
            calls.append("closed")

    class Tables(ConfigurableResource):
        def create_resource(self, context):
            return ["orders"]

    @op
    def call(client: Client, tables: ResourceParam[list]):
        calls.append((client._url, tables))

    run(call, resource_defs={"client": Client(warehouse=Warehouse(host="h")), "tables": Tables()})
    assert calls == [("https://h", ["orders"]), "closed"]


def test_a_live_object_stands_in_for_a_resource():
    fake = object()
    assert job_of(use).execute_in_process(resources={"db": fake}).output_for_node("use") is fake


def test_a_resource_must_be_provided_and_asked_for():
    with pytest.raises(DagsterInvalidDefinitionError, match="db"):
        run(use)
    sneak = op(name="sneak")(lambda context: context.resources.db)
    assert error_of(run(sneak, resource_defs={"db": 1}), "sneak") == "DagsterUnknownResourceError"


def test_a_resource_that_cannot_start_fails_the_run():
    flow = job_of(use, resource_defs={"db": resource(lambda context: {}["host"])})
    with pytest.raises(DagsterResourceFunctionError) as caught:
        flow.execute_in_process()
    assert isinstance(caught.value.__cause__, KeyError)
    assert not flow.execute_in_process(raise_on_error=False).success
