import pytest
from airflow.sdk import DAG, Param, dag, task

from cauce.model.problems import Refusal
from tests.support.dags import values


@task
def same(value):
    return value


def with_params(**params):
    with DAG("tuned", params=params) as made:
        task(lambda params, dag_run: (params, dag_run.conf), task_id="read")()
    return made


def test_conf_wins_over_the_task_which_wins_over_the_dag():
    with DAG("layers", params={"a": "dag", "b": "dag", "c": "dag"}) as made:
        same.override(params={"b": "task", "c": "task"})("{{ params.a }} {{ params.b }} {{ params.c }}")
    assert values(made.test(run_conf={"c": "conf"})) == {"same": "dag task conf"}


def test_conf_may_hold_keys_that_are_no_params():
    assert values(with_params(size=1).test(run_conf={"note": "x"}))["read"] == (
        {"size": 1, "note": "x"},
        {"note": "x"},
    )


def test_a_dag_functions_arguments_are_params_and_conf_is_never_a_template():
    @dag
    def sized(size=1, label="none"):
        same([size, label, f"{size} kg"])

    assert values(sized().test(run_conf={"size": 4, "label": "{{ ds }}"})) == {
        "same": [4, "{{ ds }}", "4 kg"]
    }


def test_a_task_that_changes_its_params_changes_no_others():
    with DAG("shared", params={"rows": [1]}) as made:
        task(lambda params: params["rows"].append(2), task_id="change")() >> same("{{ params.rows }}")
    assert values(made.test())["same"] == "[1]"


@pytest.mark.parametrize(
    ("param", "conf", "message"),
    [
        (Param(1, type="integer"), {"size": "3"}, "'size' is not valid: '3' is not of type 'integer'"),
        (Param(1, minimum=1), {"size": 0}, "less than the minimum of 1"),
        (Param("S", enum=["S", "L"]), {"size": "M"}, "'M' is not one of"),
        (Param([], items={"type": "integer"}), {"size": [1, "x"]}, "'size.1' is not valid"),
        (Param(type="string", format="date"), {"size": "2024-13-01"}, "is not a 'date'"),
        (Param(type="integer"), {}, "'size' has no default"),
        (Param(None, type="integer"), {}, "The default of the param 'size' is not valid"),
        (Param(1, type="whole"), {}, "is not a JSON Schema"),
        (1, {"size" + "z": 2}, "Did you mean 'size'"),
    ],
)
def test_bad_conf_is_refused_before_any_task(param, conf, message):
    with pytest.raises(Refusal, match=message):
        with_params(size=param).test(run_conf=conf)


def test_conf_from_a_file(cauce):
    flow = cauce.write("""
        from airflow.sdk import DAG, Param, task

        with DAG("d", params={"size": Param(1, type="integer")}):
            task(lambda params: params["size"], task_id="read")()
    """)
    assert cauce.run(flow, "-c", cauce.write("size: 5", "good.yaml")).task_values == {"read": 5}
    refused = cauce("run", flow, "-c", cauce.write("# sizes\nsize: big", "bad.yaml"))
    assert refused.returncode == 2
    assert "bad.yaml:2" in refused.stderr
