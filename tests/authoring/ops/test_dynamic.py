from dagster import DynamicOut, DynamicOutput, Out, Output, RetryPolicy, graph, op

from tests.authoring.ops.helpers import add, echo, one, parts, run, states, withhold


def test_a_step_runs_for_each_part_and_collect_keeps_the_order_of_yielding():
    @op
    def label(context, number):
        return f"{context.get_mapping_key()}{number}"

    result = run(lambda: echo(parts().map(label).collect()))
    assert set(states(result)) == {"parts", "label[a]", "label[b]", "label[c]", "echo"}
    assert result.output_for_node("label") == {"a": "a1", "b": "b0", "c": "c2"}
    assert result.output_for_node("echo") == ["b0", "a1", "c2"]


def test_a_graph_is_mapped_and_shares_its_unmapped_steps():
    @graph
    def increment(number):
        return add(number, one())

    result = run(lambda: echo(parts().map(increment).collect()))
    assert {"increment.one", "increment.add[a]"} < set(states(result))
    assert result.output_for_node("echo") == [1, 2, 3]


def test_a_second_fan_out_starts_from_a_returned_list():
    @op
    def spread(numbers) -> list[DynamicOutput[int]]:
        return [DynamicOutput(number * 10, f"n{number}") for number in numbers]

    result = run(lambda: spread(parts().collect()).map(echo))
    assert result.output_for_node("echo") == {"n0": 0, "n1": 10, "n2": 20}


def test_no_parts_collect_as_an_empty_list_but_a_skipped_source_skips():
    @op(out=DynamicOut())
    def empty(_value):
        yield from ()

    def body():
        echo.alias("of_empty")(empty(one()).map(echo).collect())
        echo.alias("of_skipped")(empty(withhold()).map(echo).collect())

    result = run(body)
    assert result.output_for_node("of_empty") == []
    assert states(result)["of_skipped"] == "skipped"


def test_a_part_that_is_left_out_is_missing_from_the_collection():
    @op(out=Out(is_required=False))
    def even(number):
        if number % 2 == 0:
            yield Output(number)

    result = run(lambda: echo.alias("all")(parts().map(even).map(echo).collect()))
    assert states(result)["echo[a]"] == "skipped"
    assert result.output_for_node("all") == [0, 2]


def test_each_part_fails_and_retries_alone():
    @op(retry_policy=RetryPolicy(max_retries=1))
    def shaky(context, number):
        if context.retry_number < number:
            raise TimeoutError

    assert states(run(lambda: echo(parts().map(shaky).collect()))) == {
        "parts": "success",
        "shaky[b]": "success",
        "shaky[a]": "success",
        "shaky[c]": "failed",
    }


def test_only_the_parts_of_the_last_attempt_are_mapped():
    @op(out=DynamicOut(), retry_policy=RetryPolicy())
    def listing(context):
        yield DynamicOutput(context.retry_number, f"try{context.retry_number}")
        if not context.retry_number:
            raise TimeoutError

    assert run(lambda: listing().map(echo)).output_for_node("echo") == {"try1": 1}


def test_a_key_must_be_a_name_and_be_used_once():
    def yielding(name, *keys):
        @op(name=name, out=DynamicOut())
        def source():
            yield from (DynamicOutput(1, key) for key in keys)

        return source()

    result = run(lambda: (yielding("dashed", "a-b"), yielding("repeated", "a", "a")))
    assert states(result) == {"dashed": "failed", "repeated": "failed"}
