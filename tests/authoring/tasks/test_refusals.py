"""DAGs that cannot be built as written."""

import textwrap

import pytest

from cauce.model.problems import Refusal
from cauce.model.workflow import finders

OPENING = """\
from datetime import timedelta
from airflow.sdk import DAG, BaseOperator, TaskGroup, chain, dag, setup, task, task_group
from airflow.operators.bash import BashOperator as Bash
from airflow.operators.empty import EmptyOperator as Empty
from airflow.operators.python import PythonOperator
from airflow.sensors.python import PythonSensor
same = task(lambda value: value, task_id="same")
with DAG("d") as made:
"""


@pytest.fixture(autouse=True)
def no_open_blocks():
    yield
    for finder in finders:
        finder.reset()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("DAG('..')", "'..' cannot be the id of a DAG"),
        ("Empty(task_id='a b')", "'a b' cannot be the id of a task"),
        ("Empty('a')", "only named arguments"),
        ("Empty()", "EmptyOperator needs task_id="),
        ("Bash(task_id='a')", "BashOperator needs bash_command="),
        ("Bash(task_id='a', bash_comand='x')", "Did you mean 'bash_command'"),
        ("Empty(task_id='a', retry=1)", "Did you mean 'retries'"),
        ("Empty(task_id='a'); TaskGroup('a')", "'a' is used twice"),
        ("Empty(task_id='a', trigger_rule='all_sucess')", "Did you mean 'all_success'"),
        ("Empty(task_id='a', retries=-1)", "retries must be a whole number"),
        ("Empty(task_id='a', retries=float('inf'))", "retries must be a whole number"),
        ("Empty(task_id='a', retries=1, retry_delay='5m')", "retry_delay must be a timedelta"),
        ("Empty(task_id='a', retries=1, retry_exponential_backoff='yes')", "retry_exponential_backoff must"),
        ("Empty(task_id='a', execution_timeout='1h')", "execution_timeout must be a timedelta"),
        ("Empty(task_id='a', on_failure_callback='alert')", "on_failure_callback must be a function"),
        ("Empty(task_id='a', default_args=[1])", "default_args must be a dict"),
        ("Empty(task_id='a', start_date=5)", "must be a datetime"),
        ("Empty(task_id='a', weight_rule='heavy')", "weight_rule must be one of"),
        ("Empty(task_id='a', run_as_user='root')", "run_as_user, which is not supported"),
        ("Empty(task_id='a').as_setup().as_teardown()", "both a setup and a teardown"),
        ("a = Empty(task_id='a'); a >> a", "cycle"),
        ("Empty(task_id='a') >> 'b'", "Only tasks, their outputs and groups"),
        ("Empty(task_id='a') >> same", "Call it first"),
        ("Empty(task_id='a') >> Empty(task_id='b', dag=DAG('other'))", "cannot join"),
        ("chain([same(1)], [same(2), same(3)])", "hold 1 and 2"),
        ("PythonOperator(task_id='a', python_callable=len(''))", "without calling it"),
        ("PythonOperator(task_id='a', python_callable=print, op_kwargs=[1])", "op_kwargs must be a dict"),
        ("PythonOperator(task_id='a', python_callable=print, op_args=1)", "op_args must be a list"),
        ("PythonSensor(task_id='a', python_callable=bool, mode='wait')", "'poke' or 'reschedule'"),
        ("same()", "needs the argument 'value'"),
        ("same(1, 2)", "cannot be called this way"),
        ("list(same(1))", "cannot loop over it"),
        ("same.expand(value='abc')", "Cannot map over value"),
        ("same.expand(valu=[1])", "Did you mean 'value'"),
        ("same.partial(value=1).expand(value=[1])", "already given to partial"),
        ("Bash.partial(task_id='a', bash_command='').expand(retries=[1])", "same for all copies"),
        ("task_group(lambda x: same.expand(value=x), group_id='g').expand(x=[[1]])", "cannot be nested"),
        ("task.virtualenv(lambda: 1, task_id='a')()", "needs a function made with def"),
        ("DAG('x', retries=1)", "put it in default_args"),
        ("DAG('x', schedule='@daily', schedule_interval='@hourly')", "Keep one of them"),
        ("DAG('x', default_args='owner')", "default_args must be a dict"),
        ("DAG('x', start_date='soon')", "is not a date"),
        ("made.on_failure_callback = 'alert'", "on_failure_callback must be a function"),
        ("made.schedule = 5", "cannot follow the schedule"),
        ("made.schedule = '61 * * * *'", "61"),
        ("made.schedule, made.catchup = '@daily', True", "needs a start_date"),
    ],
)
def test_refusal(body, message):
    with pytest.raises(Refusal, match=message):
        exec(OPENING + textwrap.indent(body, "    ") + "\nmade.test()", {})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a, b = Empty(task_id='a'), Empty(task_id='b')\na >> b >> a", ["flow.py:9", "a -> b -> a"]),
        ("Empty(task_id='a')\nEmpty(task_id='a')", ["flow.py:10", "'a' is used twice", "flow.py:9"]),
        ("pass\nEmpty(task_id='a', trigger_rule='any')", ["flow.py:10", "unknown trigger rule"]),
        ("with DAG('d'):\n    Empty(task_id='a')", ["Two DAGs have the id 'd'"]),
        ("from airflow.operators.pyton import PythonOperator", ["flow.py:9", "Did you mean 'python'"]),
    ],
)
def test_the_command_names_the_place_in_a_few_lines(cauce, body, words):
    done = cauce("run", cauce.write(OPENING + textwrap.indent(body, "    ")))
    assert done.returncode == 2
    assert [word for word in words if word not in done.stderr] == [], done.stderr
    assert len(done.stderr.splitlines()) <= 6
    assert "src/cauce" not in done.stderr


def test_what_has_no_effect_is_warned_of_once(cauce):
    flow = cauce.write("""
        from airflow.sdk import DAG, task

        usual = {"catchup": False, "depend_on_past": True, "resources": [1]}
        with DAG("d", default_args=usual):
            task(print, task_id="a")() >> task(print, task_id="b")()
    """)
    warnings = cauce.json("inspect", flow)["warnings"]
    assert sorted((each["file"], each["line"]) for each in warnings) == [(str(flow), n) for n in (4, 4, 5)]
    messages = [each["message"] for each in warnings]
    for words in ("Pass it to the DAG", "mean 'depends_on_past'", "resources has no"):
        assert any(words in message for message in messages)


def test_a_dag_function_called_with_other_arguments_needs_another_id(cauce):
    flow = cauce.write("from airflow.sdk import dag\nmake = dag('d')(lambda size: None)\nmake(1)\nmake(2)")
    done = cauce("run", flow)
    assert done.returncode == 2
    assert "Two DAGs have the id 'd'" in done.stderr
