import pytest

from cauce.model.problems import Refusal
from cauce.operators.sql.hook import fetch_one_handler
from cauce.operators.sql.operators import PostgresOperator, SQLExecuteQueryOperator

SCRIPT = "SELECT 1; -- a; b\nSELECT 'x;y', 2;"

# Arguments, and the value that the common-sql provider's operator gave for them on SQLite.
VALUES = [
    ({"sql": "SELECT 1"}, [(1,)]),
    ({"sql": "SELECT 1", "return_last": False}, [(1,)]),
    ({"sql": "SELECT 1", "return_last": False, "split_statements": False}, [(1,)]),
    ({"sql": "SELECT 1", "return_last": False, "split_statements": True}, [[(1,)]]),
    ({"sql": ["SELECT 1"]}, [[(1,)]]),
    ({"sql": ["SELECT 1", "CREATE TEMPORARY TABLE t (a INT)"]}, [[(1,)], None]),
    ({"sql": SCRIPT, "split_statements": True}, [("x;y", 2)]),
    ({"sql": SCRIPT, "split_statements": True, "return_last": False}, [[(1,)], [("x;y", 2)]]),
    ({"sql": "SELECT 1 WHERE 1=0"}, []),
    ({"sql": "SELECT 1", "handler": fetch_one_handler}, (1,)),
    ({"sql": "SELECT 1", "do_xcom_push": False}, None),
    (
        {"sql": "SELECT 1 AS a", "output_processor": lambda rows, about: [(about[0][0][0], rows)]},
        ("a", [[(1,)]]),
    ),
]


def execute(operator=SQLExecuteQueryOperator, **arguments):
    return operator(task_id="query", **{"conn_id": "db"} | arguments).execute({})


@pytest.mark.parametrize("driver", ["sqlite3", "psycopg2", "psycopg", "connector"], indirect=True)
@pytest.mark.parametrize(("arguments", "value"), VALUES)
def test_the_value_is_the_originals(hook, arguments, value):
    assert execute(**arguments) == value


@pytest.mark.parametrize("driver", ["psycopg2", "pymysql"], indirect=True)
def test_database_replaces_the_connections(hook, db):
    other = db.sibling()
    execute(sql="CREATE TABLE t AS SELECT 1 AS n", database=other.name)
    assert other.query("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize("driver", ["sqlite3"], indirect=True)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"conn_id": None}, "names no connection"),
        ({"database": "x"}, "one SQLite file"),
        ({"parameters": "a b"}, "are text"),
    ],
)
def test_refusals(hook, arguments, message):
    with pytest.raises(Refusal, match=message):
        execute(sql="SELECT 1", **arguments)


@pytest.mark.parametrize("driver", ["psycopg2"], indirect=True)
@pytest.mark.filterwarnings("error")
def test_runtime_parameters_and_extras(hook_with):
    hook_with("application_name=nightly")
    sql = ["SHOW search_path", "SHOW application_name"]
    value = execute(PostgresOperator, sql=sql, runtime_parameters={"search_path": "mart, public"})
    assert value == [[("mart, public",)], [("nightly",)]]


def test_a_dag_with_template_files_on_each_database(cauce, database):
    operator = {"sqlite": "Sqlite", "postgres": "Postgres", "mysql": "MySql"}[database.kind] + "Operator"
    mark = ":name" if database.kind == "sqlite" else "%(name)s"
    cauce.write("\ufeffCREATE TABLE days (day TEXT, name TEXT);\r\n", "sql/create.sql")
    cauce.write("INSERT INTO days VALUES ('{{ ds }}', " + mark + ")", "sql/insert.sql")
    cauce.write('{"name": "it\'s {{ params.what }}", "unused": null}', "values.json")
    flow = cauce.write(f"""
        from airflow import DAG
        from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
        from airflow.providers.{database.kind}.operators.{database.kind} import {operator}

        with DAG("days", schedule=None, params={{"what": "late"}}, default_args={{"conn_id": "db"}}):
            (
                {operator}(task_id="create", {database.kind}_conn_id="db", sql=["sql/create.sql"])
                >> SQLExecuteQueryOperator(task_id="insert", sql="sql/insert.sql", parameters="values.json")
                >> SQLExecuteQueryOperator(task_id="read", sql="SELECT * FROM days")
            )
    """)
    run = cauce.run(flow, "--logical-date", "2024-03-05T00:00:00Z", env={"AIRFLOW_CONN_DB": database.uri})
    assert run["state"] == "success", run.output
    assert database.query("SELECT * FROM days") == [("2024-03-05", "it's late")]
    assert run.task_values == {"create": [None], "insert": None, "read": [["2024-03-05", "it's late"]]}
