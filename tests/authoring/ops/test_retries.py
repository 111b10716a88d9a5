import pytest
from dagster import Backoff, Failure, Jitter, RetryPolicy, RetryRequested, op

from tests.authoring.ops.helpers import crash, job_of, run, states


def raising(name, error, **options):
    @op(name=name, **options)
    def fail():
        raise error

    return fail


def test_the_ops_own_exception_is_raised_or_else_reported():
    with pytest.raises(ValueError, match="no rows"):
        job_of(crash).execute_in_process()
    error = run(crash).failure_data_for_node("crash").error
    assert (error.cls_name, error.cause.cls_name) == ("DagsterExecutionStepExecutionError", "ValueError")
    assert "no rows" in error.cause.message


def test_a_failure_carries_its_description_and_metadata():
    check = raising("check", Failure("too few rows", metadata={"rows": 2}))
    with pytest.raises(Failure, match="too few rows"):
        job_of(check).execute_in_process()
    data = run(check).failure_data_for_node("check").user_failure_data
    assert (data.description, data.metadata["rows"].value) == ("too few rows", 2)


def test_an_op_is_tried_until_it_succeeds():
    @op(retry_policy=RetryPolicy(5, delay=0.001, backoff=Backoff.EXPONENTIAL, jitter=Jitter.FULL))
    def flaky(context):
        if context.retry_number < 2:
            raise TimeoutError
        return context.retry_number

    result = run(flaky)
    assert result.output_for_node("flaky") == result.retry_attempts_for_node("flaky") == 2


def test_the_nearest_policy_decides_and_some_errors_overrule_it():
    own = {"retry_policy": RetryPolicy(2)}

    @op(**own)
    def mistyped() -> int:
        return "a"

    def body():
        raising("by_job", ValueError())()
        raising("by_op", Failure(), **own)()
        raising("by_call", ValueError(), **own).with_retry_policy(RetryPolicy(3))()
        raising("requested", RetryRequested(max_retries=4), **own)()
        raising("final", Failure(allow_retries=False), **own)()
        mistyped()

    result = run(body, op_retry_policy=RetryPolicy(1))
    assert set(states(result).values()) == {"failed"}
    retries = {step: result.retry_attempts_for_node(step) for step in states(result)}
    assert retries == {"by_job": 1, "by_op": 2, "by_call": 3, "requested": 4, "final": 0, "mistyped": 0}
