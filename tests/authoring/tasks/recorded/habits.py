"""Less common ways to write a DAG."""

import enum
from datetime import UTC, datetime, timedelta

from airflow import DAG
from airflow.decorators import dag, task, task_group
from airflow.exceptions import AirflowException
from airflow.models import BaseOperator
from airflow.models.baseoperator import chain
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator, get_current_context
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup

USUAL = {"start_date": datetime(2024, 1, 1), "schedule": None}


@task
def same(value=None):
    return value


def give(name, value=None, **options):
    return same.override(task_id=name, **options)(value)


class Stage(TaskGroup):
    def __init__(self, name, **kwargs):
        super().__init__(group_id=name, **kwargs)
        EmptyOperator(task_id="in", task_group=self) >> give("out", name, task_group=self)


class Color(enum.Enum):
    RED = "red"


class Named(BaseOperator):
    template_fields = ["label_text"]

    def __init__(self, table, *args, **kwargs):
        kwargs.setdefault("task_id", f"load_{table}")
        super().__init__(*args, **kwargs)
        self.label_text = table + " {{ ds }}"

    def execute(self, context):
        return self.label_text


@dag(**USUAL)
def called_twice():
    same(1)


called_twice()
named = called_twice()

attached = DAG("attached", **USUAL)


@attached.task
def first():
    return 1


@attached.task(task_id="second", retries=1)
def renamed(number):
    return number + 1


renamed(first())

with DAG("group_shapes", **USUAL):

    @task_group
    def one_result(number):
        give("aside")
        return give("result", number)

    @task_group
    def no_result():
        give("a") >> give("b")

    with TaskGroup("outer") as outer:
        chain(Stage("x"), [Stage("y"), Stage("z")], give("end"))
    give("start") >> Label("into") >> outer >> Label("out of") >> give("finish")
    give("early") >> one_result(1) >> give("late")
    no_result() << give("source")
    [give("p"), give("q")] >> no_result.override(group_id="listed")() >> [give("r"), give("s")]
    with TaskGroup("growing") as growing:
        give("body")
    give("head") >> growing
    with growing:
        give("added_later")
    give("feeds") >> one_result.override(group_id="mapped").expand(number=[1, 2]) >> give("follows")
    give("feeds_all") >> no_result.override(group_id="whole")()

with DAG("values_of_all_kinds", default_args={"retry_delay": timedelta(0)}, **USUAL):

    @task
    def push(ti=None):
        ti.xcom_push("note", "old")
        ti.xcom_push("note", "new")
        ti.xcom_push("return_value", "pushed")

    @task
    def pull(**context):
        ti = context["ti"]
        return [
            ti.xcom_pull(task_ids="push", key="note"),
            ti.xcom_pull(task_ids="push"),
            list(ti.xcom_pull(task_ids=["push"])),
            ti.xcom_pull(task_ids="nobody"),
            ti.xcom_pull(task_ids=["push", "day"], key="note")[0],
        ]

    @task
    def tell(value):
        return repr(value)

    @task(retries=2)
    def gives_up():
        raise AirflowException(get_current_context()["ti"].try_number)

    @task
    def annotated() -> dict:
        return {"a": 1}

    @task
    def bad_keys() -> dict:
        return {1: 2}

    @task
    def keyword_only(*, ds=None, size=2):
        return [ds, size]

    @task
    def day():
        return datetime(2024, 1, 2, tzinfo=UTC).date().isoformat()

    [push(), day()] >> pull()
    tell((1, "{{ ds }}", Color.RED, {"k": ["{{ ds_nodash }}"]}))
    give("part", annotated()["a"])
    bad_keys(), gives_up(), keyword_only(size=3)
    Named(table="orders")
    whole = give("arguments", {"x": 2})
    PythonOperator(task_id="all_kwargs", python_callable=lambda x: x, op_kwargs=whole)
    PythonOperator(task_id="all_args", python_callable=lambda *a: list(a), op_args=give("list", [1, 2]))
    BashOperator(task_id="lines", bash_command='\n  A=1\n  echo "  $A  "\n')

with DAG("native_fields", render_template_as_native_obj=True, params={"row": {"x": 1}}, **USUAL):
    PythonOperator(task_id="whole", python_callable=lambda x: x + 1, op_kwargs="{{ params.row }}")
    give("rows", [{"a": 1}]) >> give("pulled", "{{ ti.xcom_pull(task_ids='rows') }}")
    give("texts", ["007", "1.50", "[1]", "True", "", "{{ ds_nodash }}", "{{ '1' | string }}"])
