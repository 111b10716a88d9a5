"""What tutorials and production files commonly do."""

import functools
import json
from datetime import datetime, timedelta

import pendulum
from airflow import DAG
from airflow.decorators import dag, setup, task, task_group, teardown
from airflow.exceptions import AirflowSkipException
from airflow.models import BaseOperator, Param
from airflow.models.xcom_arg import XComArg
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
from airflow.sensors.base import BaseSensorOperator
from airflow.sensors.python import PythonSensor
from airflow.utils.task_group import TaskGroup

USUAL = {"start_date": datetime(2024, 1, 1), "schedule": None}


@task
def same(value=None):
    return value


@task
def listed(values):
    return None if values is None else list(values)


@task
def act(how):
    if how == "fail":
        raise ValueError("as asked")
    if how == "skip":
        raise AirflowSkipException
    return how


def give(name, value=None, **options):
    return same.override(task_id=name, **options)(value)


def step(name, how="succeed", **options):
    return act.override(task_id=name, **options)(how)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return ["logged", function(*args, **kwargs)]

    return wrapper


class Query:
    template_fields = ("text",)

    def __init__(self, text):
        self.text = text


class Report(BaseOperator):
    template_fields = ("query", "path")
    template_ext = (".sql",)

    def __init__(self, *, query, path="-", **kwargs):
        super().__init__(**kwargs)
        self.query, self.path = query, path

    def pre_execute(self, context):
        self.path += "!"

    def execute(self, context):
        context["ti"].xcom_push(key="path", value=self.path)
        return [getattr(self.query, "text", self.query), self.path]


class Loud(BashOperator):
    def __init__(self, word, **kwargs):
        super().__init__(bash_command=f"echo {word} {{{{ ds }}}}", **kwargs)

    def execute(self, context):
        return super().execute(context).upper()


class ThirdPoke(BaseSensorOperator):
    pokes = 0

    def poke(self, context):
        self.pokes += 1
        return self.pokes == 3


with DAG("callables", **USUAL):

    def by_hand(**context):
        return PythonOperator(task_id="inner", python_callable=lambda ds: ds).execute(context)

    class Scale:
        def __call__(self, number):
            return number * 2

        def method(self, ds):
            return ds

    @task
    @logged
    def wrapped(number, ds=None):
        return [number, ds]

    @task
    def spread(*values, **context):
        return [list(values), context["extra"], context["ds"]]

    @task
    def shadowed(ds):
        return ds

    @task(multiple_outputs=True)
    def parts():
        return {"a": 1, "b": None}

    PythonOperator(task_id="by_hand", python_callable=by_hand)
    PythonOperator(task_id="partial", python_callable=functools.partial(pow, 2), op_args=[5])
    PythonOperator(task_id="object", python_callable=Scale(), op_args=(4,))
    PythonOperator(task_id="method", python_callable=Scale().method)
    PythonOperator(task_id="missing_argument", python_callable=lambda absent: absent)
    PythonOperator(task_id="multiple", python_callable=lambda: {"k": 3}, multiple_outputs=True)
    wrapped(1)
    spread(1, 2, extra=3)
    shadowed(ds="mine")
    both = parts()
    give("of_parts", [both["a"], both["b"], both])
    give("falsy", [give("zero", 0), give("empty", ""), give("no", False), give("nothing")])

with DAG("subclasses", params={"table": "orders"}, **USUAL):
    nested = Report(task_id="nested", query=Query("day {{ ds }}"), path="/{{ ds_nodash }}")
    give("by_key", XComArg(nested, key="path"))
    give("by_index", nested.output["path"])
    Report(task_id="file", query="sql/count.sql")
    Report(task_id="files", query=["sql/count.sql", "sql/plain.sql"], params={"table": "items"})
    Report.partial(task_id="mapped_files").expand(query=["sql/count.sql", "sql/plain.sql"])
    Loud(task_id="loud", word="hey")
    ThirdPoke(task_id="third_poke", poke_interval=0.01)
    PythonSensor(
        task_id="sensor", python_callable=lambda d: d == "2024-03-05", op_args=["{{ ds }}"], timeout=0
    )
    BashOperator(task_id="script", bash_command="sql/greet.sh", params={"who": "you"})
    BashOperator(task_id="silent", bash_command="true")
    BashOperator(task_id="unpushed", bash_command="echo hi", do_xcom_push=False)
    BashOperator(task_id="added_env", bash_command='echo "$A ${PATH:+set}"', env={"A": "1"}, append_env=True)
    BashOperator.partial(task_id="commands").expand(bash_command=["echo {{ ds }}", "exit 99"])
    BashOperator(task_id="output_in_env", bash_command="echo $A", env={"A": give("word", "{{ '{{ ds }}' }}")})

