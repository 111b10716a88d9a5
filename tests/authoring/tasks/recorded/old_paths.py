"""A file from the days of Airflow 1.10, which Airflow 2 still runs."""

from datetime import datetime, timedelta

import airflow.utils.dates
from airflow import macros, models
from airflow.contrib.sensors.python_sensor import PythonSensor
from airflow.operators.bash_operator import BashOperator
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.python_operator import BranchPythonOperator, PythonOperator
from airflow.sensors.base_sensor_operator import BaseSensorOperator
from airflow.utils.decorators import apply_defaults
from airflow.utils.helpers import chain
from airflow.utils.trigger_rule import TriggerRule

default_args = {
    "owner": "etl",
    "start_date": datetime(2024, 1, 1),
    "provide_context": True,
    "retry_delay": timedelta(minutes=1),
    "depend_on_past": False,
}
dag = models.DAG("old_paths", default_args=default_args, schedule_interval="0 6 * * *", concurrency=2)


class Ready(BaseSensorOperator):
    @apply_defaults
    def __init__(self, day, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.day = day

    def poke(self, context):
        return context["ds"] == self.day


def push(ds, **kwargs):
    kwargs["task_instance"].xcom_push("day", macros.ds_add(ds, 1), execution_date=None)
    return [
        kwargs["ti"].xcom_pull("start", default="none"),
        kwargs["dag"].schedule_interval,
        airflow.utils.dates.days_ago(0).hour,
    ]


def dates(**kwargs):
    names = "execution_date next_execution_date prev_execution_date"
    names += " next_ds prev_ds_nodash yesterday_ds tomorrow_ds"
    return [str(kwargs[name]) for name in names.split()]


start = DummyOperator(task_id="start", dag=dag)
pusher = PythonOperator(task_id="push", python_callable=push, dag=dag, task_concurrency=1)
branch = BranchPythonOperator(task_id="branch", python_callable=lambda **_: "pull", dag=dag)
pull = BashOperator(task_id="pull", bash_command="echo {{ ti.xcom_pull(key='day') }}", dag=dag)
other = PythonSensor(task_id="other", python_callable=lambda: True, dag=dag)
join = PythonOperator(
    task_id="dates", python_callable=dates, trigger_rule=TriggerRule.NONE_FAILED_OR_SKIPPED, dag=dag
)
pusher.set_upstream(start)
chain(pusher, branch, [pull, other], join)
Ready(task_id="ready", day="2024-03-05", timeout=0, trigger_rule="dummy", dag=dag)
dag.set_dependency("dates", DummyOperator(task_id="end", dag=dag).task_id)
PythonOperator.partial(
    task_id="count", python_callable=lambda expanded_ti_count: expanded_ti_count, dag=dag
).expand(op_args=[[], []])
