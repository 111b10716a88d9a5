import pytest
from dagster import (
    DagsterInvalidDefinitionError,
    DagsterInvalidSubsetError,
    Definitions,
    GraphOut,
    In,
    Nothing,
    Out,
    Output,
    graph,
    job,
    op,
)

from tests.authoring.ops.helpers import add, crash, echo, follow, job_of, one, parts, run, states, withhold


def test_repeated_calls_are_numbered_and_aliases_keep_their_names():
    result = run(lambda: echo(add.alias("twice")(echo(one()), one())))
    assert set(states(result)) == {"one", "one_2", "echo", "twice", "echo_2"}
    assert result.output_for_node("echo_2") == 2


def test_nested_graphs_prefix_their_steps_and_pass_values_in_and_out():
    @graph
    def increment(number):
        return add(number, one())

    @graph(out={"once": GraphOut(), "twice": GraphOut()})
    def both(number):
        first = increment(number)
        return {"twice": increment(first), "once": first}

    def body():
        once, twice = both(one())
        echo([once, twice])

    result = run(body)
    assert {"both.increment.add", "both.increment_2.add", "both.increment_2.one"} < set(states(result))
    assert result.output_for_node("echo") == [2, 3]
    assert result.output_for_node("both", "twice") == 3


def test_a_graph_runs_by_itself_with_its_inputs_given():
    @graph
    def increment(number):
        return add(number, one())

    assert increment.execute_in_process(input_values={"number": 4}).output_value() == 5
    assert increment.to_job().execute_in_process({"inputs": {"number": {"value": 6}}}).output_value() == 7


def test_an_input_that_nothing_feeds_comes_from_config_or_its_default():
    @op
    def window(days: int, names: list[str], step=2):
        return days, names, step

    config = {"ops": {"window": {"inputs": {"days": 7, "names": ["a", {"value": "b"}]}}}}
    assert run(window, config).output_for_node("window") == (7, ["a", "b"], 2)


def test_nothing_inputs_only_set_the_order():
    calls = []

    @op
    def z_create() -> None:
        calls.append("create")

    @op(ins={"start": In(Nothing)})
    def a_fill(rows):
        calls.append(rows)

    assert run(lambda: a_fill(one(), start=[z_create(), z_create()])).success
    assert calls == ["create", "create", 1]


def test_an_output_left_out_skips_its_branch_and_fan_in_takes_the_rest():
    @op(out={"full": Out(is_required=False), "delta": Out(is_required=False)})
    def choose():
        yield Output(5, "delta")

    def body():
        branches = choose()
        full, delta = echo.alias("full")(branches.full), echo.alias("delta")(branches.delta)
        echo.alias("either")([full, delta])
        add(full, delta)
        follow(full)
        echo.alias("neither")([full, withhold()])

    result = run(body)
    assert result.success
    assert result.output_for_node("either") == [5]
    skipped = {step for step, state in states(result).items() if state == "skipped"}
    assert skipped == {"full", "add", "follow", "neither"}


def test_a_failure_stops_only_what_is_downstream():
    result = run(lambda: (echo([one(), crash()]), follow(one.alias("other")())))
    assert not result.success
    assert states(result) == {"one": "success", "crash": "failed", "other": "success", "follow": "success"}


def test_an_op_on_a_branch_not_taken_is_skipped_even_if_another_input_failed():
    result = run(lambda: echo(add(crash(), withhold())))
    assert states(result) == {"crash": "failed", "withhold": "success", "add": "skipped", "echo": "skipped"}


def test_ops_that_are_ready_together_run_by_name():
    assert list(states(run(lambda: (one.alias("z")(), one.alias("a")(), one.alias("m")())))) == list("amz")


def test_a_selection_runs_part_of_a_job():
    flow = job_of(lambda: (echo(echo(one())), crash()))
    assert set(states(flow.execute_in_process(op_selection=["*echo"]))) == {"one", "echo"}
    with pytest.raises(DagsterInvalidSubsetError):
        flow.execute_in_process(op_selection=["ecko"])


def test_definitions_give_their_resources_to_their_jobs():
    @op(required_resource_keys={"site"})
    def where(context):
        return context.resources.site

    @job
    def locate():
        where()

    bound = Definitions(jobs=[locate], resources={"site": "north"}).resolve_job_def("locate")
    assert bound.execute_in_process().output_for_node("where") == "north"


@pytest.mark.parametrize(
    "body",
    [
        lambda: echo(3),
        lambda: echo(one),
        lambda: echo(one(), one()),
        lambda: echo(valeu=one()),
        lambda: echo(parts()),
        lambda: (one.alias("same")(), crash.alias("same")()),
        lambda: one.alias("not a name")(),
    ],
)
def test_wrong_wiring_is_refused_when_the_job_is_defined(body):
    with pytest.raises(DagsterInvalidDefinitionError):
        job_of(body)
