from airflow.sdk import DAG, PokeReturnValue, task

from tests.support.dags import errors, states, values


def test_a_sensor_pokes_until_it_is_done():
    answers = [False, PokeReturnValue(False, "early"), PokeReturnValue(True, "found")]
    with DAG("pokes") as dag:
        task.sensor(lambda: answers.pop(0), task_id="wait", poke_interval=0.01, exponential_backoff=True)()
    assert values(dag.test()) == {"wait": "found"}


def test_a_timeout_is_final_but_an_error_is_retried():
    with DAG("limits", default_args={"retries": 2, "retry_delay": 0, "timeout": 0}) as dag:
        task.sensor(lambda: False, task_id="late")()
        task.sensor(lambda ti: 1 / (ti.try_number - 1), task_id="flaky")()
    run = dag.test()
    assert states(run) == {"late": "failed", "flaky": "success"}
    assert {ti.task_id: ti.try_number for ti in run.get_task_instances()} == {"late": 1, "flaky": 2}
    assert "timeout" in errors(run)["late"]


def test_a_rescheduled_sensor_frees_its_slot_and_keeps_its_attempt(cauce):
    flow = cauce.write("""
        from pathlib import Path
        from airflow.sdk import DAG, PokeReturnValue, task

        with DAG("d", default_args={"mode": "reschedule", "poke_interval": 0.05}):
            @task.sensor(priority_weight=9)
            def wait(task_reschedule_count):
                return PokeReturnValue(Path("flag").exists(), task_reschedule_count)

            wait()
            task(lambda: Path("flag").touch(), task_id="write")()
            task.sensor(lambda: False, task_id="never", timeout=0.2, soft_fail=True)()
    """)
    run = cauce.run(flow, "--slots", 1)
    assert run.states == {"wait": "success", "write": "success", "never": "skipped"}
    assert run.task_values["wait"] >= 1
    assert set(run.attempts.values()) == {1}
