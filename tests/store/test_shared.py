"""What is particular to a store on a database server."""

import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO
from itertools import cycle

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from cauce.model.home import Home
from cauce.model.problems import Refusal
from cauce.model.runs import AttemptId
from cauce.scheduler.cluster.spool import Spool
from cauce.store import schema, tables
from cauce.store.database import Database, Unfit, Unwritable
from cauce.store.resources import variables
from cauce.store.settings import read_settings
from cauce.store.shared import address
from cauce.store.shared import database as shared
from tests.support.cutting import cutting
from tests.support.servers import PASSWORD

HOLDER = """
import os, signal
from cauce.store.database import Database, Unwritable
from cauce.store.resources import variables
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


@pytest.mark.parametrize("cut", ["before", "after"])
def test_a_log_is_stored_once_though_a_commit_or_its_answer_is_lost(
    each_shared_store, monkeypatch, tmp_path, cut
):
    home, attempt = Home(str(tmp_path / "spool")), AttemptId("run", "task", -1, 1)
    (log := home.log(attempt)).parent.mkdir(parents=True)
    name, cuts = str(log.relative_to(home.path)), [cut]
    with cutting(
        each_shared_store, lambda sent: re.search(b"INTO `?chunk", sent) and cuts and cuts.pop()
    ) as database:
        monkeypatch.setenv("CAUCE_DATABASE_URL", database.uri)
        with opened() as store:
            log.write_text("again\n")
            with pytest.raises(Unwritable):
                Spool(home, store.files).ship(attempt)
            store.files.write(name, store.files.size(name) or 0, b"another machine's\n")
            for times in (2, 3):
                log.write_text("again\n" * times)
                Spool(home, store.files).ship(attempt)
            with store.files.open(name) as file:
                assert sorted(file.read().splitlines()) == [b"again"] * 3 + [b"another machine's"]


def test_a_run_of_the_command_line_outlasts_lost_commits_and_lost_answers(each_shared_store, cauce):
    flow = cauce.write("""
        from datetime import timedelta
        from airflow.providers.standard.sensors.time_delta import TimeDeltaSensorAsync
        from airflow.sdk import DAG, Variable, task

        def note(text):
            with open("notes.txt", "a") as notes:
                notes.write(f"{text}\\n")

        @task
        def add(number):
            note(number)
            return number + int(Variable.get("step", 1))

        with DAG("flow", on_success_callback=lambda context: note("done")):
            add(add(add(0))), add.expand(number=[10, 20])
            TimeDeltaSensorAsync(task_id="waits", delta=timedelta(seconds=2))
    """)
    cuts, made = cycle(["before", "after"]), []

    def choose(sent):
        """Each turn is lost once, and then its answer. A turn is known by the count that it stores."""
        if b"process count " in sent and b"UPDATE" in sent.upper():
            made.append(next(cuts))
            return made[-1]
        return None

    with cutting(each_shared_store, choose) as database:
        run = cauce.run(flow, env={"CAUCE_DATABASE_URL": database.uri})
    assert (run["state"], run.task_values["add__2"], set(run.attempts.values())) == ("success", 3, {1})
    assert sorted((cauce.folder / "notes.txt").read_text().split()) == ["0", "1", "10", "2", "20", "done"]
    assert len(made) > 10


def test_an_assets_value_and_log_outlast_the_command_that_made_them(each_shared_store, cauce):
    flow = cauce.write("""
        import dagster as dg

        @dg.asset
        def first():
            print("made")
            return 4

        @dg.asset
        def second(first):
            return first + 1
    """)
    for name in ("first", "second"):
        (run,) = cauce.json("assets", "materialize", flow, "--select", name)["runs"]
    assert run["tasks"][0]["value"] == 5
    assert each_shared_store.query("SELECT count(*) FROM chunk WHERE name LIKE 'first.%'") == [(1,)]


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
