import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cauce.model.home import Home
from cauce.model.problems import Refusal
from cauce.store import tables
from cauce.store.database import Database
from cauce.store.resources import variables
from cauce.store.upkeep.backup import back_up
from tests.support.history import History

FLOW = """
    import os
    from airflow.decorators import dag, task
    from airflow.models import Variable

    @dag(schedule=None)
    def sales():
        @task
        def extract():
            print("extracting")
            Variable.set("db_password", "hunter2")
            return "x" * 100_000

        @task
        def load(rows, dag_run=None):
            assert "REPAIRED" in os.environ
            return [len(rows), len(Variable.get("db_password")), dag_run.conf["region"]]

        load(extract())

    sales()
"""


@pytest.fixture
def home():
    return Path(os.environ["CAUCE_HOME"])


@pytest.fixture
def failed(cauce):
    return cauce.run(cauce.write(FLOW), "-c", cauce.write("region: north", "conf.yaml"))["run_id"]


def test_a_backup_is_private_and_a_run_goes_on_from_it(cauce, home, failed, tmp_path):
    (home / "cauce.toml").write_text("slots = 3")
    full, keyless = tmp_path / "copies" / "full", tmp_path / "keyless"
    assert "can read every stored secret" in cauce("db", "backup", full).stdout
    assert "cannot be restored without" in cauce("db", "backup", keyless, "--no-key").stdout
    assert {path.name for path in keyless.iterdir()} == {"cauce.db", "logs", "values"}
    assert not any(path.stat().st_mode & 0o077 for path in [full, *full.rglob("*.*")])
    shutil.rmtree(home)
    refused = cauce("db", "backup", tmp_path / "empty")
    assert (refused.returncode, "There is no store" in refused.stderr) == (2, True)

    full.rename(home)
    assert (home / "cauce.toml").read_text() == "slots = 3"
    assert cauce("db", "check").returncode == 0
    assert "extracting" in cauce("runs", "logs", failed).stdout
    retried = cauce.json("runs", "retry", failed, env={"REPAIRED": "1"})
    assert [100_000, 7, "north"] in [task["value"] for task in retried["tasks"]]

    shutil.rmtree(keyless / "values")
    checked = cauce("db", "check", env={"CAUCE_HOME": str(keyless)})
    assert checked.returncode == 1
    assert "secret.key is missing" in checked.stderr
    assert "Value files are missing: 1" in checked.stderr


def test_a_backup_is_whole_while_values_are_being_replaced(tmp_path):
    with History() as store:
        serial, id = store.add()
        store.home.values(id).mkdir(parents=True)
        row = {"run": serial, "node": "a", "idx": -1, "name": "x", "part": "", "format": "", "type": ""}
        store.insert(tables.value, row)

        def replace_value(number):
            (store.home.values(id) / str(number)).write_text(str(number))
            with store.write() as connection:
                connection.execute(tables.value.update(), {"file": f"values/{id}/{number}"})
                variables.put(connection, store.sealer, "number", str(number))
            (store.home.values(id) / str(number - 1)).unlink(missing_ok=True)

        def copy_then_replace(path, copy=store.copy_to, numbers=iter([1, 2])):  # noqa: B008
            copy(path)
            if number := next(numbers, None):
                replace_value(number)

        replace_value(0)
        store.copy_to = copy_then_replace
        assert back_up(store, tmp_path / "copy", with_secrets=True) == []
        with Database(Home(tmp_path / "copy")) as copy, copy.read() as connection:
            assert variables.get(connection, copy.sealer, "number") == "2"
            assert [file.read_text() for file in copy.home.values(id).iterdir()] == ["2"]

        with pytest.raises(Refusal, match="exists already"):
            back_up(store, tmp_path / "copy", with_secrets=True)
        (store.home.values(id) / "2").unlink()
        assert back_up(store, tmp_path / "lossy", with_secrets=True) == [f"values/{id}/2"]
        (store.home.logs(id) / "not a file").mkdir(parents=True)
        with pytest.raises(Refusal, match="The backup was not made"):
            back_up(store, tmp_path / "broken", with_secrets=True)
        assert not list(tmp_path.glob("broken*"))


def test_clean_deletes_only_what_is_old_and_only_when_told(cauce, home, failed):
    clean = ("db", "clean", "--clean-before-timestamp")
    assert "would delete 1 run(s)" in cauce(*clean, "2999-01-01", "--dry-run", "--yes").stdout
    assert "Deleted 0 run(s)" in cauce(*clean, "2020-01-01 00:00:00+01:00", "--yes").stdout
    for answer, code, left in (("", 1, 2), ("y\n", 0, 0)):
        with cauce.start(*clean, "2999-01-01", stdin=subprocess.PIPE) as process:
            process.communicate(answer)
        assert (process.returncode, len(list(home.glob(f"*/{failed}")))) == (code, left)
    with History() as store:
        used = [table.name for table in tables.metadata.sorted_tables if store.count(table)]
    assert set(used) <= {"variable", "notice"}


def test_migrate_makes_a_store_and_check_finds_damage(cauce, home):
    assert cauce("db", "migrate").returncode == 0
    with History() as store:
        store.add(tasks=[("a", "success")] * 2000)
    with (home / "cauce.db").open("r+b") as file:
        file.seek(-8192, os.SEEK_END)
        file.write(b"\xff" * 8192)
    checked = cauce("db", "check")
    assert (checked.returncode, "is damaged" in checked.stderr) == (1, True)
