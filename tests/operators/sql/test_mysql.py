import pytest

from cauce.model.problems import Refusal
from cauce.operators.sql.mysql import MySqlHook

both_clients = pytest.mark.parametrize("driver", ["pymysql", "connector"], indirect=True)


def test_the_default_client_reads_a_doubled_percent_as_mysqlclient_does(mariadb, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_MYSQL_DEFAULT", mariadb.uri)
    assert MySqlHook().get_first("SELECT DATE_FORMAT(%s, '%%Y')", ["2024-03-05"]) == ("2024",)


@both_clients
def test_extras_and_arguments_reach_the_server_by_both_routes(hook_with, db):
    other = db.sibling()
    hook = hook_with("charset=latin1&ssl_disabled=false", schema=other.name, init_command="SET @n = 7")
    sql = "SELECT DATABASE(), @@character_set_client, @n"
    assert hook.get_first(sql) == (other.name, "latin1", 7)
    with hook.inspector.engine.connect() as connection:
        assert connection.exec_driver_sql(sql).one() == (other.name, "latin1", 7)


@both_clients
def test_bulk_load_needs_consent_and_handles_duplicates(hook_with, db, tmp_path):
    db.query("CREATE TABLE `order` (id INT PRIMARY KEY, name TEXT)")
    file = tmp_path / "order lines.tsv"
    file.write_text("1\tbolt\n2\tnut\n")
    with pytest.raises(Refusal, match="local_infile=True"):
        hook_with(local_infile="false").bulk_load("order", file)
    hook = hook_with(local_infile=True)
    hook.bulk_load(f"{db.name}.order", file)
    file.write_text("2,washer\n")
    hook.bulk_load_custom("order", file, "REPLACE", "FIELDS TERMINATED BY ','")
    assert db.query("SELECT * FROM `order`") == [(1, "bolt"), (2, "washer")]


@both_clients
def test_bulk_dump_writes_on_the_server(hook, db):
    db.query("CREATE TABLE parts AS SELECT 1 AS id, 'bolt' AS name")
    path = f"{db.query('SELECT @@tmpdir')[0][0]}/{db.name}.tsv"
    hook.bulk_dump("parts", path)
    assert db.query(f"SELECT LOAD_FILE('{path}')") == [(b"1\tbolt\n",)]


@both_clients
@pytest.mark.parametrize("extra", ["ssl_mode=REQUIRED", "iam=true", "client=other"])
def test_extras_that_cannot_be_honoured_are_refused(hook_with, extra):
    with pytest.raises(Refusal, match=r"Connection 'db' (has ssl_mode|asks for IAM|has the client 'other')"):
        hook_with(extra).get_conn()