with DAG("inside_mapped_groups", **USUAL):

    @task
    def pull_sibling(ti=None):
        own = ti.xcom_pull(task_ids="each.first", map_indexes=ti.map_index)
        return [own, list(ti.xcom_pull(task_ids="each.first"))]

    @task_group
    def each(item):
        first = act.override(task_id="first")(item)
        first >> pull_sibling()
        first >> give("cleanup", trigger_rule="all_done")
        first >> give("alarm", trigger_rule="one_failed")
        return BashOperator(task_id="shell", bash_command="echo $A", env={"A": first}).output

    results = each.expand(item=["a", "b", "skip"])
    listed.override(trigger_rule="none_failed")(results)
    results >> give("strict")

with DAG("mapped_failures", **USUAL):
    copies = act.expand(how=["a", "fail", "skip"])
    listed.override(task_id="strict")(copies)
    listed.override(task_id="tolerant", trigger_rule="all_done")(copies)
    listed.override(task_id="any", trigger_rule="all_done")(act.override(task_id="one").expand(how=["a"]))
    same.override(task_id="over_failed").expand(value=step("broken", "fail"))
    same.override(task_id="over_skipped").expand(value=step("skipped", "skip"))
    step("first", "fail") >> same.override(task_id="literal_after_failed").expand(value=[1, 2])
    step("gate", "skip") >> same.override(task_id="literal_after_skipped").expand(value=[1, 2])

with DAG("mapped_chains", **USUAL):

    @task
    def add(x, y=0):
        return x + y

    @task
    def total(values):
        return [sum(values), len(values), values[0], values[-1]]

    def unless_two(number):
        if number == 2:
            raise AirflowSkipException
        return number

    numbers = give("numbers", [1, 2, 3])
    total(add.partial(y=10).expand(x=add.expand(x=numbers, y=[100, 200])))
    add.override(task_id="sets").expand_kwargs(numbers.map(lambda n: {"x": n, "y": n}))
    add.override(task_id="filtered").expand(x=numbers.map(unless_two))
    add.override(task_id="fixed_output").partial(y=give("seven", 7)).expand(x=[0, 1])
    same.override(task_id="tuple").expand(value=("a", "b"))
    same.override(task_id="named", map_index_template="{{ task.op_kwargs.value }}").expand(value=["x"])
    classic = PythonOperator.partial(task_id="classic", python_callable=lambda n: n * 2).expand(
        op_kwargs=numbers.map(lambda n: {"n": n})
    )
    total.override(task_id="classic_total")(classic.output)
    listed.override(task_id="zipped_copies").expand(values=classic.output.zip(numbers))

with DAG("nested_branches", **USUAL):
    one = BranchPythonOperator(task_id="one", python_callable=lambda: ["a", "two"])
    two = task.branch(lambda: "c", task_id="two")()
    a, b, c, d = (EmptyOperator(task_id=name) for name in "abcd")
    one >> [a, b, two]
    two >> [c, d]
    for rule in ("all_success", "none_failed", "none_failed_min_one_success", "one_success", "none_skipped"):
        [c, d] >> give(rule, trigger_rule=rule)
    [b, d] >> give("all_skipped", trigger_rule="all_skipped")
    one >> same.override(task_id="unchosen_map").expand(value=[1, 2])
    give("choice", two)
    with TaskGroup("g"):
        task.branch(lambda: "g.x", task_id="pick")() >> [give("x"), give("y")]
    gate = ShortCircuitOperator(task_id="gate", python_callable=lambda: None)
    gate >> give("near") >> same.override(task_id="far_map", trigger_rule="all_done").expand(value=[1, 2])
    task.branch(lambda: [], task_id="none_chosen")() >> give("left_out")  # noqa: PIE807

