"""What is particular to a store on a database server."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from cauce.model.problems import Refusal
from cauce.store import schema, tables, variables
from cauce.store.database import Database, Unfit, Unwritable
from cauce.store.settings import read_settings
from cauce.store.shared import address
from cauce.store.shared import database as shared
from tests.support.servers import PASSWORD

HOLDER = """
import os, signal
from cauce.store import variables
from cauce.store.database import Database, Unwritable
from cauce.store.settings import read_settings

store = Database.of(read_settings())
try:
    with store.write() as connection:
        variables.put(connection, store.sealer, "frozen", "")
        print("holding", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
except Unwritable:
    with store.write() as connection:
        variables.put(connection, store.sealer, "thawed", "")
"""


def opened():
    return Database.of(read_settings())


def put(store, name):
    with store.write() as connection:
        variables.put(connection, store.sealer, name, "")


def names(store):
    with store.read() as connection:
        return list(variables.descriptions(connection))


def tables_in(database):
    where = "'public'" if database.kind == "postgres" else "DATABASE()"
    found = database.query(f"SELECT table_name FROM information_schema.tables WHERE table_schema = {where}")
    return sorted(name for (name,) in found)


def test_the_migrations_make_the_same_tables_as_a_new_store(each_shared_store):
    engine = address.dialect_for(each_shared_store.uri).engine()
    with engine.begin() as connection:
        schema.migrate(connection)
        context = MigrationContext.configure(connection, opts={"compare_type": False})
        assert compare_metadata(context, tables.metadata) == []
    engine.dispose()
    with opened() as store:
        put(store, "a")
        put(store, "A")
        assert names(store) == ["A", "a"]


@pytest.mark.parametrize(
    ("version", "said"),
    [("9999", "newer Cauce"), ("5f2621c13b39", "another program"), (None, "did not make")],
)
def test_a_database_that_is_not_this_releases_is_refused_untouched(each_shared_store, version, said):
    each_shared_store.query("CREATE TABLE variable (val TEXT)")
    if version:
        each_shared_store.query("CREATE TABLE alembic_version (version_num VARCHAR(32))")
        each_shared_store.query(f"INSERT INTO alembic_version VALUES ('{version}')")
    before = tables_in(each_shared_store)
    with pytest.raises(Refusal, match=said):
        opened()
    assert tables_in(each_shared_store) == before


def test_a_frozen_writer_loses_the_lock_and_its_write(each_shared_store, monkeypatch):
    monkeypatch.setattr(shared, "SILENCE", 1)
    with (
        opened() as store,
        subprocess.Popen([sys.executable, "-c", HOLDER], stdout=subprocess.PIPE) as holder,
    ):
        try:
            assert holder.stdout.readline() == b"holding\n"
            put(store, "waiting")
        finally:
            holder.send_signal(signal.SIGCONT)
        assert holder.wait(60) == 0
        assert names(store) == ["thawed", "waiting"]


def test_a_write_that_loses_its_connection_leaves_nothing_and_the_next_one_works(each_shared_store):
    with opened() as store:
        with pytest.raises(Unwritable), store.write() as connection, store.prompt.connect() as other:
            variables.put(connection, store.sealer, "lost", "")
            store.dialect.evict(other, store.dialect.session(connection))
            while True:
                connection.execute(select(1))
        put(store, "next")
        assert names(store) == ["next"]


def test_of_two_that_put_a_file_at_once_the_later_wins(each_shared_store):
    class Overtaken(BytesIO):
        def read(self, size):
            if store.files.size(path) is None:
                threads.submit(store.files.put, path, BytesIO(b"earlier")).result()
            return super().read(size)

    with opened() as store, ThreadPoolExecutor() as threads:
        store.files.put(path := "assets/a/whole", Overtaken(b"later"))
        with store.files.open(path) as file:
            assert file.read() == b"later"


def test_a_value_that_the_server_cannot_hold_is_refused_and_not_cut(each_shared_store):
    with opened() as store:
        with pytest.raises(Unfit, match="cannot hold this"):
            put(store, "".join(map(chr, range(0x4E00, 0x6E00))))
        assert names(store) == []


def test_no_refusal_shows_the_password(each_shared_store, monkeypatch):
    good = each_shared_store
    secret = "hunter2"
    for url, said in {
        replace(good, password=secret).uri: "cannot be opened",
        replace(good, name="absent").uri: "absent",
        f"{good.uri}?no_such_option=1": "no_such_option",
        f"{good.kind}://me:pa@{secret}@127.0.0.1/db": "%40",
        f"{good.kind}://me:{secret}/db": "cannot be read",
        f"{good.kind}://me:{secret}@127.0.0.1": "names no database",
        f"oracle://me:{secret}@127.0.0.1/db": "postgresql://",
        f"me:{secret}@127.0.0.1/db": "cannot be read",
    }.items():
        monkeypatch.setenv("CAUCE_DATABASE_URL", url)
        with pytest.raises(Refusal, match=said) as refusal:
            opened()
        assert not any(text in str(refusal.value) for text in (secret, PASSWORD[:4]))


@pytest.mark.parametrize(("extra", "driver"), [("postgres", "psycopg"), ("mysql", "pymysql")])
def test_a_missing_driver_names_its_extra(monkeypatch, extra, driver):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"cauce.store.shared.{extra}", raising=False)
    with pytest.raises(Refusal, match=rf"cauce\[{extra}\]"):
        address.dialect_for(f"{extra}://me@127.0.0.1/db")


def test_tasks_inherit_neither_the_url_nor_the_key(each_shared_store, cauce):
    flow = cauce.write("""
        import os
        from cauce import DAG, task

        with DAG("flow"):
            task(lambda: sorted(name for name in os.environ if name.startswith("CAUCE_")), task_id="look")()
    """)
    assert cauce.run(flow).task_values == {"look": ["CAUCE_HOME"]}
    assert not (cauce.folder / "home/cauce.db").exists()
    assert each_shared_store.query("SELECT state FROM run") == [("success",)]
    assert PASSWORD[:4] not in cauce("settings").stdout
