"""Where Airflow 3 has ways of its own."""

from datetime import datetime, timedelta

from airflow.sdk import DAG, task, task_group


@task
def same(value=None):
    return value


@task
def width(data_interval_start=None, data_interval_end=None):
    return (data_interval_end - data_interval_start).total_seconds()


with DAG("gaps"):

    @task
    def pull(ti=None):
        return [
            list(ti.xcom_pull(task_ids=["b", "silent"])),
            list(ti.xcom_pull(task_ids="copies", map_indexes=[1, 5], default="none")),
        ]

    @task(trigger_rule="all_done")
    def listed(values):
        return None if values is None else list(values)

    copies = same.override(task_id="copies").expand(value=[10, 11])
    [same.override(task_id="b")(2), same.override(task_id="silent")(), copies] >> pull()
    listed(same.override(task_id="none").expand(value=[]))

with DAG("delta", start_date=datetime(2024, 1, 1), schedule=timedelta(hours=2)):
    width()

with DAG("nested_suffixes"):

    @task
    async def later():
        return 1

    @task_group
    def inner():
        same()

    @task_group
    def outer():
        inner() >> later()

    outer() >> outer()
