import logging

import psycopg
import pytest

from cauce.model.problems import Refusal

pytestmark = pytest.mark.parametrize("driver", ["psycopg2", "psycopg"], indirect=True)


def test_the_connection_is_the_drivers_own(hook, driver):
    with hook.get_conn() as connection:
        assert type(connection).__module__.partition(".")[0] == driver
    connection.close()


def test_a_script_takes_parameters_and_gives_its_last_result(hook):
    assert hook.get_records("SELECT 1; SELECT %(n)s + 1", {"n": 4}) == [(5,)]


def test_extras_and_arguments_reach_the_server_by_every_route(hook_with, db):
    other = db.sibling()
    hook = hook_with("application_name=nightly", schema=other.name, options="-c work_mem=7MB")
    sql = "SELECT current_database(), current_setting('application_name'), current_setting('work_mem')"
    expected = (other.name, "nightly", "7MB")
    assert hook.get_first(sql) == expected
    with hook.inspector.engine.connect() as connection:
        assert connection.exec_driver_sql(sql).one() == expected
    with psycopg.connect(hook.get_uri()) as connection:
        assert connection.execute(sql).fetchone() == expected


def test_required_tls_is_not_dropped_for_an_engine(hook_with):
    with pytest.raises(Exception, match="SSL was required"):
        hook_with("sslmode=require").get_sqlalchemy_engine().connect()


def test_copy_reads_a_spreadsheets_file_and_replaces_a_longer_one(hook, db, tmp_path):
    db.query("CREATE TABLE parts (id INT, name TEXT)")
    file = tmp_path / "parts.csv"
    file.write_bytes('\ufeff1,"año, x"\r\n2,nut\r\n'.encode())
    hook.copy_expert("COPY parts /* not to stdout */ FROM\nSTDIN WITH CSV", file)
    assert db.query("SELECT * FROM parts") == [(1, "año, x"), (2, "nut")]
    hook.copy_expert("copy (SELECT id FROM parts) to stdout", file)
    assert file.read_text() == "1\n2\n"


def test_a_dump_loads_back_and_a_failed_dump_keeps_the_file(hook, db, tmp_path):
    db.query("CREATE TABLE parts AS SELECT 1 AS id, E'a\\tb' AS name, NULL AS note")
    file = tmp_path / "parts.tsv"
    hook.bulk_dump("parts", file)
    with pytest.raises(Exception, match="absent"):
        hook.bulk_dump("absent", file)
    hook.bulk_load("parts", file)
    assert db.query("SELECT * FROM parts") == [(1, "a\tb", None)] * 2


def test_loading_a_missing_file_fails_rather_than_loading_nothing(hook, db, tmp_path):
    db.query("CREATE TABLE parts (id INT)")
    with pytest.raises(FileNotFoundError):
        hook.bulk_load("parts", tmp_path / "absent.tsv")


def test_upserts(hook, db):
    db.query("CREATE SCHEMA mart; CREATE TABLE mart.stock (part INT, site INT, n INT, note TEXT)")
    fields = ["site", "part", "n", "note"]
    with pytest.raises(Refusal, match="no primary key"):
        hook.insert_rows("mart.stock", [(1, 1, 5, "a")], fields, replace=True)
    db.query("ALTER TABLE mart.stock ADD PRIMARY KEY (site, part)")
    assert hook.get_table_primary_key("stock", "mart") == ["site", "part"]
    hook.insert_rows("mart.stock", [(1, 1, 5, "a"), (1, 2, 5, "a"), (1, 2, 6, "b")], fields, replace=True)
    hook.upsert_rows("mart.stock", [(1, 1, 7, "c")], fields, ["site", "part"], update_fields=["n"])
    hook.insert_rows("mart.stock", [(1, 1)], ["site", "part"], replace=True)
    assert db.query("SELECT part, n, note FROM mart.stock ORDER BY part") == [(1, 7, "a"), (2, 6, "b")]


def test_dicts_become_json_and_lists_arrays(hook, db):
    db.query("CREATE TABLE events (body JSONB, tags TEXT[])")
    hook.insert_rows("events", [({"n": [1]}, ["a", "b"])])
    assert db.query("SELECT * FROM events") == [({"n": [1]}, ["a", "b"])]


def test_the_servers_notices_are_logged_on_request(hook_with, caplog):
    caplog.set_level(logging.INFO)
    hook_with(enable_log_db_messages=True, log_sql=False).run("DO $$ BEGIN RAISE NOTICE 'halfway'; END $$")
    assert "halfway" in caplog.text
