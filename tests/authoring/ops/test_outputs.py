from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pytest
from dagster import DagsterType, DagsterTypeCheckDidNotPass, In, Out, Output, TypeCheck, op

from tests.authoring.ops.helpers import echo, error_of, job_of, one, run, states


@dataclass
class Row:
    id: int


def returning(annotation, value, name="source"):
    def source() -> annotation:
        return value

    return op(name=name)(source)


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (int, 1, 1.0),
        (float, 1.0, 1),
        (str, "a", None),
        (None, None, 1),
        (Row, Row(1), {"id": 1}),
        (int | None, None, "a"),
        (list[int], [1], [1, "a"]),
        (list[int], [], (1,)),
        (dict[str, list[int]], {"a": [1]}, {"a": ["b"]}),
        (tuple[int, str], (1, "a"), (1, 2)),
        (Output[int], Output(1), Output("a")),
    ],
)
def test_a_return_annotation_is_checked_on_the_value(annotation, good, bad):
    result = run(lambda: (returning(annotation, good, "good")(), returning(annotation, bad, "bad")()))
    assert states(result) == {"good": "success", "bad": "failed"}
    assert error_of(result, "bad") == "DagsterTypeCheckDidNotPass"


def test_an_output_object_and_its_annotation_go_together():
    result = run(lambda: (returning(Output[int], 1, "bare")(), returning(Any, Output(1), "wrapped")()))
    assert error_of(result, "bare") == error_of(result, "wrapped") == "DagsterInvariantViolationError"


def test_an_input_is_checked_before_the_op_runs():
    calls = []

    @op
    def shout(text: str):
        calls.append(text)

    with pytest.raises(DagsterTypeCheckDidNotPass):
        job_of(lambda: shout(one())).execute_in_process()
    assert not calls


def test_a_dagster_type_wins_over_the_annotation_and_gives_its_reason():
    Even = DagsterType(name="Even", type_check_fn=lambda _, n: TypeCheck(n % 2 == 0, "odd", {"n": n}))

    @op(ins={"number": In(Even)})
    def halve(number: int):
        return number // 2

    @op(out=Out(Even))
    def two():
        return 2

    assert run(lambda: halve(two())).output_for_node("halve") == 1
    with pytest.raises(DagsterTypeCheckDidNotPass, match="odd") as caught:
        job_of(lambda: halve(one())).execute_in_process()
    assert caught.value.metadata["n"].value == 1


def test_outputs_are_returned_as_a_tuple_or_yielded_in_any_order():
    out = {"low": Out(), "high": Out()}

    @op(out=out)
    def returned() -> tuple[int, int]:
        return 1, 2

    @op(out=out)
    def yielded() -> Iterator[Output]:
        yield Output(4, "high")
        yield Output(3, "low")

    assert run(lambda: echo([*returned(), *yielded()])).output_for_node("echo") == [1, 2, 3, 4]


def test_the_annotation_of_a_generator_is_not_the_type_of_its_output():
    @op
    def count() -> Output[str]:
        yield Output(1)

    assert run(count).output_for_node("count") == 1


def test_async_ops():
    @op
    async def fetch():
        return 1

    @op
    async def stream(number):
        yield Output(number + 1)

    assert run(lambda: stream(fetch())).output_for_node("stream") == 2


def test_an_op_is_held_to_its_declared_outputs():
    def yielding(name, *events):
        @op(name=name)
        def source():
            yield from events

        return source()

    def body():
        yielding("absent")
        yielding("bare", 1)
        yielding("twice", Output(1), Output(2))
        yielding("unknown", Output(1, "other"))
        op(name="short", out={"a": Out(), "b": Out()})(lambda: (1,))()

    result = run(body)
    assert error_of(result, "absent") == "DagsterStepOutputNotFoundError"
    for name in ("bare", "twice", "unknown", "short"):
        assert error_of(result, name) == "DagsterInvariantViolationError"
