"""A small DAG that is switched on and not due. Each copy takes its id from its file's name."""

from pathlib import Path

import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

with DAG(
    Path(__file__).stem,
    schedule="@daily",
    start_date=pendulum.datetime(2100, 1, 1),
    is_paused_upon_creation=False,
):

    @task
    def extract():
        return 1

    extract() >> BashOperator(task_id="load", bash_command="echo {{ ds }}")
