"""`cauce db copy`, and the other commands of `cauce db` on a database server."""

import signal

import pytest
from msgspec.structs import replace
from sqlalchemy import select

from cauce.cli import upkeep
from cauce.executors.lasting import tell_worker
from cauce.model.home import Home
from cauce.model.problems import Refusal
from cauce.model.runs import TaskRecord
from cauce.model.settings import Secret
from cauce.model.starters import AssetUpdate
from cauce.store import tables
from cauce.store.assets import updates
from cauce.store.coordination.owners import SERVER, Owner
from cauce.store.database import Database
from cauce.store.resources import variables
from cauce.store.settings import read_settings
from cauce.store.upkeep import copying
from tests.support.command import until
from tests.support.history import History
from tests.support.specs import run_info

FLOW = """
from pathlib import Path
from cauce import DAG, task

with DAG("flow"):
    @task
    def large():
        print("made 🌊")
        return "x" * 3_000_000

    @task
    def measure(text, params):
        assert Path("mended").exists()
        return [len(text), params["word"]]

    measure(large())
"""


def contents(**settings):
    with Database.of(replace(read_settings(), **settings)) as store, store.read() as connection:
        rows = {table.name: set(connection.execute(select(table))) for table in copying.TABLES}
        rows["fact"] = {row for row in rows["fact"] if row.name != "KeyInUse"}
        paths = [path for folder in copying.SHELVED for path in store.files.paths(folder)]
        return rows, {path: store.files.open(path).read() for path in paths}


def test_a_history_goes_through_every_kind_of_store_unchanged(
    cauce, sqlite_store, postgres, mariadb, tmp_path
):
    cauce.write("word: hunter2", "config.yaml")
    failed = cauce.run(cauce.write(FLOW), "-c", "config.yaml")
    before = contents()
    assert (failed["state"], len(before[1])) == ("failed", 3)
    for source, target in (
        (None, postgres.uri),
        (postgres.uri, mariadb.uri),
        (mariadb.uri, str(tmp_path / "new")),
    ):
        assert upkeep.copy(source, target) == 0
    assert contents(home=str(tmp_path / "new")) == contents(database_url=Secret.of(mariadb.uri)) == before

    (tmp_path / "mended").touch()
    elsewhere = {"CAUCE_HOME": str(tmp_path / "other"), "CAUCE_DATABASE_URL": postgres.uri}
    elsewhere["CAUCE_SECRET_KEY"] = (tmp_path / "new/secret.key").read_text()
    retried = cauce.json("runs", "retry", failed["run_id"], env=elsewhere)
    assert [task["value"] for task in retried["tasks"] if task["id"] == "measure"] == [[3_000_000, "hunter2"]]


def test_a_serial_that_was_deleted_is_not_given_out_again(each_store, postgres, mariadb, tmp_path):
    def update(store):
        with store.write() as connection:
            updates.record(connection, AssetUpdate("a"), run_info(), TaskRecord("a"), 1)
            serial = connection.scalar(select(tables.asset_event.c.serial))
            connection.execute(tables.asset_event.delete())
        return serial

    with History() as store:
        assert [update(store), update(store)] == [1, 2]
    url = {None: postgres.uri, "postgres": mariadb.uri, "mysql": None}[each_store and each_store.kind]
    upkeep.copy(None, url or str(tmp_path / "new"))
    settings = replace(read_settings(), home=str(tmp_path / "new"), database_url=url and Secret.of(url))
    with Database.of(settings) as copy:
        assert update(copy) == 3


def test_a_target_in_use_and_a_source_in_use_are_refused(sqlite_store, postgres):
    with History() as store:
        store.add()
        with Owner(store.home, SERVER), pytest.raises(Refusal, match="Stop it first"):
            upkeep.copy(None, postgres.uri)
        upkeep.copy(None, postgres.uri)
        store.add()
    with pytest.raises(Refusal, match="not empty"):
        upkeep.copy(None, postgres.uri)
    assert postgres.query("SELECT count(*) FROM run") == [(1,)]


def test_a_source_whose_server_left_a_task_behind_is_refused(sqlite_store, server, stage, tmp_path):
    server.write("""
        from airflow.sdk import DAG, task
        from gates import gate

        with DAG("flow", schedule=None):
            task(lambda: gate("work"), task_id="work")()
    """)
    server.start()
    run, stores = server.trigger("flow"), (str(server.home), str(tmp_path / "new"))
    stage.reached("work")
    server.stop(signal.SIGKILL)
    with pytest.raises(Refusal, match="would run again"):
        upkeep.copy(*stores)
    stage.open("work")
    until(lambda: not tell_worker(Home(str(server.home))))
    with pytest.raises(Refusal, match="would run again"):
        upkeep.copy(*stores)
    server.start()
    assert server.ended(run).attempts == {"work": 1}
    server.stop()
    assert upkeep.copy(*stores) == 0


def test_a_backup_has_no_row_that_came_after_its_files(each_shared_store, tmp_path, monkeypatch):
    with History() as store:
        store.files.write(f"logs/{store.add()[1]}/a.log", 0, b"text")
        copy_file = copying.copy_file
        monkeypatch.setattr(copying, "copy_file", lambda *given: store.add() and copy_file(*given))
        assert upkeep.backup(tmp_path / "backup", True) == 0
    assert len(contents(home=str(tmp_path / "backup"), database_url=None)[0]["run"]) == 1


def test_a_row_that_does_not_fit_leaves_the_target_empty(sqlite_store, mariadb):
    with History() as store:
        store.add()
        with store.write() as connection:
            variables.put(connection, store.sealer, "long" * 100, "")
    with pytest.raises(Refusal, match="'variable' cannot be copied"):
        upkeep.copy(None, mariadb.uri)
    assert mariadb.query("SELECT count(*) FROM run") == [(0,)]


def test_a_shared_store_is_checked_and_backed_up_as_a_home(each_shared_store, tmp_path, capsys):
    with History() as store:
        serial, id = store.add(config={"a": 1})
        value = {"run": serial, "node": "a", "idx": -1, "name": "", "part": "", "format": "", "type": ""}
        store.insert(tables.value, value | {"file": f"values/{id}/x"})
        assert upkeep.check() == 1
        assert "Value files are missing: 1" in capsys.readouterr().err
        store.files.write(f"values/{id}/x", 0, b"data")
    assert upkeep.check() == upkeep.backup(tmp_path / "backup", True) == 0
    assert contents(home=str(tmp_path / "backup"), database_url=None) == contents()
    assert (tmp_path / "backup/secret.key").read_text() == read_settings().secret_key.reveal()
