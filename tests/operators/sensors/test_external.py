from datetime import UTC, datetime

DATE = datetime(2024, 3, 5, tzinfo=UTC)

UPSTREAM = """
    from airflow.sdk import DAG, TaskGroup, task
    from airflow.exceptions import AirflowSkipException
    from gates import gate

    with DAG("up"):
        with TaskGroup("outer"), TaskGroup("inner", prefix_group_id=False):
            task(lambda n: n, task_id="each").expand(n=[1, 2])
            task(lambda: gate("held"), task_id="held")()
        task(lambda: 1 / 0, task_id="broken")()

        @task
        def idle():
            raise AirflowSkipException
        idle()
"""


def test_an_external_task_sensor_in_each_mode(server, stage):
    server.write(UPSTREAM, "up.py")
    server.write("""
        from datetime import timedelta
        from airflow.sdk import DAG, TaskGroup
        from airflow.sensors.external_task import ExternalTaskSensor

        def sensor(name, **arguments):
            date = {} if "execution_date_fn" in arguments else {"execution_delta": timedelta(days=1)}
            ExternalTaskSensor(task_id=name, **{"external_dag_id": "up"} | date | arguments)

        with DAG("down", default_args={"poke_interval": 0.3}, max_active_tasks=32):
            for name, mode in {"later": {"mode": "reschedule"}, "deferred": {"deferrable": True}}.items():
                with TaskGroup(name, default_args=mode):
                    sensor("group", external_task_group_id="outer")
                    sensor("run", failed_states=["failed"])
            sensor("copies", external_task_ids=["each", "idle"], allowed_states=["success", "skipped"])
            sensor("chosen", external_task_id="each", execution_date_fn=lambda at, ds: [at.subtract(days=1)])
            sensor("skips", external_task_id="idle", skipped_states=["skipped"])
            sensor("soft", external_task_id="broken", failed_states=["failed"], soft_fail=True)
            sensor("other_day", external_task_id="each", execution_delta=timedelta(), timeout=1)
            sensor("no_dag", external_dag_id="nowhere", check_existence=True)
            sensor("no_task", external_task_id="helt", check_existence=True)
    """)
    server.start().loaded("up")
    down = server.trigger("down", logical_date=DATE.replace(day=6))
    server.trigger("up", logical_date=DATE)
    early = {"copies": "success", "chosen": "success", "skips": "skipped", "soft": "skipped"}
    early |= dict.fromkeys(["other_day", "no_dag", "no_task"], "failed")
    server.until(lambda: early.items() <= server.states(down).items())
    assert {state for name, state in server.states(down).items() if "." in name} <= {
        "waiting",
        "queued",
        "running",
    }
    stage.open("held")
    assert server.ended(down).states == early | {
        "later.group": "success",
        "deferred.group": "success",
        "later.run": "failed",
        "deferred.run": "failed",
    }
    assert (
        "has no task 'helt'. Did you mean 'held'?" in next(server.home.glob("logs/*/no_task.*")).read_text()
    )


def test_tasks_that_trigger_in_the_same_microsecond_each_get_a_run(server):
    server.write("""
        from airflow.sdk import DAG, task
        from airflow.operators.trigger_dagrun import TriggerDagRunOperator as Trigger
        from cauce.authoring.tasks import timezone

        moment = timezone.utcnow()
        timezone.utcnow = lambda: moment
        with DAG("child"):
            task(lambda: None, task_id="nothing")()
        with DAG("parent"):
            Trigger.partial(task_id="start", trigger_dag_id="child").expand(conf=[{"n": 1}, {"n": 2}])
    """)
    assert server.ended(server.start().trigger("parent"))["state"] == "success"
    first, second = (record.info for record in server.runs("child"))
    assert first.logical_date == second.logical_date and first.name != second.name


def test_triggering_runs(server, cauce):
    flow = server.write("""
        from airflow.sdk import DAG, task
        from airflow.operators.trigger_dagrun import TriggerDagRunOperator as Trigger

        with DAG("child"):
            task(lambda dag_run: 6 // dag_run.conf["n"], task_id="divide")()

        common = {"trigger_dag_id": "child", "wait_for_completion": True, "poke_interval": 0.1}
        with DAG("parent", default_args=common):
            first = Trigger(task_id="first", trigger_run_id="named", conf={"n": 1}, execution_date="{{ ds }}")
            taken = Trigger(task_id="taken", trigger_run_id="named")
            skips = Trigger(task_id="skips", trigger_run_id="named", skip_when_already_exists=True)
            reset = Trigger(
                task_id="reset", trigger_run_id="named", conf='{"n": 2}', reset_dag_run=True, deferrable=True
            )
            first >> [taken, skips, reset]
            reset >> task(lambda ti: ti.xcom_pull("reset", key="trigger_run_id"), task_id="name")()
            Trigger(task_id="fails", conf={"n": 0}, deferrable=True)
            Trigger(task_id="tolerant", conf={"n": 0}, allowed_states=["failed"], failed_states=[])
            Trigger(task_id="leaves", conf={"n": 0}, wait_for_completion="{{ 1 > 2 }}")
            Trigger(task_id="unknown", trigger_dag_id="chlid")

        with DAG("alone"):
            Trigger(task_id="a", trigger_dag_id="child")
    """)
    assert "Only a server can start a run" in cauce.run(flow, "alone").output
    parent = server.ended(server.start().trigger("parent", logical_date=DATE))
    assert parent.states == (
        dict.fromkeys(["first", "reset", "name", "tolerant", "leaves"], "success")
        | dict.fromkeys(["taken", "fails", "unknown"], "failed")
        | {"skips": "skipped"}
    )
    assert parent.task_values["name"] == "named"
    children = {record.info.name: record.info for record in server.runs("child")}
    assert (len(children), children["named"].logical_date) == (4, DATE)
    assert server.ended(children["named"].id).task_values == {"divide": 3}
