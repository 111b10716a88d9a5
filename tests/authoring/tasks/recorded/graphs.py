"""Ways to write edges, ids and groups."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import setup, task, task_group, teardown
from airflow.models.baseoperator import chain, chain_linear, cross_downstream
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup

USUAL = {"start_date": datetime(2024, 1, 1), "schedule": None}


def empty(names):
    return [EmptyOperator(task_id=name) for name in names]


@task
def step(value=None):
    return value


with DAG("edges", **USUAL):
    a, b, c, d, e, f, g, h, i, j, k, m, n = empty("abcdefghijkmn")
    chain(a, [b, c], [d, e], f)
    chain_linear(f, [g, h], [i, j])
    cross_downstream([i, j], [k, m])
    n << Label("back") << [k, m]
    a >> Label("forth") >> [k, n]
    chain(b, [Label("one"), Label("two")], [g, h])

loose = DAG("joined_by_edges", **USUAL)
EmptyOperator(task_id="inside", dag=loose) >> EmptyOperator(task_id="outside")

with DAG("groups", **USUAL):
    with TaskGroup("outer") as outer:
        a, b = empty("ab")
        with TaskGroup("inner") as inner:
            chain(*empty("cd"))
        a >> inner
    with TaskGroup("bare", prefix_group_id=False) as bare:
        empty("ef")
    first, last = empty(["first", "last"])
    first >> outer >> bare >> last

with DAG("suffixes", **USUAL):

    @task_group
    def pair():
        step() >> step()

    @task_group
    def giving():
        step()
        return step(1)

    step() >> step.override(task_id="step__7")() >> step() >> pair() >> pair()
    step(giving())

with DAG("outputs_in_fields", **USUAL):
    source = PythonOperator(task_id="source", python_callable=lambda: "true")
    PythonOperator(
        task_id="nested", python_callable=lambda x: repr(x), op_kwargs={"x": [{"y": (source.output,)}]}
    )
    later = BashOperator(task_id="assigned_later", bash_command="false")
    later.bash_command = source.output
    source >> BashOperator(task_id="in_text", bash_command=f"echo {source.output}")

with DAG("teardown_blocks", **USUAL):
    up, down = empty(["up", "down"])
    with down.as_teardown(setups=up):
        chain(*empty("ab"))
        empty("c")
        with setup(task(lambda: 1, task_id="up2"))() >> teardown(task(lambda: 2, task_id="down2"))():
            empty("d")

with DAG("teardown_in_group", **USUAL):
    with TaskGroup("g") as group:
        up, work, down = empty(["up", "work", "down"])
        up >> work >> down.as_teardown(setups=up)
    group >> EmptyOperator(task_id="after")
