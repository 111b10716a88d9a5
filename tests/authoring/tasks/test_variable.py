import pytest

from cauce.authoring.tasks.services.variable import Variable
from cauce.model.problems import Refusal
from cauce.model.runtime import Standalone, using


@pytest.fixture(autouse=True)
def runtime():
    with using(fresh := Standalone()):
        yield fresh


def test_the_environment_comes_before_the_store_even_when_empty(monkeypatch):
    Variable.set("region", "north")
    assert Variable.get("region") == "north"
    monkeypatch.setenv("AIRFLOW_VAR_REGION", "")
    assert Variable.get("region", "south") == ""
    with pytest.warns(UserWarning, match="AIRFLOW_VAR_REGION hides it"):
        Variable.set("region", "east")


def test_defaults_under_both_names_are_returned_as_they_are():
    assert Variable.get("absent", default_var=None) is None
    assert Variable.get("absent", default=[1], deserialize_json=True) == [1]
    assert Variable.get("absent", "{not json", True) == "{not json"


def test_an_absent_variable_is_a_key_error_that_says_what_to_set():
    with pytest.raises(KeyError, match=r"^Variable 'region' does not exist. Set AIRFLOW_VAR_REGION"):
        Variable.get("region")


def test_values_are_text_unless_json_is_asked_for():
    Variable.set("limit", 5)
    Variable.set("tables", {"names": ["a"]}, serialize_json=True)
    assert Variable.get("limit") == "5"
    assert Variable.get("tables", deserialize_json=True) == {"names": ["a"]}


def test_bad_json_names_the_variable_and_the_place():
    Variable.set("tables", {"a": 1})
    with pytest.raises(ValueError, match=r"'tables' is not valid JSON.*line 1 column 2"):
        Variable.get("tables", deserialize_json=True)


def test_setdefault_update_and_delete():
    assert Variable.setdefault("limit", 0, deserialize_json=True) == 0
    assert Variable.setdefault("limit", 9, deserialize_json=True) == 0
    Variable.update("limit", 7)
    assert Variable.get("limit") == "7"
    assert (Variable.delete("limit"), Variable.delete("limit")) == (1, 0)
    with pytest.raises(KeyError):
        Variable.update("limit", 8)


def test_a_variable_of_the_environment_cannot_be_updated(monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_LIMIT", "1")
    with pytest.raises(Refusal, match="comes from AIRFLOW_VAR_LIMIT"):
        Variable.update("limit", 2)


def test_only_sensitive_values_become_secrets(runtime):
    runtime.variables |= {"api_key": "k-1", "region": "north", "db": '{"host": "h", "password": "p-2"}'}
    for key in list(runtime.variables):
        Variable.get(key)
    Variable.get("absent_token", default="t-3")
    Variable.set("new_secret", "s-4")
    assert runtime.secrets == {"k-1", "p-2", "t-3", "s-4"}


def test_a_variable_set_in_one_run_is_read_by_the_next(cauce):
    flow = cauce.write("""
        from airflow.sdk import Variable, dag, task

        SO_FAR = int(Variable.get("runs", default=0))

        @dag
        def counting():
            @task
            def count():
                Variable.set("runs", SO_FAR + 1)
                return Variable.get("runs")
            count()
        counting()
    """)
    assert [cauce.run(flow).task_values["count"] for _ in range(2)] == ["1", "2"]
