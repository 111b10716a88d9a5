import enum
from typing import Literal

import pytest
from dagster import (
    Config,
    DagsterInvalidConfigError,
    Enum,
    EnumValue,
    Field,
    IntSource,
    Noneable,
    Permissive,
    RunConfig,
    Selector,
    config_mapping,
    graph,
    op,
    validate_run_config,
)

from tests.authoring.ops.helpers import job_of, one, run


def showing(schema):
    return op(name="show", config_schema=schema)(lambda context: context.op_config)


def for_show(config):
    return {"ops": {"show": {"config": config}}}


class Grain(enum.Enum):
    DAY = "day"
    WEEK = "week"


class Window(Config):
    days: int = 7


class Rollup(Config):
    table: str
    grain: Grain = Grain.WEEK
    mode: Literal["append", "replace"] = "append"
    windows: list[Window] = []
    note: str | None
    owner: str = None


@op(name="show")
def rollup(config: Rollup):
    return config


@pytest.mark.parametrize(
    ("schema", "given", "received"),
    [
        (str, "a", "a"),
        (None, {"any": [1]}, {"any": [1]}),
        ({"a": Field(int, default_value=1), "b": Field(int, is_required=False)}, {}, {"a": 1}),
        ({"a": Noneable(int), "b": {"c": Field(str, default_value="x")}}, {}, {"a": None, "b": {"c": "x"}}),
        ({"a": [int], "b": {str: bool}}, {"a": [1], "b": {"k": True}}, {"a": [1], "b": {"k": True}}),
        (Permissive({"a": Field(int, default_value=1)}), {"z": 2}, {"a": 1, "z": 2}),
        (Selector({"a": int, "b": {"c": Field(int, default_value=1)}}), {"b": {}}, {"b": {"c": 1}}),
        (Enum("Size", [EnumValue("S", 1), EnumValue("L", 9)]), "L", 9),
        ({"port": IntSource}, {"port": {"env": "SHOP_PORT"}}, {"port": 5432}),
    ],
)
def test_op_config_has_what_was_given_and_the_defaults(monkeypatch, schema, given, received):
    monkeypatch.setenv("SHOP_PORT", "5432")
    assert run(showing(schema), for_show(given)).output_for_node("show") == received


@pytest.mark.parametrize(
    "config",
    [
        {},
        for_show({}),
        for_show({"limit": "3"}),
        for_show({"limit": True}),
        for_show({"limit": None}),
        for_show({"limit": 3, "other": 1}),
        {"ops": {"show": {"limit": 3}}},
        {"ops": {"show": {"config": {"limit": 3}}, "other": {}}},
    ],
)
def test_bad_config_is_refused_before_any_op_runs(config):
    calls = []
    flow = job_of(lambda: (op(name="first")(lambda: calls.append(1))(), showing({"limit": int})()))
    with pytest.raises(DagsterInvalidConfigError):
        flow.execute_in_process(config, raise_on_error=False)
    with pytest.raises(DagsterInvalidConfigError):
        validate_run_config(flow, config)
    assert not calls


def test_validation_returns_the_config_with_its_defaults():
    flow = job_of(showing({"limit": Field(int, default_value=2)}))
    assert validate_run_config(flow)["ops"]["show"]["config"] == {"limit": 2}


def test_a_config_class_is_filled_from_plain_data():
    given = {"table": "orders", "grain": "DAY", "windows": [{}, {"days": 1}]}
    config = run(rollup, for_show(given)).output_for_node("show")
    assert (config.table, config.grain, config.mode) == ("orders", Grain.DAY, "append")
    assert [window.days for window in config.windows] == [7, 1]
    assert config.note is config.owner is None


@pytest.mark.parametrize(
    "wrong", [{"table": 1}, {"grain": "day"}, {"mode": "merge"}, {"windows": [{"day": 1}]}]
)
def test_a_config_class_refuses_what_does_not_fit(wrong):
    with pytest.raises(DagsterInvalidConfigError):
        run(rollup, for_show({"table": "orders"} | wrong))


def test_run_config_takes_config_objects():
    given = RunConfig(ops={"show": Rollup(table="orders", grain=Grain.DAY, windows=[Window(days=2)])})
    config = run(rollup, given).output_for_node("show")
    assert (config.grain, config.windows[0].days) == (Grain.DAY, 2)


def test_a_run_replaces_the_jobs_config_op_by_op():
    show = showing({"a": int, "b": Field(int, default_value=0)})
    own = {"ops": {name: {"config": {"a": 1, "b": 1}} for name in ("show", "show_2")}}
    result = run(lambda: (show(), show(), one()), for_show({"a": 2}), config=own)
    assert result.output_for_node("show") == {"a": 2, "b": 0}
    assert result.output_for_node("show_2") == {"a": 1, "b": 1}


def test_an_op_with_no_schema_still_gets_what_a_run_gives_it():
    show = showing(None)
    result = run(lambda: (show(), show()), for_show(5))
    assert (result.output_for_node("show"), result.output_for_node("show_2")) == (5, None)


def test_config_reaches_ops_through_graphs_mappings_and_configured():
    show = showing(int)

    @graph
    def plain():
        show()

    @config_mapping(config_schema={"weeks": int})
    def in_weeks(given):
        return {"show": {"config": given["weeks"] * 7}}

    @graph(config=in_weeks)
    def mapped():
        show()

    config = {"ops": {"plain": for_show(1), "mapped": {"config": {"weeks": 2}}}}
    result = run(lambda: (plain(), mapped(), show.configured(3, name="fixed")()), config)
    assert [result.output_for_node(node) for node in ("plain.show", "mapped.show", "fixed")] == [1, 14, 3]
