import subprocess
import sys

import pandas as pd
import pytest
import sqlalchemy

from cauce.model.problems import Refusal
from cauce.operators.sql.hook import fetch_all_handler
from cauce.operators.sql.postgres import PostgresHook

AWKWARD = "O'Neil & Co; -- 100% \\ «ñ»"


@pytest.fixture
def items(db):
    db.query("CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(60))")
    db.query("INSERT INTO items VALUES (1, 'bolt'), (2, 'nut'), (3, NULL)")
    return lambda: db.query("SELECT * FROM items ORDER BY id")


def test_parameters_stay_values_and_a_lone_percent_stays_text(hook, items):
    hook.run(f"INSERT INTO items VALUES (4, {hook.placeholder})", parameters=[AWKWARD])
    assert items()[-1] == (4, AWKWARD)
    assert list(hook.get_records("SELECT id FROM items WHERE name LIKE 'b%'", parameters={})) == [(1,)]
    assert hook.get_first("SELECT id FROM items ORDER BY id DESC") == (4,)
    assert hook.get_first("SELECT id FROM items WHERE id < 0") is None


@pytest.mark.parametrize(("autocommit", "left"), [(False, 3), (True, 0)])
def test_a_failure_undoes_earlier_statements_unless_autocommit(hook, items, autocommit, left):
    with pytest.raises(Exception, match="absent"):
        hook.run(["DELETE FROM items", "DELETE FROM absent"], autocommit)
    assert len(items()) == left


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg", "pymysql", "connector"], indirect=True)
def test_an_unsplit_script_runs_whole_or_fails_whole(hook, items):
    with pytest.raises(Exception, match="absent"):
        hook.run("DELETE FROM items; DELETE FROM absent;", handler=fetch_all_handler)
    assert len(items()) == 3
    hook.run("DELETE FROM items WHERE id = 1; DELETE FROM items WHERE id = 2;\n", handler=fetch_all_handler)
    assert items() == [(3, None)]


def test_descriptions_follow_the_results(hook):
    hook.get_records(["SELECT 1 AS a", "SELECT 2 AS b"])
    assert [description[0][0] for description in hook.descriptions] == ["a", "b"]
    assert hook.last_description[0][0] == "b"


@pytest.mark.parametrize("driver", ["sqlite3"], indirect=True)
@pytest.mark.parametrize("sql", ["", " \n", [], "-- only a comment"])
def test_no_sql_is_an_error(hook, sql):
    with pytest.raises(ValueError, match="no SQL to run"):
        hook.run(sql, split_statements=True)


def test_insert_rows_from_a_generator_then_replace_one(hook, items):
    hook.insert_rows("items", ((n, f"part {n}") for n in range(4, 9)), commit_every=2)
    hook.insert_rows("items", [(AWKWARD, 1)], target_fields=["name", "ID"], replace=True)
    hook.insert_rows("items", [])
    assert items() == [(1, AWKWARD), (2, "nut"), (3, None), *((n, f"part {n}") for n in range(4, 9))]


@pytest.mark.parametrize(("commit_every", "kept"), [(0, 0), (1000, 1000)])
def test_what_a_failed_insert_leaves(hook, items, commit_every, kept):
    with pytest.raises(Exception, match=r"(?i)unique|duplicate"):
        hook.insert_rows("items", [(n, "new") for n in [*range(10, 1500), 1]], commit_every=commit_every)
    assert len(items()) == 3 + kept


def test_columns_named_like_keywords_or_headers(hook, db):
    header = ["order", "Group", "unit price", 'a"b`c', "growth %"]
    quoted = [f"`{name.replace('`', '``')}`" for name in header]
    if db.kind != "mysql":
        quoted = ['"' + name.replace('"', '""') + '"' for name in header]
    db.query(f"CREATE TABLE sheet ({' INT, '.join(quoted)} INT)")
    if hook.connection_extra.get("client") == "mysql-connector-python":
        header.pop()  # This driver has no way to escape a percent sign.
    hook.insert_rows("sheet", [range(len(header))], target_fields=header)
    assert db.query("SELECT * FROM sheet")[0][: len(header)] == tuple(range(len(header)))


def test_rows_that_are_dicts_are_refused_rather_than_stored_as_their_keys(hook, items):
    with pytest.raises(Refusal, match="not a dict"):
        hook.insert_rows("items", [{"id": 4, "name": "washer"}])


@pytest.mark.parametrize("df_type", ["pandas", "polars"])
@pytest.mark.filterwarnings("error")
def test_dataframes_whole_and_in_chunks(hook, items, df_type):
    sql = f"SELECT id, name FROM items WHERE id < {hook.placeholder} ORDER BY id"
    frame = hook.get_df(sql, [3], df_type=df_type)
    assert type(frame).__module__.startswith(df_type)
    assert {name: list(frame[name]) for name in frame.columns} == {"id": [1, 2], "name": ["bolt", "nut"]}
    chunks = hook.get_df_by_chunks(sql, [9], chunksize=2, df_type=df_type)
    assert [list(chunk["id"]) for chunk in chunks] == [[1, 2], [3]]


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg", "pymysql"], indirect=True)
def test_dict_cursors_give_dicts_and_do_not_spoil_dataframes(hook_with, items, db):
    hook = hook_with("cursor=" + ("realdictcursor" if db.kind == "postgres" else "dictcursor"))
    sql = "SELECT id FROM items WHERE name LIKE 'b%'"
    assert hook.get_first(sql) == {"id": 1}
    assert hook.get_pandas_df(sql).to_dict("list") == {"id": [1]}
    with pytest.raises(Refusal, match="Use one of dictcursor"):
        hook_with("cursor=other").get_conn()


def test_sqlalchemy_by_engine_by_uri_and_by_statement(hook, db):
    unpooled = {"poolclass": sqlalchemy.NullPool}
    engines = hook.get_sqlalchemy_engine(unpooled), sqlalchemy.create_engine(hook.get_uri(), **unpooled)
    for n, engine in enumerate(engines):
        pd.DataFrame({"n": [n]}).to_sql("numbers", engine, if_exists="append", index=False)
    assert db.query("SELECT n FROM numbers ORDER BY n") == [(0,), (1,)]
    assert list(hook.get_pandas_df(sqlalchemy.text("SELECT n FROM numbers WHERE n = :n"), {"n": 1}).n) == [1]


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg", "pymysql", "connector"], indirect=True)
def test_a_connection_is_tested_with_its_password(hook):
    connection = hook.connection
    assert connection.test_connection()[0]
    connection.password = "wrong"
    works, message = connection.test_connection()
    assert not works
    assert "tester" in message


@pytest.mark.parametrize("driver", ["psycopg"], indirect=True)
def test_a_missing_driver_names_the_extra(hook, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ModuleNotFoundError, match=r"cauce\[postgres\]"):
        hook.get_conn()


def test_a_stray_argument_is_ignored_as_in_airflow_with_a_warning(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_POSTGRES_DEFAULT", "postgres://default")
    with pytest.warns(UserWarning, match="ignores the argument 'conn_id'"):
        assert PostgresHook(conn_id="other").connection.host == "default"


def test_importing_the_hooks_loads_no_driver():
    code = (
        "import sys; from cauce.operators.sql import mysql, operators, postgres, sqlite; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"psycopg", "psycopg2", "pymysql", "sqlite3", "sqlalchemy", "sqlparse", "pandas"} & set(loaded)
