import json
import sqlite3
from datetime import datetime
from decimal import Decimal

import numpy as np
import pytest

from cauce.operators.sql.sqlite import SqliteHook


@pytest.mark.parametrize(
    "form", ["sqlite://{}/a.db", "sqlite:///{}/a.db", "sqlite://a.db", "sqlite://./a.db"]
)
def test_each_way_to_write_a_path(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AIRFLOW_CONN_SQLITE_DEFAULT", form.format(tmp_path))
    SqliteHook().run("CREATE TABLE t (a)")
    assert (tmp_path / "a.db").stat().st_size


def test_a_path_with_characters_that_mean_something_in_a_uri(tmp_path, monkeypatch):
    path = tmp_path / "Q1 #2 50%25?.db"
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps({"conn_type": "sqlite", "host": str(path)}))
    hook = SqliteHook("db")
    hook.run("CREATE TABLE t (a)")
    assert hook.inspector.get_table_names() == ["t"]
    assert [file.name for file in tmp_path.iterdir()] == [path.name]


def test_read_only_mode_also_binds_the_engine(sqlite, monkeypatch):
    sqlite.query("CREATE TABLE t (a)")
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"{sqlite.uri}?mode=ro")
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        SqliteHook("db").run("DROP TABLE t")
    with (
        SqliteHook("db").inspector.engine.connect() as connection,
        pytest.raises(Exception, match="readonly"),
    ):
        connection.exec_driver_sql("DROP TABLE t")


def test_a_missing_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite://{tmp_path}/absent/a.db")
    with pytest.raises(sqlite3.OperationalError, match=r"absent/a\.db', of connection 'db'"):
        SqliteHook("db").get_conn()


def test_inserted_values_keep_their_meaning(sqlite, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", sqlite.uri)
    sqlite.query("CREATE TABLE t (a BLOB, b BOOLEAN, c INTEGER, d TEXT, e TEXT)")
    SqliteHook("db").insert_rows("t", [(b"\0", True, np.int64(7), Decimal("1.10"), datetime(2024, 3, 5))])
    assert sqlite.query("SELECT * FROM t") == [(b"\0", 1, 7, "1.10", "2024-03-05T00:00:00")]
