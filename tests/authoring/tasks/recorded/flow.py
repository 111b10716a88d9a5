"""Branches, short circuits, sensors, setups and retries."""

import sys
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.models import BaseOperator, SkipMixin
from airflow.operators.branch import BaseBranchOperator
from airflow.operators.python import BranchPythonOperator
from airflow.sensors.base import PokeReturnValue
from airflow.utils.task_group import TaskGroup
from airflow.utils.trigger_rule import TriggerRule

USUAL = {"start_date": datetime(2024, 1, 1), "schedule": None}


@task
def act(how="succeed"):
    if how == "fail":
        raise ValueError("as asked")
    if how == "skip":
        raise AirflowSkipException
    if how == "exit":
        sys.exit(0)


def step(name, how="succeed", **options):
    return act.override(task_id=name, **options)(how)


class Second(BaseBranchOperator):
    def choose_branch(self, context):
        return ["group"]


class Skipper(BaseOperator, SkipMixin):
    def execute(self, context):
        self.skip(context["dag_run"], context["logical_date"], [context["dag"].get_task("far")])


with DAG("branches", **USUAL):
    choose = BranchPythonOperator(task_id="choose", python_callable=lambda: "left")
    join = step("join", trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)
    choose >> [step("left"), step("right")] >> join
    choose >> join
    choose >> step("tolerant", trigger_rule="all_done")
    BranchPythonOperator(task_id="neither", python_callable=lambda: None) >> step("unchosen")
    BranchPythonOperator(task_id="wrong", python_callable=lambda: "nowhere") >> step("after_wrong")
    with TaskGroup("group") as group:
        step("one") >> step("two")
    Second(task_id="second") >> [group, step("other")]
    Skipper(task_id="skipper") >> step("near") >> step("far")

with DAG("short_circuit_spares_teardowns", **USUAL):
    up = step("up")
    gate = task.short_circuit(lambda: 0, task_id="gate")()
    up >> gate >> step("work") >> step("down").as_teardown(setups=up)
    task.short_circuit(lambda: [1], task_id="open")() >> step("through")

with DAG("sensors", **USUAL):

    @task.sensor(poke_interval=0.05, timeout=0.2)
    def wait(how):
        if how == "raise":
            raise OSError("down")
        if how == "give up":
            raise AirflowFailException("gone")
        return PokeReturnValue(True, 42) if how == "value" else how == "true"

    wait.override(task_id="value")("value")
    wait.override(task_id="true")("true")
    wait.override(task_id="timeout")("never")
    wait.override(task_id="soft_error", soft_fail=True)("raise")
    wait.override(task_id="soft_give_up", soft_fail=True)("give up")
    wait.override(task_id="silent", silent_fail=True, soft_fail=True)("raise")
    wait.override(task_id="never_fail", never_fail=True)("raise")

with DAG("failed_setup", **USUAL):
    up = step("up", "fail")
    up >> step("near") >> step("far", trigger_rule="all_done") >> step("down").as_teardown(setups=up)

with DAG("failed_teardown", **USUAL):
    up = step("up")
    up >> step("work") >> step("down", "fail").as_teardown(setups=up)

with DAG("failed_teardown_that_counts", **USUAL):
    up = step("up")
    up >> step("work") >> step("down", "fail").as_teardown(setups=up, on_failure_fail_dagrun=True)

with DAG("only_leaves_decide", **USUAL):
    step("broken", "fail") >> step("cleanup", trigger_rule="all_done")
    step("exits_with_zero", "exit")
    task.run_if(lambda context: context["ti"].task_id == "wanted")(act).override(task_id="wanted")()
    task.skip_if(lambda _: True)(task(lambda: 1, task_id="unwanted"))()

with DAG("retries", default_args={"retries": 1, "retry_delay": timedelta(0)}, **USUAL):

    @task
    def forgets(ti=None):
        if ti.try_number == 1:
            ti.xcom_push("note", "first try")
            raise OSError
        return [ti.try_number, ti.max_tries, ti.xcom_pull(task_ids=ti.task_id, key="note")]

    forgets()
