from datetime import UTC, datetime

import pytest
from airflow.sdk import DAG

from cauce.operators.empty import EmptyOperator
from cauce.operators.sql import checks, transfer
from cauce.operators.sql.sqlite import SqliteHook
from tests.support.dags import errors, states, values

ROWS = [(1, 10, "2024-03-05"), (2, 30, "2024-03-05"), (3, None, "2024-02-27"), (4, 20, "2024-02-27")]
TOTAL = "SELECT SUM(amount) FROM sales"


def column(measure, **bounds):
    return {"table": "sales", "column_mapping": {"amount": {measure: bounds}}}


def table(statement, **more):
    return {"table": "sales", "checks": {"rule": {"check_statement": statement}}, **more}


def interval(limit):
    return {"table": "sales", "metrics_thresholds": {"SUM(amount)": limit}}


# An operator, its arguments, and how it fails.
CASES = [
    (checks.SQLCheckOperator, {"sql": TOTAL}, None),
    (checks.SQLCheckOperator, {"sql": "SELECT 1, 0"}, "column 2 is 0"),
    (checks.SQLCheckOperator, {"sql": "SELECT id FROM sales WHERE id = 9"}, "no rows"),
    (checks.SQLValueCheckOperator, {"sql": TOTAL, "pass_value": "{{ 55 }}", "tolerance": 0.1}, None),
    (checks.SQLValueCheckOperator, {"sql": TOTAL, "pass_value": 55}, "is not 55"),
    (checks.SQLValueCheckOperator, {"sql": "SELECT 'a'", "pass_value": "a"}, None),
    (checks.SQLThresholdCheckOperator, {"sql": TOTAL, "min_threshold": 0, "max_threshold": TOTAL}, None),
    (
        checks.SQLThresholdCheckOperator,
        {"sql": TOTAL, "min_threshold": 61, "max_threshold": 99},
        "not between",
    ),
    (checks.SQLIntervalCheckOperator, interval(2.1), None),
    (checks.SQLIntervalCheckOperator, interval(2), "from 20 to 40"),
    (checks.SQLColumnCheckOperator, column("null_check", equal_to=0), "null_check of amount is 1"),
    (checks.SQLColumnCheckOperator, column("null_check", equal_to=0, partition_clause="id < 3"), None),
    (checks.SQLColumnCheckOperator, column("max", geq_to=1, less_than=28, tolerance=0.1), None),
    (checks.SQLColumnCheckOperator, column("min", greater_than=10), "not greater_than 10"),
    (checks.SQLTableCheckOperator, table("COUNT(*) = 2", partition_clause="ds = '{{ ds }}'"), None),
    (checks.SQLTableCheckOperator, table("amount > 0"), "rule does not hold"),
    (checks.SQLTableCheckOperator, table("amount > 0", partition_clause="id = 9"), "no rows to check"),
]


@pytest.fixture
def sales(hook):
    hook.run("CREATE TABLE sales (id INT, amount INT, ds VARCHAR(10))")
    hook.insert_rows("sales", ROWS)
    return hook


def test_checks_pass_fail_and_branch(sales):
    with DAG("checks", default_args={"conn_id": "db"}) as dag:
        for number, (kind, arguments, _) in enumerate(CASES):
            kind(task_id=f"case{number}", **arguments)
        ways = {"follow_task_ids_if_true": ["yes"], "follow_task_ids_if_false": ["no"]}
        branch = checks.BranchSQLOperator(task_id="branch", sql="SELECT COUNT(*) > 9 FROM sales", **ways)
        branch >> [EmptyOperator(task_id="yes"), EmptyOperator(task_id="no")]
    run = dag.test(datetime(2024, 3, 5, tzinfo=UTC))
    for number, (_, arguments, failure) in enumerate(CASES):
        found = errors(run).get(f"case{number}")
        assert failure in (found or "") if failure else found is None, (arguments, found)
    assert (states(run)["yes"], states(run)["no"]) == ("skipped", "success")


def test_rows_are_copied_in_pages_and_inserted_as_they_are(sales, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_CONN_COPY", f"sqlite:///{tmp_path}/copy.db")
    with DAG("copy") as dag:
        transfer.SQLInsertRowsOperator(
            task_id="insert", conn_id="db", table_name="sales", rows=[{"ds": "{{ a }}", "id": 5, "amount": 0}]
        ) >> transfer.GenericTransfer(
            task_id="copy",
            source_conn_id="db",
            destination_conn_id="copy",
            sql="SELECT * FROM sales ORDER BY id;",
            preoperator="CREATE TABLE sales (id, amount, ds)",
            destination_table="sales",
            page_size=2,
        )
    values(dag.test())
    assert SqliteHook("copy").get_records("SELECT * FROM sales") == [*ROWS, (5, 0, "{{ a }}")]