with DAG("groups_in_order", **USUAL):

    @task_group(default_args={"retries": 2})
    def pair(value):
        return [give("l", value), give("r", value)]

    @task_group(group_id="named", prefix_group_id=False)
    def bare():
        give("unprefixed")

    start, end = EmptyOperator(task_id="start"), EmptyOperator(task_id="end")
    start >> pair(1) >> end
    listed(pair.override(group_id="other")(2))
    with TaskGroup("hollow") as hollow:
        pass
    give("before") >> hollow >> give("after")
    explicit = TaskGroup("explicit")
    EmptyOperator(task_id="member", task_group=explicit)
    [bare(), explicit] >> end
    start.set_downstream([explicit])

with DAG("decorated_setups", **USUAL):

    @setup
    def create():
        return "id-1"

    @teardown
    def remove(name):
        return f"removed {name}"

    made = create()
    with remove(made):
        step("work", "skip") >> step("more")
    left, right = step("left").as_setup(), step("right", "fail").as_setup()
    [left, right] >> step("both") >> step("down").as_teardown(setups=[left, right])
    step("alone", "fail") >> step("bare_down").as_teardown()
    skipped = step("skipped_up", "skip")
    skipped >> step("unreached") >> step("skipped_down").as_teardown(setups=skipped)


@dag(
    start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"),
    schedule="30 9 * * 1-5",
    catchup=False,
    tags=["a"],
    default_args={"owner": "data", "retries": 1, "retry_delay": timedelta(0)},
    params={"mode": Param("full", enum=["full", "new"]), "limit": Param(None, type=["null", "integer"])},
    user_defined_filters={"dump": json.dumps},
    template_searchpath=__file__.rpartition("/")[0] + "/sql",
    jinja_environment_kwargs={"trim_blocks": True},
)
def attributes():
    """Says what a task sees."""
    for name, text in {
        "zone": "{{ data_interval_start.in_timezone('Asia/Seoul') }} {{ data_interval_end | ts }}",
        "run": "{{ dag_run.conf }} {{ dag_run.conf.get('x', 1) }} {{ dag_run.dag_id }} {{ run_id[:8] }}",
        "run_dates": "{{ dag_run.logical_date | ds }} {{ dag_run.data_interval_end | ts }}",
        "dag": "{{ dag.dag_id }} {{ dag.tags | list }} {{ dag.catchup }} {{ dag.owner }} {{ dag.doc_md }}",
        "dag_dates": "{{ dag.start_date }} {{ dag.timezone.name }} {{ dag.default_args.owner }}",
        "task": "{{ task.owner }} {{ task.retries }} {{ task.trigger_rule.value }} {{ task.operator_name }}",
        "task_dates": "{{ task.start_date }} {{ task.end_date }} {{ task.retry_delay }}",
        "ti": "{{ ti.try_number }} {{ ti.max_tries }} {{ ti.map_index }} {{ task_instance_key_str }}",
        "params": "{{ params.mode }} {{ params['limit'] }} {{ params.get('x', 0) }} {{ params.mode | dump }}",
        "loop": "{% for n in range(2) %}\n{{ macros.ds_add(ds, n) }};{% endfor %}\n",
        "include": "{% include 'plain.sql' %}",
        "macros": "{{ macros.datetime(2024, 1, 2).year }} {{ macros.json.dumps([1]) }}"
        " {{ macros.uuid.NAMESPACE_DNS }}",
        "pendulum": "{{ logical_date.subtract(days=1).format('YYYY/MM/DD') }} {{ logical_date }}",
    }.items():
        give(name, text)


attributes()

for name, schedule in {
    "none": None,
    "once": "@once",
    "daily": "@daily",
    "weekly": "@weekly",
    "monthly": "@monthly",
    "uneven": "15 3,20 * * *",
    "delta": timedelta(hours=5),
}.items():
    with DAG(f"interval_{name}", start_date=datetime(2024, 1, 1), schedule=schedule):
        give(
            "interval", "{{ logical_date | ts }} {{ data_interval_start | ts }} {{ data_interval_end | ts }}"
        )

with DAG("interval_unsaid", start_date=datetime(2024, 1, 1)):
    give("interval", "{{ logical_date | ts }} {{ data_interval_start | ts }} {{ data_interval_end | ts }}")
