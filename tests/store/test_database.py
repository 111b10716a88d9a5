import random
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from io import BytesIO

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec import msgpack
from msgspec.structs import replace
from sqlalchemy import create_engine, select

from cauce.model.changes import Changes
from cauce.model.home import Home
from cauce.model.messages import Code
from cauce.model.problems import Refusal
from cauce.model.runs import Deferral
from cauce.scheduler import launch
from cauce.store import schema, tables
from cauce.store.coordination import notices
from cauce.store.database import Database, Unwritable
from cauce.store.execution import runs
from cauce.store.execution.writer import LostOwnership, RunWriter
from cauce.store.resources import variables
from cauce.store.settings import read_settings
from tests.support.specs import node, run_info, workflow


@pytest.fixture
def home(tmp_path):
    return Home(str(tmp_path / "a home?"))


@pytest.fixture
def store(each_store):
    with Database.of(read_settings()) as database:
        yield database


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


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(KeyError), store.write() as connection:
        variables.put(connection, store.sealer, "key", "value")
        raise KeyError
    with store.read() as connection:
        assert variables.get(connection, store.sealer, "key") is None


def test_a_former_owner_cannot_write(store):
    first = create(store).writer
    with store.write() as connection:
        stored = runs.find(connection, "run")
        RunWriter.take_over(connection, stored, stored.version, "second")
    with pytest.raises(LostOwnership), store.write() as connection:
        first.apply(connection, Changes())
    with pytest.raises(LostOwnership), store.write() as connection:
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


def test_a_run_is_found_by_the_start_of_its_id(store):
    create(store, id="abc1")
    create(store, id="abc2")
    with store.read() as connection:
        assert runs.find(connection, "abc2").record.info.id == "abc2"
        with pytest.raises(Refusal, match="Several"):
            runs.find(connection, "abc")
        with pytest.raises(Refusal, match="no run"):
            runs.find(connection, "%")


def test_text_and_bytes_come_back_exactly(store):
    for text in ("a\0b", "\uffff0", "\uffff\0", "🌊 ñ 川", "%s %(a)s :a ? \\ ' \"", "x" * 200_000):
        name, body = text[:250], text.encode() + bytes(range(256)) * 1000
        with store.write() as connection:
            connection.execute(tables.variable.insert(), {"name": name, "sealed": body, "description": text})
            notices.post(connection, "someone", "run", text)
        with store.write() as connection:
            found = connection.execute(select(tables.variable).where(tables.variable.c.name == name))
            assert found.all() == [(name, body, text)]
            assert notices.take(connection, "someone") == [("run", text)]


def test_names_that_differ_only_in_case_accents_or_spaces_are_apart_and_in_the_order_of_bytes(store):
    names = ["a", "A", "a ", "á", "a_b", "a-b", "ab", "B", "🌊", "🌋", "ss", "ß"]
    with store.write() as connection:
        for name in names:
            variables.put(connection, store.sealer, name, f"of {name}")
    with store.read() as connection:
        assert list(variables.descriptions(connection)) == sorted(names)
        assert [variables.get(connection, store.sealer, name) for name in names] == [f"of {n}" for n in names]


@pytest.mark.parametrize("year", [1, 9999])
def test_dates_and_times_keep_their_precision(store, year):
    moment = datetime(year, 3, 31, 1, 30, 59, 999_999, UTC)
    info = replace(run_info(), logical_date=moment)
    launch.create(store, info, workflow(node("a")), Code("flow.py", "."), None)
    with store.write() as connection:
        connection.execute(tables.run.update(), {"ended_at": 1_700_000_000.123456})
        stored = runs.find(connection, "run")
    assert (stored.record.info.logical_date, stored.record.ended_at) == (moment, 1_700_000_000.123456)


def test_a_read_sees_one_moment(store):
    with store.read() as reading:
        assert not variables.descriptions(reading)
        with store.write() as connection:
            variables.put(connection, store.sealer, "late", "")
        assert not variables.descriptions(reading)


def test_writers_take_turns(store):
    def count_up(_):
        with Database.of(read_settings()) as own:
            for _ in range(25):
                with own.write() as connection:
                    count = int(variables.get(connection, own.sealer, "count") or 0)
                    variables.put(connection, own.sealer, "count", str(count + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count_up, range(4)))
    with store.read() as connection:
        assert variables.get(connection, store.sealer, "count") == "100"


def test_a_key_that_is_not_the_stores_seals_nothing(store, monkeypatch):
    _with_variable(store)
    monkeypatch.setenv("CAUCE_SECRET_KEY", "+/" * 21 + "A=")
    with Database.of(read_settings()) as other:
        with pytest.raises(Unwritable, match="not the key of this store"):
            create(other, config={"a": 1})
        with other.read() as connection, pytest.raises(Refusal, match="Set CAUCE_SECRET_KEY"):
            variables.get(connection, other.sealer, "token")
    create(store, config={"a": 1})


def test_a_file_grows_only_at_its_end(store):
    files, path = store.files, "logs/run/a.log"
    assert (files.size(path), files.write(path, 1, b"gap"), files.size(path)) == (None, 0, None)
    assert [files.write(path, *piece) for piece in ((0, b"one "), (0, b"one "), (2, b"e two"))] == [4, 4, 7]
    large = random.Random(1).randbytes(2_500_000)
    files.write(path, 7, large)
    with files.open(path) as file:
        assert file.read() == b"one two" + large
        file.seek(7 + 1_048_570)
        assert file.read(20) == large[1_048_570:1_048_590]
    files.put(path, BytesIO(b""))
    assert (files.sizes("logs/run"), files.write(path, 0, b"anew")) == ({"a.log": 0}, 4)
    files.delete(path)
    with pytest.raises(FileNotFoundError):
        files.open(path)


def test_an_assets_value_that_is_replaced_is_read_as_it_was_when_opened(store):
    files, path, size = store.files, "assets/a/whole", 2_500_000
    with pytest.raises(FileNotFoundError):
        files.open(path)
    files.put(path, BytesIO(b"1" * size))
    with files.open(path) as file:
        first = file.read(1)
        files.put(path, BytesIO(b"2" * size))
        assert (first + file.read()).count(b"1") == size
