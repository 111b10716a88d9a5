import subprocess
import sys
from importlib import import_module

import pytest

import cauce
from cauce.dropin.airflow_names import NATIVE, TABLE
from cauce.dropin.importer import load


def test_every_name_is_reached_by_its_path():
    for path, names in TABLE.items():
        module = import_module(path)
        for name, target in names.items():
            assert getattr(module, name) == load(target), f"{path}.{name}"


def test_cauce_offers_the_same_objects():
    for name, target in NATIVE.items():
        assert getattr(cauce, name) is load(target), name


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("import airflow.operators.pyton", "Did you mean 'python'"),
        ("import airflow.operators.mainframe", r"no module 'airflow.operators.mainframe'\. docs/"),
        ("from airflow.sdk import TaskGrop", "Did you mean 'TaskGroup'"),
        ("from airflow.models import DagPickle", "docs/reference/airflow.md"),
    ],
)
def test_what_is_lacking_is_an_import_error_with_advice(statement, message):
    with pytest.raises(ImportError, match=message):
        exec(statement)


def test_a_lacking_attribute_can_be_probed_for():
    assert not hasattr(import_module("airflow.models"), "DagPickle")


def test_writing_a_dag_loads_nothing_heavy():
    script = (
        "import sys, airflow\n"
        "with airflow.DAG('d'): airflow.operators.bash.BashOperator(task_id='a', bash_command='{{ ds }}')\n"
        "print(sorted({'jinja2', 'pendulum', 'sqlalchemy', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
