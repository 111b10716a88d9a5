"""What one try of a task leaves for the next."""

from datetime import timedelta

from airflow.sdk import DAG, ExceptionRetryPolicy, RetryAction, RetryRule, task

from tests.support.dags import errors, values


def test_each_copy_keeps_its_own_state():
    with DAG("state") as dag:

        @task(retries=1, retry_delay=0)
        def resume(name, task_state_store):
            if job := task_state_store.get("job"):
                return job, task_state_store.get("brief", "gone"), task_state_store.get("deleted")
            task_state_store.set("job", name)
            task_state_store.set("brief", 1, retention=timedelta())
            task_state_store.set("deleted", 1)
            task_state_store.delete("deleted")
            raise ConnectionError

        resume.expand(name=["a", "b"])
    assert values(dag.test()) == {"resume[0]": ("a", "gone", None), "resume[1]": ("b", "gone", None)}


def test_a_retry_policy_chooses_by_the_exception():
    rules = [
        RetryRule("not_installed.Error", RetryAction.FAIL),
        RetryRule("builtins.OSError", retry_delay=timedelta()),
        RetryRule(KeyError, RetryAction.FAIL),
    ]
    with DAG("policy") as dag:

        @task(retries=5, retry_delay=timedelta(days=1), retry_policy=ExceptionRetryPolicy(rules))
        def call(ti):
            raise (ConnectionError if ti.try_number < 3 else KeyError)(ti.try_number)

        call()
    assert errors(dag.test()) == {"call": "3"}


def test_a_rescheduled_sensors_timeout_goes_on_across_retries():
    pokes = []
    with DAG("sensor") as dag:

        @task.sensor(mode="reschedule", timeout=0.2, poke_interval=0.01, retries=1, retry_delay=0.3)
        def wait(ti):
            pokes.append(ti.try_number)
            assert ti.try_number == 2

        wait()
    assert "timeout" in errors(dag.test())["wait"]
    assert pokes == [1, 2]
