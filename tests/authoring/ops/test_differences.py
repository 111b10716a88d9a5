"""What is Cauce's own: its table of names, and where it departs from Dagster on purpose."""

from importlib import import_module

import dagster
import pytest
from dagster import (
    Config,
    ConfigurableResource,
    DagsterInvalidConfigError,
    DagsterInvalidDefinitionError,
    DagsterResourceFunctionError,
    RetryPolicy,
    graph,
    op,
    resource,
)
from pydantic import Field

import cauce
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.dropin import airflow_names, dagster_names
from tests.authoring.ops.helpers import crash, echo, job_of, one, run


def test_every_name_in_the_table_resolves():
    for module, names in dagster_names.TABLE.items():
        for name in names:
            assert getattr(import_module(module), name) is not None


def test_cauce_offers_the_same_objects():
    for name in dagster_names.NATIVE.keys() - airflow_names.NATIVE.keys():
        assert getattr(cauce, name) is getattr(dagster, name)


def test_a_name_that_is_lacking_gets_a_suggestion():
    with pytest.raises(ImportError, match="Did you mean 'RetryPolicy'"):
        from dagster import RetryPolcy  # noqa: F401


@pytest.mark.parametrize(
    ("define", "named"),
    [
        (lambda: job_of(one, hooks={print}), "hooks"),
        (lambda: job_of(one, logger_defs={"json": print}), "custom loggers"),
        (lambda: op(retry_polcy=RetryPolicy())(lambda: 1), "retry_polcy"),
    ],
)
def test_an_argument_that_cannot_be_honoured_is_refused(define, named):
    with pytest.raises(DagsterInvalidDefinitionError, match=named):
        define()


def test_the_stored_schema_has_no_default_that_holds_a_secret():
    class Api(ConfigurableResource):
        password: str

    @op(config_schema={"phrase": dagster.Field(str, is_secret=True)})
    def call(api: Api):
        pass

    flow = job_of(
        call,
        resource_defs={"api": Api(password="hunter2")},
        config={"ops": {"call": {"config": {"phrase": "open sesame"}}}},
    )
    schema = str(JobWorkflow(flow).compile().config_schema)
    assert "password" in schema and "phrase" in schema
    assert "hunter2" not in schema and "open sesame" not in schema


def test_a_failed_teardown_fails_the_run():
    @resource
    def transaction():
        yield
        raise OSError("the commit was lost")

    write = op(name="write", required_resource_keys={"db"})(lambda: 1)
    with pytest.raises(DagsterResourceFunctionError, match="the commit was lost"):
        job_of(write, resource_defs={"db": transaction}).execute_in_process()


def test_the_limits_of_a_config_field_are_checked_before_the_run():
    class Batch(Config):
        size: int = Field(gt=0)

    @op
    def load(config: Batch):
        pass

    with pytest.raises(DagsterInvalidConfigError, match=r"ops\.load\.config\.size .* greater than 0"):
        run(load, {"ops": {"load": {"config": {"size": 0}}}})


def test_a_retry_policy_on_a_graph_applies_to_its_ops():
    @graph
    def inner():
        crash()

    assert run(inner.with_retry_policy(RetryPolicy(2))).retry_attempts_for_node("inner.crash") == 2


def test_unions_are_checked_and_none_is_passed_on():
    @op
    def either(value: int | str) -> None:
        pass

    assert run(lambda: echo(either(one()))).output_for_node("echo") is None
    with pytest.raises(dagster.DagsterTypeCheckDidNotPass):
        either(1.5)
