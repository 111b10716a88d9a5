"""Callbacks, retries and timeouts."""

from datetime import timedelta
from itertools import pairwise

import pytest
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.sdk import DAG, BaseOperator, task

from cauce.authoring.tasks.loading.compiler import compile_dag
from cauce.engine.retries import retry_delay
from cauce.model.runs import AttemptId
from tests.support.dags import errors, states, values


def noting(calls):
    def callback(kind):
        return lambda context: calls.append(
            (kind, context["ti"].try_number, context["ti"].state, repr(context.get("exception")))
        )

    return {
        f"on_{kind}_callback": callback(kind)
        for kind in ("execute", "success", "failure", "retry", "skipped")
    }


@pytest.mark.parametrize(
    ("raised", "endings"),
    [
        ([None], [("success", "success", "None")]),
        ([AirflowSkipException()], [("skipped", "skipped", "None")]),
        ([AirflowFailException("no")], [("failure", "failed", "AirflowFailException('no')")]),
        ([OSError(), None], [("retry", "up_for_retry", "OSError()"), ("success", "success", "None")]),
        (
            [OSError(), KeyError()],
            [("retry", "up_for_retry", "OSError()"), ("failure", "failed", "KeyError()")],
        ),
    ],
)
def test_each_attempt_calls_back_as_it_starts_and_ends(raised, endings):
    calls = []
    with DAG("calls", default_args={"retries": 1, "retry_delay": 0, **noting(calls)}) as dag:

        @task
        def work(ti):
            if error := raised[ti.try_number - 1]:
                raise error

        work()
    dag.test()
    assert calls[::2] == [("execute", number + 1, "running", "None") for number in range(len(raised))]
    assert calls[1::2] == [(kind, number + 1, *rest) for number, (kind, *rest) in enumerate(endings)]


def test_a_failing_callback_changes_no_state_and_stops_no_other():
    calls = []
    with DAG("calls") as dag:
        task(lambda: 1, task_id="work", on_success_callback=[lambda _: 1 / 0, calls.append])()
    assert values(dag.test()) == {"work": 1}
    assert len(calls) == 1


def test_hooks_surround_execute_and_can_fail_the_task():
    calls = []

    class Work(BaseOperator):
        def execute(self, context):
            calls.append(self.task_id)
            return 5

    with DAG("hooks") as dag:
        Work(
            task_id="work",
            pre_execute=lambda _: calls.append("before"),
            post_execute=lambda _, result: calls.append(result),
        ) >> Work(task_id="stopped", pre_execute=lambda _: 1 / 0)
    assert errors(dag.test()) == {"stopped": "division by zero"}
    assert calls == ["before", "work", 5]


def test_fail_fast_starts_nothing_after_a_failure():
    with DAG("hasty", fail_fast=True) as dag:
        task(lambda: 1 / 0, task_id="broken", priority_weight=9)()
        task(lambda: 1, task_id="first")() >> task(lambda: 1, task_id="second")()
    assert states(dag.test())["second"] != "success"


@pytest.mark.parametrize(
    ("options", "bounds"),
    [
        ({}, [(10, 10), (10, 10), (10, 10)]),
        ({"retry_exponential_backoff": True}, [(10, 20), (20, 40), (40, 80)]),
        ({"retry_exponential_backoff": 3.0}, [(10, 20), (30, 60), (90, 180)]),
        ({"retry_exponential_backoff": True, "max_retry_delay": 25}, [(10, 20), (20, 25), (25, 25)]),
    ],
)
def test_waits_between_attempts(options, bounds):
    with DAG("waits") as dag:
        task(print, task_id="work", retries=3, retry_delay=timedelta(seconds=10), **options)()
    policy = compile_dag(dag).nodes[0].retry
    for tries, (least, most) in enumerate(bounds, 1):
        assert least <= retry_delay(policy, AttemptId("run", "work", -1, tries), tries) <= most


def test_callbacks_backoff_and_timeouts_in_processes(cauce):
    flow = cauce.write("""
        import os, time
        from datetime import timedelta
        from airflow.sdk import DAG, BaseOperator, task

        def note(*words):
            with open("notes", "a") as file:
                print(*words, file=file)

        def failed(context):
            note("failed", context["ti"].task_id, type(context["exception"]).__name__)

        def run_failed(context):
            note("run", context["dag_run"].state, context["reason"], context["ti"].state)

        class Slow(BaseOperator):
            def execute(self, context):
                time.sleep(600)

            def on_kill(self):
                note("killed")

        with DAG("d", default_args={"on_failure_callback": failed}, on_failure_callback=run_failed):
            @task(retries=2, retry_delay=0.1, retry_exponential_backoff=True)
            def flaky(ti):
                with open("starts", "a") as file:
                    print(time.time(), file=file)
                assert ti.try_number == 3

            flaky()
            task(lambda: os._exit(3), task_id="lost")()
            Slow(task_id="slow", execution_timeout=timedelta(seconds=1))
    """)
    run = cauce.run(flow)
    assert run.states == {"flaky": "success", "lost": "failed", "slow": "failed"}
    first, second = (b - a for a, b in pairwise(map(float, (cauce.folder / "starts").read_text().split())))
    assert first >= 0.1
    assert second >= 0.2
    assert sorted((cauce.folder / "notes").read_text().splitlines()) == [
        "failed lost AirflowException",
        "failed slow TimedOut",
        "killed",
        "run failed task_failure failed",
    ]
