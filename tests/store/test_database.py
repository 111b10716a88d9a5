import sqlite3
import stat
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec import msgpack
from sqlalchemy import create_engine

from cauce.model.changes import Changes
from cauce.model.home import Home
from cauce.model.messages import Code
from cauce.model.problems import Refusal
from cauce.model.runs import Deferral
from cauce.scheduler import launch
from cauce.store import runs, schema, tables, variables
from cauce.store.database import Database, Unwritable
from cauce.store.writer import LostOwnership, RunWriter
from tests.support.specs import node, run_info, workflow


@pytest.fixture
def home(tmp_path):
    return Home(str(tmp_path / "a home?"))


def create(database, **fields):
    return launch.create(database, run_info(**fields), workflow(node("a")), Code("flow.py", "."), None)


def test_the_migrations_make_the_same_tables_as_a_new_store():
    with create_engine("sqlite://").begin() as connection:
        schema.migrate(connection)
        assert schema.revision(connection) == schema.HEAD
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_commits_are_durable_and_the_home_is_private(home):
    with Database(home) as database, database.write() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


def test_a_store_from_a_newer_release_is_refused_untouched(home):
    Database(home).close()
    with sqlite3.connect(home.database) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    connection.close()
    before = home.database.read_bytes()
    with pytest.raises(Refusal, match="newer Cauce"):
        Database(home)
    assert home.database.read_bytes() == before


def test_a_file_that_is_no_store_is_refused_untouched(home):
    home.create()
    home.database.write_text("some notes " * 500)
    with pytest.raises(Refusal, match="not a database"):
        Database(home)
    assert home.database.read_text() == "some notes " * 500


def test_a_failed_transaction_leaves_nothing(home):
    with Database(home) as database:
        with pytest.raises(KeyError), database.write() as connection:
            variables.put(connection, database.sealer, "key", "value")
            raise KeyError
        with database.read() as connection:
            assert variables.get(connection, database.sealer, "key") is None


def test_a_former_owner_cannot_write(home):
    with Database(home) as database:
        first = create(database).writer
        with database.write() as connection:
            stored = runs.find(connection, "run")
            RunWriter.take_over(connection, stored, stored.version, "second")
        with pytest.raises(LostOwnership), database.write() as connection:
            first.apply(connection, Changes())
        with pytest.raises(LostOwnership), database.write() as connection:
            RunWriter.take_over(connection, stored, stored.version, "third")


def test_configs_and_variables_are_encrypted(home):
    with Database(home) as database:
        create(database, config={"password": "hunter2-config"})
        with database.write() as connection:
            variables.put(connection, database.sealer, "token", "hunter2-variable")
    assert not [path for path in home.path.iterdir() if b"hunter2" in path.read_bytes()]
    with Database(home) as database, database.read() as connection:
        assert runs.find(connection, "run").unsealed(database.sealer).info.config == {
            "password": "hunter2-config"
        }
    home.key.unlink()
    with (
        Database(home) as database,
        database.read() as connection,
        pytest.raises(Refusal, match=r"secret\.key"),
    ):
        variables.get(connection, database.sealer, "token")


def _with_variable(database):
    with database.write() as connection:
        variables.put(connection, database.sealer, "token", "hunter2")


def _with_deferral(database):
    create(database)
    with database.write() as connection:
        deferral = Deferral(database.sealer.seal(b"trigger"), b"")
        row = {"run": 1, "node": "a", "idx": -1, "state": "waiting", "attempts": 1, "round": 0, "spent": 0}
        connection.execute(tables.task.insert(), row | {"result": msgpack.encode(({}, (), deferral, None))})


@pytest.mark.parametrize("fill", [_with_variable, _with_deferral, partial(create, config={"a": 1})])
def test_a_lost_key_is_not_replaced(home, fill):
    with Database(home) as first:
        fill(first)
        key = home.key.read_bytes()
        home.key.unlink()
        with Database(home) as second:
            for database in (first, second):
                with pytest.raises(Unwritable, match=r"secret\.key is missing"):
                    create(database, id="more", config={"b": 2})
            assert not home.key.exists()
            home.key.write_bytes(key)
            create(second, id="more", config={"b": 2})


def test_a_run_is_found_by_the_start_of_its_id(home):
    with Database(home) as database:
        create(database, id="abc1")
        create(database, id="abc2")
        with database.read() as connection:
            assert runs.find(connection, "abc2").record.info.id == "abc2"
            with pytest.raises(Refusal, match="Several"):
                runs.find(connection, "abc")
            with pytest.raises(Refusal, match="no run"):
                runs.find(connection, "%")
