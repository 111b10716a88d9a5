"""XCom, mapping, templates and the context."""

from datetime import datetime
from typing import TypedDict

from airflow import DAG
from airflow.decorators import dag, task, task_group
from airflow.exceptions import AirflowSkipException
from airflow.models import BaseOperator, Param
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator, get_current_context
from airflow.utils.task_group import TaskGroup

try:
    from airflow.sdk import literal
except ImportError:
    from airflow.utils.template import literal

USUAL = {"start_date": datetime(2024, 1, 1), "schedule": None}


@task
def same(value=None):
    return value


@task
def listed(values):
    return None if values is None else list(values)


def give(name, value):
    return same.override(task_id=name)(value)


class Totals(TypedDict):
    rows: int


class Greet(BaseOperator):
    template_fields = ("name",)

    def __init__(self, name, greeting="hello", **kwargs):
        super().__init__(**kwargs)
        self.name, self.greeting = name, greeting

    def execute(self, context):
        return f"{self.greeting} {self.name} from {self.owner} {self.params.get('place')}"


with DAG("xcom", **USUAL):

    @task
    def totals() -> Totals:
        return {"rows": 3}

    @task
    def pull(ti=None):
        return {
            "list": list(ti.xcom_pull(task_ids=["b", "silent", "a"])),
            "by key": ti.xcom_pull(key="rows"),
            "copies": list(ti.xcom_pull(task_ids="copies")),
            "one copy": ti.xcom_pull(task_ids="copies", map_indexes=1),
            "some copies": list(ti.xcom_pull(task_ids="copies", map_indexes=[2, 0])),
            "own dag": ti.xcom_pull("a", "xcom"),
        }

    found = totals()
    copies = same.override(task_id="copies").expand(value=[10, 11, 12])
    [give("a", 1), give("b", 2), give("silent", None), found, copies] >> pull()
    give("part", found["rows"])
    give("absent_part", found["nothing"])
    give("absent_key", give("plain_dict", {"x": 1})["x"])
    give("not_pushed", same.override(task_id="quiet", do_xcom_push=False)(5))
    task(lambda: [1], task_id="not_a_dict", multiple_outputs=True)()

with DAG("mapping", **USUAL):

    @task
    def odd(number):
        if number % 2 == 0:
            raise AirflowSkipException
        return number

    @task
    def template_text():
        return ["{{ ds }}"]

    numbers, letters = give("numbers", [1, 2, 3]), give("letters", ["a"])
    listed.override(task_id="over_dict").expand(values=give("dict", {"x": 1, "y": 2}))
    listed.override(task_id="over_literal_dict").expand(values={"k": "v"})
    listed.override(task_id="padded").expand(values=numbers.zip(letters, fillvalue="-"))
    same.override(task_id="joined").expand(value=letters.concat(numbers.map(lambda n: n * 10)))
    same.override(task_id="outputs_in_list").expand(value=[letters, "{{ ds }}"])
    same.override(task_id="data_is_not_rendered").expand(value=template_text())
    same.override(task_id="after_gaps", trigger_rule="none_failed").expand(value=odd.expand(number=numbers))
    listed.override(task_id="of_nothing", trigger_rule="all_done")(
        same.override(task_id="none").expand(value=[])
    )
    listed.override(task_id="whole_map")(numbers.map(str))
    Greet.partial(task_id="classic", greeting="hi").expand(name=letters)
    Greet.partial(task_id="by_params", name="{{ params.place }}").expand(params=[{"place": "Lima"}])
    Greet.partial(task_id="sets").expand_kwargs([{"name": "x"}, {"name": "y", "greeting": "bye"}])
    PythonOperator.partial(task_id="python", python_callable=lambda n: n + 1).expand(op_args=[[1], [2]])

with DAG("unmappable", **USUAL):
    same.override(task_id="over_text").expand(value=give("text", "abc"))
    same.override(task_id="over_none").expand(value=give("none", None))

with DAG("mapped_groups", **USUAL):

    @task
    def label(left, right, ti=None):
        return f"{left}{right} {ti.map_index}"

    @task_group
    def steps(left, right):
        same.override(task_id="aside")("alone")
        return same(label(left, right))

    listed(steps.partial(left="#").expand(right=give("rights", [1, 2])))
    steps.override(group_id="sets").expand_kwargs([{"left": "a", "right": "b"}])

with DAG(
    "defaults",
    default_args={"owner": "ops", "greeting": "hey", "value": 7},
    params={"place": "Oslo"},
    **USUAL,
):
    Greet(task_id="from_dag", name="a")
    Greet(task_id="own", name="b", default_args={"greeting": "yo"}, params={"place": "Rome"})
    with (
        TaskGroup("g", default_args={"owner": "group", "name": "c"}),
        TaskGroup("h", default_args={"name": "d"}),
    ):
        Greet(task_id="from_groups")
    same()

with DAG(
    "context", start_date=datetime(2024, 1, 1), schedule="0 6 * * *", params={"n": Param(2, type="integer")}
):

    @task
    def everything(**context):
        names = (
            "ds ds_nodash ts ts_nodash ts_nodash_with_tz logical_date "
            "data_interval_start data_interval_end task_instance_key_str params templates_dict "
            "prev_start_date_success inlets"
        )
        assert get_current_context()["ti"].task_id == context["task"].task_id
        return {name: str(context[name]) for name in names.split()}

    everything()
    give("filters", "{{ data_interval_start | ds }} {{ logical_date | ts_nodash }} {{ params.n + 1 }}")
    give("macros", "{{ macros.ds_format(ds, '%Y-%m-%d', '%d/%m') }} {{ macros.timedelta(days=1) }}")
    give("dateutil", "{{ (logical_date + macros.dateutil.relativedelta.relativedelta(months=1)) | ds }}")
    give("fallback", "{{ var.value.get('unset', 'x') }} {{ var.json.get('unset', {'a': 1}).a }}")
    give("undefined", "{{ nonsense }}")
    give("unsafe", "{{ ds.__class__.__mro__ }}")
    give("literal", literal("{{ ds }}"))
    PythonOperator(
        task_id="templates_dict",
        python_callable=lambda templates_dict, ds, extra=0: [templates_dict, ds, extra],
        templates_dict={"day": "{{ ds }}"},
        op_kwargs={"ds": "mine", "unasked": 1},
    )

with DAG("native", render_template_as_native_obj=True, params={"rows": [1, 2]}, **USUAL):
    give("values", ["{{ params.rows }}", "{{ 1 + 1 }}", "7", "day {{ ds }}", "{{ none }}"])

with DAG("shell", **USUAL):
    BashOperator(task_id="last_line", bash_command="echo one; echo two >&2")
    BashOperator(task_id="blank_last_line", bash_command="echo one; echo")
    BashOperator(
        task_id="only_env", bash_command='echo "$A/$HOME/$AIRFLOW_CTX_TASK_ID"', env={"A": "{{ ds }}"}
    )
    BashOperator(task_id="cwd", bash_command="pwd", cwd="/usr", output_processor=str.upper)
    BashOperator(task_id="no_cwd", bash_command="pwd", cwd="/no/such/folder")
    BashOperator(task_id="own_skip_code", bash_command="exit 3", skip_on_exit_code=[3, 4])
    BashOperator(task_id="no_skip_code", bash_command="exit 99", skip_on_exit_code=None)
    BashOperator(task_id="no_script", bash_command="bash /no/such/script.sh")
    task.bash(lambda: "echo {{ ds }}", task_id="decorated")()


@dag(**USUAL)
def arguments(size=3, unit="kg"):
    same([size, unit, "{{ params.size }}"])


arguments(unit="t")
