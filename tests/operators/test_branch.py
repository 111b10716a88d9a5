import pytest
from airflow.operators.empty import EmptyOperator
from airflow.sdk import DAG, task

from tests.support.dags import errors, states


def run_branch(choose, **options):
    with DAG("choice") as dag:
        branch = task.branch(choose, task_id="branch", **options)()
        branch >> [EmptyOperator(task_id=name) for name in ("left", "right")]
    return dag.test()


@pytest.mark.parametrize("choice", ["left", ["left"], ("left",), {"left"}, iter(["left"])])
def test_a_choice_may_be_any_collection(choice):
    assert states(run_branch(lambda: choice)) == {"branch": "success", "left": "success", "right": "skipped"}


def test_a_branch_skips_even_if_it_pushes_no_value():
    assert states(run_branch(lambda: "left", do_xcom_push=False))["right"] == "skipped"


def test_only_the_last_attempt_chooses():
    def fail_once(context, result):
        assert context["ti"].try_number == 2

    run = run_branch(
        lambda ti: ["left", "right"][ti.try_number - 1], retries=1, retry_delay=0, post_execute=fail_once
    )
    assert states(run) == {"branch": "success", "left": "skipped", "right": "success"}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("lefty", "Did you mean 'left'"),
        ("zzz", "Its branches are left, right"),
        (True, "must give a task's id"),
    ],
)
def test_a_bad_choice_fails_the_branch(choice, message):
    run = run_branch(lambda: choice)
    assert message in errors(run)["branch"]
    assert states(run)["left"] == "upstream_failed"


@pytest.mark.parametrize(("ignore_rules", "last"), [(True, "skipped"), (False, "success")])
def test_how_far_a_short_circuit_reaches(ignore_rules, last):
    with DAG("gate") as dag:
        gate = task.short_circuit(list, task_id="gate", ignore_downstream_trigger_rules=ignore_rules)()
        near, far = (EmptyOperator(task_id=name, trigger_rule="all_done") for name in ("near", "far"))
        gate >> near >> far
    assert states(dag.test()) == {"gate": "success", "near": "skipped", "far": last}
