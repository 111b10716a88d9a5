"""Small ops, and short ways to run them.

Except for `test_command.py`, `test_differences.py` and `test_evaluation.py`, the tests in this folder pass
on Dagster 1.13 too: run them there with `pytest --noconftest`.
"""

from dagster import DynamicOut, DynamicOutput, In, Nothing, Out, job, op


@op
def one():
    return 1


@op
def echo(value):
    return value


@op
def add(left, right):
    return left + right


@op
def crash():
    raise ValueError("no rows")


@op(out=Out(is_required=False))
def withhold():
    yield from ()


@op(ins={"after": In(Nothing)})
def follow():
    return "followed"


@op(out=DynamicOut())
def parts():
    for number, key in enumerate("bac"):
        yield DynamicOutput(number, mapping_key=key)


def job_of(body, **options):
    @job(**options)
    def flow():
        body()

    return flow


def run(body, run_config=None, **options):
    return job_of(body, **options).execute_in_process(run_config, raise_on_error=False)


def states(result):
    """How each step ended. One that a failure kept from starting is absent."""
    names = {"STEP_SUCCESS": "success", "STEP_FAILURE": "failed", "STEP_SKIPPED": "skipped"}
    return {e.step_key: names[e.event_type_value] for e in result.all_events if e.event_type_value in names}


def error_of(result, node):
    return result.failure_data_for_node(node).error.cls_name
