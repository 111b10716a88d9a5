import asyncio

import pytest
from dagster import (
    AssetMaterialization,
    Config,
    ConfigurableResource,
    DagsterInvalidConfigError,
    DagsterInvalidDefinitionError,
    DagsterInvalidInvocationError,
    DagsterType,
    DagsterTypeCheckDidNotPass,
    Field,
    Out,
    Output,
    build_init_resource_context,
    build_op_context,
    op,
    resource,
)

from tests.authoring.ops.helpers import add, crash, follow, parts


@op(config_schema={"times": Field(int, default_value=2)}, required_resource_keys={"rate"})
def scale(context, amount: int = 1) -> int:
    context.log.info("scaling %s", amount)
    return amount * context.op_config["times"] * context.resources.rate


def test_an_op_is_called_like_its_function():
    @op
    async def fetch():
        return 4

    assert add(1, right=2) == 3
    assert follow() == "followed"
    assert [(part.mapping_key, part.value) for part in parts()] == [("b", 0), ("a", 1), ("c", 2)]
    assert asyncio.run(fetch()) == 4
    with pytest.raises(ValueError, match="no rows"):
        crash()


def test_a_built_context_gives_config_and_resources():
    assert scale(build_op_context(resources={"rate": 10})) == 20
    assert scale(build_op_context(resources={"rate": 10}, op_config={"times": 3}), amount=2) == 60


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: scale(), DagsterInvalidInvocationError),
        (lambda: add(1), DagsterInvalidInvocationError),
        (lambda: scale(build_op_context()), DagsterInvalidDefinitionError),
        (lambda: scale(build_op_context({"rate": 1}, {"times": "3"})), DagsterInvalidConfigError),
        (lambda: scale(build_op_context({"rate": 1}), "a"), DagsterTypeCheckDidNotPass),
        (lambda: scale(build_op_context({"rate": 0.5})), DagsterTypeCheckDidNotPass),
        (op(name="a", out=Out(DagsterType(lambda _, n: 1 / n > 0, "T")))(lambda: 0), ZeroDivisionError),
    ],
)
def test_a_direct_call_is_checked_like_a_run(call, error):
    with pytest.raises(error):
        call()


def test_config_and_resource_objects_are_passed_as_arguments():
    class Query(Config):
        table: str

    class Warehouse(ConfigurableResource):
        host: str

    @op
    def read(config: Query, warehouse: Warehouse, limit):
        return warehouse.host, config.table, limit

    assert read(Query(table="orders"), Warehouse(host="h"), limit=1) == ("h", "orders", 1)


def test_the_context_keeps_what_the_op_logged():
    @op
    def load(context) -> Output[int]:
        context.log_event(AssetMaterialization("orders"))
        context.add_output_metadata({"rows": 3})
        return Output(3)

    context = build_op_context()
    assert load(context).value == 3
    assert [event.asset_key.path for event in context.get_events()] == [["orders"]]
    assert context.get_output_metadata("result") == {"rows": 3}


def test_a_context_tears_its_resources_down_on_leaving():
    calls = []

    @resource
    def rate():
        yield 5
        calls.append("closed")

    with build_op_context(resources={"rate": rate}) as context:
        calls.append(scale(context))
    assert calls == [10, "closed"]


def test_a_resource_is_called_with_a_built_context():
    @resource(config_schema={"host": str})
    def url(context):
        return f"https://{context.resource_config['host']}"

    assert url(build_init_resource_context(config={"host": "h"})) == "https://h"
