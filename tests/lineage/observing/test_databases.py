"""Each driver, on its real database, with the statements then parsed as the relay parses them."""

import asyncio
import gc
import sqlite3
import subprocess
import sys
import tempfile
import weakref
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

import duckdb
import mysql.connector
import pandas
import psycopg
import psycopg2
import psycopg2.extras
import psycopg2.pool
import pymysql
import pytest
import sqlalchemy
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from cauce.authoring.tasks.services.connection import Connection
from cauce.lineage.observing.databases import logs
from cauce.lineage.observing.notebook import noting
from cauce.lineage.observing.watched import observed
from cauce.lineage.sql import analyse
from cauce.model.lineage import Footprint
from cauce.operators.sql.hook import DbApiHook
from cauce.operators.sql.sqlite import SqliteHook

TABLES = [
    "CREATE TABLE orders (id INT, amount INT)",
    "INSERT INTO orders VALUES (1, 10), (2, 20), (3, 30)",
    *(f"CREATE TABLE {name} (k INT PRIMARY KEY, v INT)" for name in "abc"),
]
SERVERS = {
    "sqlite3": "sqlite",
    "duckdb": "sqlite",
    **dict.fromkeys(["psycopg", "psycopg2"], "postgres"),
    **dict.fromkeys(["pymysql", "connector-c", "connector-pure"], "mariadb"),
}


def short(name):
    return name.rpartition("/")[2] if "/" in name else name.rpartition(".")[2]


@contextmanager
def watching(gaps=False):
    seen = SimpleNamespace()
    with observed() as notebook:
        yield seen
    footprint = notebook.footprint() or Footprint()
    seen.gaps, seen.sessions = footprint.gaps, footprint.sessions
    assert gaps or not seen.gaps
    analyses = [analyse(session) for session in seen.sessions]
    seen.statements = [one for session in seen.sessions for one in session.statements]
    seen.unparsed = [one for analysis in analyses for one in analysis.unparsed]
    assert gaps or not seen.unparsed
    seen.inputs = {short(one.name): one for analysis in analyses for one in analysis.inputs}
    seen.outputs = {short(one.name): one for analysis in analyses for one in analysis.outputs}
    seen.columns = {
        f"{table}.{column}": {f"{short(one.dataset.name)}.{one.column}" for one in sources}
        for table, output in seen.outputs.items()
        for column, sources in output.lineage.items()
    }


class Driver:
    def __init__(self, name, database):
        self.name, self.database = name, database
        self.mark = "?" if database.kind == "sqlite" else "%s"
        self.prefix = {"sqlite": "", "postgres": f"{database.name}.public.", "mysql": f"{database.name}."}[
            database.kind
        ]
        self.namespace = f"{database.kind}://{database.host}:{database.port}"
        if database.kind == "sqlite":
            self.namespace = f"{name.rstrip('3')}://{database.name}"
            self.prefix = "data.main." * (name == "duckdb")
        with closing(self.connect(autocommit=True)) as connection:
            for statement in TABLES:
                self.cursor(connection).execute(statement)

    def connect(self, autocommit=False, **more):
        to = self.database
        login = {"host": to.host, "port": to.port, "user": to.user, "password": to.password, **more}
        if self.name == "sqlite3":
            return sqlite3.connect(to.name, isolation_level=None if autocommit else "", **more)
        if self.name == "duckdb":
            connection = duckdb.connect(to.name)
            return connection if autocommit else connection.begin()
        if to.kind == "postgres":
            connection = sys.modules[self.name].connect(**login, dbname=to.name)
            connection.autocommit = autocommit
            return connection
        if self.name == "pymysql":
            return pymysql.connect(**login, database=to.name, autocommit=autocommit)
        pure = self.name.endswith("pure")
        return mysql.connector.connect(**login, database=to.name, autocommit=autocommit, use_pure=pure)

    def cursor(self, connection):
        # DuckDB's cursor is another connection.
        return connection if self.name == "duckdb" else connection.cursor()

    @contextmanager
    def session(self, **options):
        with closing(self.connect(**options)) as connection:
            yield connection, self.cursor(connection)

    def filled(self):
        """The tables that really have rows."""
        with self.session(autocommit=True) as (_, cursor):
            return {name for name in "abc" if (cursor.execute(f"SELECT * FROM {name}"), cursor.fetchall())[1]}


def loadable(names):
    """The connector's extension may not load after OpenSSL has. A test below runs it apart."""
    return [name for name in names if name != "connector-c" or mysql.connector.HAVE_CEXT]


@pytest.fixture(params=loadable(SERVERS))
def driver(request):
    return Driver(request.param, request.getfixturevalue(SERVERS[request.param]))


def only(*names):
    return pytest.mark.parametrize("driver", loadable(names), indirect=True)


def test_a_star_and_an_insert_without_columns_use_the_live_schema(driver):
    with watching() as seen, driver.session() as (connection, cursor):
        cursor.execute(f"INSERT INTO a SELECT * FROM orders WHERE amount > {driver.mark}", [15])
        count = cursor.rowcount
        connection.commit()
    written = seen.outputs["a"]
    assert (written.namespace, written.name, written.origin) == (
        driver.namespace,
        f"{driver.prefix}a",
        "observed",
    )
    assert seen.columns == {"a.k": {"orders.id"}, "a.v": {"orders.amount"}}
    assert [one.name for one in seen.inputs["orders"].columns] == ["id", "amount"]
    assert driver.name == "duckdb" or count == written.rows == 2
    assert "15" not in seen.statements[0].sql


def test_a_result_gives_its_tables_columns_and_is_left_whole(driver):
    with watching() as seen, driver.session() as (_, cursor):
        cursor.execute("SELECT * FROM orders ORDER BY id")
        assert [tuple(row) for row in cursor.fetchall()] == [(1, 10), (2, 20), (3, 30)]
    assert [one.name for one in seen.inputs["orders"].columns] == ["id", "amount"]
    assert not seen.outputs


STORIES = {
    "rolled back": ["a", "rollback"],
    "never committed": ["a", "commit", "begin", "b"],
    "the same statement again": ["a", "rollback", "begin", "a", "commit", "begin", "b", "rollback"],
    "in words": ["a", "COMMIT", "BEGIN", "b", "ROLLBACK"],
    "savepoints": ["a", "SAVEPOINT s", "b", "ROLLBACK TO SAVEPOINT s", "c", "RELEASE SAVEPOINT s", "commit"],
    "released and rolled back": ["a", "SAVEPOINT s", "b", "RELEASE SAVEPOINT s", "rollback"],
    "an error and a commit": ["a", "fail", "commit"],
    "an error within a savepoint": ["a", "SAVEPOINT s", "fail", "ROLLBACK TO SAVEPOINT s", "commit"],
    "a definition midway": ["a", "CREATE INDEX i ON c (v)", "b", "rollback"],
}


@pytest.mark.parametrize("story", STORIES)
def test_the_outputs_are_the_tables_that_really_changed(driver, story):
    if driver.name == "duckdb" and "SAVEPOINT s" in STORIES[story]:
        story = "in words"
    with watching() as seen, driver.session() as (connection, cursor):
        for step in STORIES[story]:
            if step in ("commit", "rollback"):
                with suppress(duckdb.TransactionException):
                    getattr(connection, step)()
            elif step == "begin":
                driver.name == "duckdb" and connection.begin()
            elif step == "fail":
                with pytest.raises(Exception, match=r"(?i)duplicate|unique"):
                    cursor.execute("INSERT INTO c VALUES (1, 1), (1, 1)")
            else:
                cursor.execute(step if len(step) > 1 else f"INSERT INTO {step} SELECT * FROM orders")
    assert set(seen.outputs) == driver.filled()
    assert set(seen.inputs) == {"orders"}


def test_autocommit_needs_no_commit_but_may_hold_a_transaction(driver):
    with watching() as seen, driver.session(autocommit=True) as (_, cursor):
        for key in range(3):
            cursor.execute(f"INSERT INTO a VALUES ({driver.mark}, 0)", [key])
        for statement in ("BEGIN", "INSERT INTO b VALUES (1, 1)", "ROLLBACK"):
            cursor.execute(statement)
        for key in range(3):
            cursor.execute(f"INSERT INTO c VALUES ({driver.mark}, 0)", [key])
    assert set(seen.outputs) == driver.filled() == {"a", "c"}
    assert driver.name == "duckdb" or seen.outputs["a"].rows == seen.outputs["c"].rows == 3


def test_repeats_are_counted_and_their_values_left_out(driver):
    with watching() as seen, driver.session() as (connection, cursor):
        cursor.executemany(
            f"INSERT INTO a VALUES ({driver.mark}, {driver.mark})", [(n, 777) for n in range(50)]
        )
        for key in range(50):
            cursor.execute(f"INSERT INTO b VALUES ({key}, -777);")
            cursor.execute(f"INSERT INTO c VALUES ({driver.mark}, {driver.mark})", (key, 777))
        connection.commit()
    assert len(seen.statements) == 3
    assert "777" not in repr(seen.sessions)
    assert driver.name == "duckdb" or [one.rows for one in seen.outputs.values()] == [50, 50, 50]


def test_lineage_passes_through_a_temporary_table_that_is_used_twice(driver):
    with watching() as seen, driver.session(autocommit=True) as (_, cursor):
        for target, column in (("a", "id"), ("b", "amount")):
            cursor.execute(f"CREATE TEMPORARY TABLE t AS SELECT {column} AS x FROM orders")
            cursor.execute(f"INSERT INTO {target} (k) SELECT * FROM t")
            cursor.execute("DROP TABLE t")
    assert seen.columns == {"a.k": {"orders.id"}, "b.k": {"orders.amount"}}
    assert (set(seen.inputs), set(seen.outputs)) == ({"orders"}, {"a", "b"})


def test_a_connection_made_before_the_attempt_is_observed(driver):
    with watching() as seen:
        with noting(None):
            connection = driver.connect(autocommit=True)
            driver.cursor(connection).execute("CREATE TEMPORARY TABLE t AS SELECT * FROM orders")
        with closing(connection):
            driver.cursor(connection).execute("INSERT INTO a SELECT * FROM t")
    assert (set(seen.inputs), set(seen.outputs)) == (set(), {"a"})


def test_a_connection_that_the_task_drops_is_freed(driver):
    with watching():
        connection = driver.connect()
        driver.cursor(connection).execute("INSERT INTO a SELECT * FROM orders")
        alive = weakref.ref(connection)
        connection.close()
        del connection
        gc.collect()
        assert alive() is None


@only("sqlite3", "psycopg", "psycopg2", "pymysql", "connector-c")
def test_pandas_through_sqlalchemy(driver):
    scheme = {"sqlite3": "sqlite", "pymysql": "mysql+pymysql", "connector-c": "mysql+mysqlconnector"}
    url = f"{scheme.get(driver.name, f'postgresql+{driver.name}')}://"
    url += "/" * (driver.name == "sqlite3") + driver.database.uri.partition("://")[2]
    with watching() as seen:
        engine = sqlalchemy.create_engine(url)
        frame = pandas.read_sql("orders", engine)
        frame.to_sql("copy", engine, index=False)
        frame.to_sql("copy", engine, index=False, if_exists="replace", method="multi")
        with engine.connect() as connection:
            connection.execute(sqlalchemy.text("INSERT INTO a VALUES (1, 1)"))
        engine.dispose()
    assert (set(seen.inputs), set(seen.outputs)) == ({"orders"}, {"copy"})
    copy = seen.outputs["copy"]
    assert ([one.name for one in copy.columns], copy.rows, copy.lineage) == (["id", "amount"], 3, {})


@only("psycopg", "psycopg2")
def test_postgres_finds_tables_along_the_search_path(driver):
    driver.database.query('CREATE SCHEMA mart; CREATE TABLE mart."Facts" (x INT, y INT)')
    with watching() as seen, driver.session() as (connection, cursor):
        cursor.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        cursor.execute("SET LOCAL search_path TO mart, public")
        cursor.execute('INSERT INTO "Facts" SELECT * FROM Orders')
        connection.commit()
        cursor.execute("CREATE TABLE d (x INT)")
        cursor.execute("CREATE TABLE e (x INT); SET search_path = mart; CREATE TABLE f (x INT); COMMIT")
    names = {one.name.partition(".")[2] for one in [*seen.inputs.values(), *seen.outputs.values()]}
    assert names == {"public.orders", "mart.Facts", "public.d", "public.e", "mart.f"}
    assert seen.columns["Facts.y"] == {"orders.amount"}


@only("psycopg", "psycopg2")
def test_a_lookup_that_is_refused_leaves_the_transaction_usable(driver):
    role = f"role_{driver.database.name}"
    driver.database.query(
        f"CREATE ROLE {role}; GRANT ALL ON orders, a TO {role}; REVOKE SELECT ON pg_attribute FROM PUBLIC"
    )
    with watching(gaps=True) as seen, driver.session() as (connection, cursor):
        cursor.execute(f"SET ROLE {role}")
        cursor.execute("INSERT INTO a SELECT * FROM orders")
        connection.commit()
    assert set(seen.outputs) == driver.filled() == {"a"}
    assert not seen.columns


@only("psycopg2")
def test_psycopg2s_helpers_pools_and_factories(driver, tmp_path):
    from psycopg2.sql import SQL, Identifier, Literal

    to, path = driver.database, tmp_path / "rows"
    path.write_text("1\t1\n2\t2\n")
    with watching() as seen:
        pool = psycopg2.pool.SimpleConnectionPool(
            1, 1, to.uri, connection_factory=psycopg2.extras.RealDictConnection
        )
        with pool.getconn() as connection, connection.cursor() as cursor, path.open() as file:
            assert isinstance(connection, psycopg2.extras.RealDictConnection)
            psycopg2.extras.execute_values(cursor, "INSERT INTO a VALUES %s", [(n, 777) for n in range(250)])
            psycopg2.extras.execute_batch(cursor, "UPDATE a SET v = %s WHERE k = %s", [(777, 1), (777, 2)])
            cursor.copy_from(file, "b")
            cursor.execute(SQL("INSERT INTO {} VALUES (1, {})").format(Identifier("c"), Literal(777)))
            cursor.execute(cursor.mogrify("INSERT INTO c VALUES (2, %s)", [777]))
            with connection.cursor("named") as named:
                named.execute("SELECT id FROM orders ORDER BY id")
                assert named.fetchone() == {"id": 1}
        pool.closeall()
    assert {name: one.rows for name, one in seen.outputs.items()} == {"a": 250, "b": 2, "c": 2}
    assert set(seen.inputs) == {"orders"}
    assert "777" not in repr([one.sql for one in seen.statements])


@only("psycopg")
def test_psycopgs_blocks_copies_streams_and_pipelines(driver):
    with watching() as seen, driver.session(autocommit=True) as (connection, cursor):
        with connection.transaction():
            with cursor.copy("COPY a (k, v) FROM STDIN") as copy:
                copy.write_row((1, 1))
            with connection.transaction():
                connection.execute("INSERT INTO b VALUES (1, 1)")
                raise psycopg.Rollback
        with connection.pipeline(), connection.transaction():
            connection.execute("INSERT INTO c SELECT * FROM a")
        assert len(list(cursor.stream("SELECT id FROM orders"))) == 3
    assert set(seen.outputs) == driver.filled() == {"a", "c"}
    assert (set(seen.inputs), seen.outputs["a"].rows) == ({"a", "orders"}, 1)


@only("psycopg")
def test_psycopg_async(driver):
    async def work():
        async with await psycopg.AsyncConnection.connect(driver.database.uri) as connection:
            await connection.execute("INSERT INTO b VALUES (1, 1)")
            await connection.rollback()
            cursor = await connection.execute("INSERT INTO a SELECT * FROM orders RETURNING k")
            assert len(await cursor.fetchall()) == 3
            async with cursor.copy("COPY c FROM STDIN") as copy:
                await copy.write_row((1, 1))
            assert [row async for row in cursor.stream("SELECT k FROM c")] == [(1,)]

    with watching() as seen:
        asyncio.run(work())
    assert set(seen.outputs) == driver.filled() == {"a", "c"}
    assert seen.columns == {"a.k": {"orders.id"}, "a.v": {"orders.amount"}}


@only("pymysql", "connector-c", "connector-pure")
def test_mysql_follows_use_and_keeps_what_the_last_statement_left(driver):
    other = driver.database.sibling().name
    with watching() as seen, driver.session() as (connection, cursor):
        cursor.execute("UPDATE orders SET amount = 0")
        cursor.execute("INSERT INTO a SELECT 1, ROW_COUNT()")
        cursor.execute(f"USE `{other}`")
        cursor.execute(f"CREATE TABLE d AS SELECT * FROM {driver.database.name}.orders")
        cursor.execute("INSERT INTO d VALUES (9, 9)")
        if driver.name == "pymysql":
            connection.autocommit(True)
        else:
            connection.autocommit = True
    assert driver.database.query("SELECT v FROM a") == [(3,)]
    assert (seen.outputs["d"].name, seen.outputs["d"].rows) == (f"{other}.d", 4)
    assert seen.columns["d.amount"] == {"orders.amount"}


@only("connector-c", "connector-pure")
def test_connectors_prepared_cursors_and_pools(driver):
    with watching() as seen, driver.session(pool_name=driver.database.name, pool_size=1) as (connection, _):
        with closing(connection.cursor(prepared=True)) as cursor:
            cursor.execute("INSERT INTO a SELECT * FROM orders WHERE id > ?", [1])
        connection.commit()
        connection.cursor(dictionary=True).execute("INSERT INTO b VALUES (1, 1)")
    assert set(seen.outputs) == driver.filled() == {"a"}
    assert seen.columns["a.v"] == {"orders.amount"}


@pytest.mark.usefixtures("mariadb_server")
def test_connectors_extension_where_it_must_be_the_first_to_load_openssl():
    main = "import _mysql_connector, sys, pytest; sys.exit(pytest.main())"
    command = [sys.executable, "-c", main, "-q", "-k", "connector-c", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@only("sqlite3")
def test_sqlite_keeps_the_users_factories_and_callbacks(driver):
    class Rows(sqlite3.Cursor):
        pass

    class Mine(sqlite3.Connection):
        def cursor(self):
            return super().cursor(Rows)

    traced = []
    with watching() as seen, closing(driver.connect(factory=Mine)) as connection:
        assert isinstance(connection, Mine) and isinstance(connection.cursor(), Rows)
        connection.row_factory = sqlite3.Row
        assert connection.execute("SELECT id FROM orders").fetchone()["id"] == 1
        connection.set_trace_callback(traced.append)
        with connection:
            connection.cursor().execute("INSERT INTO a SELECT * FROM orders")
        with suppress(KeyError), connection:
            connection.execute("SELECT 1").execute("INSERT INTO b VALUES (1, 1)")
            raise KeyError
    assert set(seen.outputs) == driver.filled() == {"a"}
    assert not [one for one in traced if "PRAGMA" in one]


@only("sqlite3")
def test_sqlite_scripts_attachments_and_pandas(driver, tmp_path):
    with watching() as seen, closing(driver.connect()) as connection:
        pandas.read_sql("SELECT * FROM orders", connection).to_sql("Copy", connection, index=False)
        connection.execute("ATTACH ? AS other", [str(tmp_path / "other.db")])
        connection.executescript("""
            CREATE TABLE other.orders (x, y);
            CREATE TRIGGER noted AFTER DELETE ON a BEGIN INSERT INTO c VALUES (1, 1); END;
            INSERT INTO other.orders SELECT * FROM orders;
            BEGIN; INSERT INTO b VALUES (1, 1); ROLLBACK;
        """)
    assert set(seen.outputs) == {"copy", "orders"}
    assert seen.outputs["orders"].namespace == f"sqlite://{tmp_path}/other.db"
    assert seen.columns == {"orders.x": {"orders.id"}, "orders.y": {"orders.amount"}}


@only("sqlite3")
def test_sqlite_counts_only_the_repeats_that_were_committed(driver):
    with watching() as seen, closing(driver.connect()) as connection:
        for key in range(40):
            connection.execute("INSERT INTO a VALUES (?, 0)", [key])
            connection.execute(f"INSERT INTO b VALUES ({key}, {'NULL' if key > 30 else key})")
            connection.rollback() if key % 4 == 3 else connection.commit()
    assert [one.rows for one in seen.outputs.values()] == [30, 30]
    assert driver.database.query("SELECT count(*) FROM b") == [(30,)]


@only("sqlite3")
@pytest.mark.parametrize(
    "rest",
    [
        "(SELECT max(id) FROM orders), 'a')",
        "999, 'it''s' || (SELECT max(id) FROM orders))",
        "999, (SELECT '(' || max(id) FROM orders))",
    ],
)
@pytest.mark.parametrize("ending", ["commit", "rollback", "autocommit"])
def test_sqlite_sees_a_query_among_inserts_that_start_alike(driver, rest, ending):
    with watching() as seen, closing(driver.connect(autocommit=ending == "autocommit")) as connection:
        for key in range(40):
            connection.execute("INSERT INTO a VALUES (" + (rest if key == 30 else f"{-key}, 'FROM b')"))
        if ending != "autocommit":
            getattr(connection, ending)()
    [(rows,)] = driver.database.query("SELECT count(*) FROM a")
    assert {name: one.rows for name, one in seen.outputs.items()} == ({"a": rows} if rows else {})
    assert set(seen.inputs) - {"orders"} == set()
    assert ending == "rollback" or "orders" in seen.inputs


@only("sqlite3")
def test_sqlite_counts_the_repeats_of_each_cursor_across_a_rollback(driver):
    with watching() as seen, closing(driver.connect()) as connection:
        first, second = connection.cursor(), connection.execute("")
        for key in range(40):
            first.execute("INSERT INTO a VALUES (?, 0)", [key])
            second.execute(f"INSERT INTO b VALUES ({key}, 'x')")
            if key == 9:
                connection.rollback()
        second.execute("INSERT INTO b VALUES (100, (SELECT max(id) FROM orders))")
        connection.commit()
    assert driver.database.query("SELECT count(*) FROM b") == [(31,)]
    assert {name: one.rows for name, one in seen.outputs.items()} == {"a": 30, "b": 31}
    assert "orders" in seen.inputs


def test_databases_in_memory_or_in_temporary_files_are_left_out():
    with watching() as seen, tempfile.TemporaryDirectory() as folder:
        for path in (":memory:", f"{folder}/scratch.db", "file:x?mode=memory"):
            with closing(sqlite3.connect(path, uri=True, isolation_level=None)) as connection:
                connection.execute("CREATE TABLE t (x)")
    assert not seen.sessions


@only("sqlite3")
def test_memory_is_bounded_and_the_loss_is_reported(driver, monkeypatch):
    monkeypatch.setattr(logs, "MAX_STATEMENTS", 40)
    with watching(gaps=True) as seen, closing(driver.connect()) as connection, connection:
        connection.execute("INSERT INTO a VALUES " + ", ".join(f"({n}, abs(1))" for n in range(30_000)))
        for number in range(100):
            connection.execute(f"SELECT id AS name_{number} FROM orders")
    assert len(seen.statements) == 40
    assert seen.outputs["a"].rows == 30_000 and len(seen.statements[0].sql) < 100
    assert seen.gaps == ("Only the first 40 different SQL statements were noted.",)


@only("duckdb")
def test_duckdb_still_finds_the_callers_data_frames(driver):
    d = pandas.DataFrame({"x": [1, 2]})
    with watching() as seen, driver.session(autocommit=True) as (connection, _):
        assert duckdb.sql("SELECT sum(x) FROM d").fetchall() == [(3,)]
        assert duckdb.execute("SELECT sum(x) FROM d").fetchall() == [(3,)]
        connection.register("registered", d)
        connection.execute("CREATE TABLE d AS SELECT * FROM d JOIN registered USING (x)")
        connection.execute("INSERT INTO a (k) SELECT * FROM d")
        connection.append("b", pandas.DataFrame({"k": [1], "v": [1]}))
    assert (set(seen.inputs), set(seen.outputs)) == ({"d"}, {"a", "b", "d"})
    assert seen.columns == {"a.k": {"d.x"}}


@only("duckdb")
def test_duckdbs_files_and_relations(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("x,y\n1,2\n")
    with watching() as seen, driver.session(autocommit=True) as (connection, _):
        duckdb.sql("CREATE OR REPLACE TABLE staged AS SELECT x + 1 AS z FROM 'in.csv'")
        duckdb.sql("COPY staged TO 'out.parquet'")
        connection.read_csv("in.csv").filter("x > 0").select("x, y").insert_into("a")
        connection.table("orders").aggregate("sum(amount) AS total").write_csv("total.csv")
        connection.sql("SELECT id FROM orders").create("ids")
        connection.table("b").insert([1, 1])
        connection.table("c").update({"v": duckdb.ConstantExpression(1)})
    assert seen.outputs["out.parquet"].name == str(tmp_path / "out.parquet")
    assert set(seen.outputs) == {"out.parquet", "total.csv", "a", "b", "c", "ids"}
    assert seen.columns == {
        "out.parquet.z": {"in.csv.x"},
        "a.k": {"in.csv.x"},
        "a.v": {"in.csv.y"},
        "total.csv.total": {"orders.amount"},
        "ids.id": {"orders.id"},
    }


@only("duckdb")
def test_duckdb_names_an_attached_table_as_its_own_file_would(driver):
    with watching() as seen, closing(duckdb.connect()) as connection:
        connection.execute(f"ATTACH '{driver.database.name}' AS other")
        connection.execute("INSERT INTO other.a SELECT * FROM other.orders")
        connection.execute("USE other")
        connection.execute("INSERT INTO b SELECT * FROM orders")
    assert {(one.namespace, one.name) for one in seen.outputs.values()} == {
        (driver.namespace, f"data.main.{name}") for name in "ab"
    }
    assert seen.columns["a.v"] == seen.columns["b.v"] == {"orders.amount"}


@only("sqlite3")
def test_a_hooks_statements_are_parsed_and_noted_once(driver):
    hook = SqliteHook(connection=Connection("db", conn_type="sqlite", host=driver.database.name))
    with watching() as seen:
        assert [len(chunk) for chunk in hook.get_df_by_chunks("SELECT id FROM orders", chunksize=2)] == [2, 1]
        hook.run("INSERT INTO a SELECT * FROM orders")
        hook.insert_rows("b", [(1, 1)])
        with closing(hook.get_conn()) as connection:
            connection.execute("SELECT * FROM c")
    assert [one.origin for one in seen.statements] == ["parsed", "parsed", "parsed", "observed"]


@only("sqlite3")
def test_a_hook_on_a_driver_that_is_not_observed(driver):
    to = Connection("db", conn_type="mssql", host="warehouse", schema="sales")
    with watching() as seen:

        class Hook(DbApiHook):
            def get_conn(self):
                return sqlite3.Connection(driver.database.name)

        hook = Hook(connection=to)
        hook.run(["INSERT INTO a (k) SELECT id FROM orders", "DELETE FROM b"])
        assert len(hook.get_df("SELECT * FROM c")) == 0
        with pytest.raises(sqlite3.OperationalError):
            hook.run("INSERT INTO missing VALUES (1)")
    written = seen.outputs["a"]
    assert (written.namespace, written.name, written.origin) == (
        "mssql://warehouse:1433",
        "sales.dbo.a",
        "parsed",
    )
    assert (set(seen.inputs), set(seen.outputs)) == ({"orders", "c"}, {"a", "b"})


class OtherDialect(SQLiteDialect_pysqlite):
    driver = "other"
    supports_statement_cache = True


@only("sqlite3")
def test_sqlalchemy_on_a_driver_that_is_not_observed(driver):
    sqlalchemy.dialects.registry.impls["sqlite.other"] = lambda: OtherDialect
    path = driver.database.name
    with watching() as seen:
        engine = sqlalchemy.create_engine(f"sqlite+other:///{path}", creator=lambda: sqlite3.Connection(path))
        with engine.begin() as connection:
            connection.exec_driver_sql("INSERT INTO a (k) SELECT id FROM orders")
            with connection.begin_nested() as nested:
                connection.exec_driver_sql("INSERT INTO b VALUES (1, 1)")
                nested.rollback()
        with engine.connect() as connection:
            connection.exec_driver_sql("INSERT INTO c VALUES (1, 1)")
        engine.dispose()
    assert set(seen.outputs) == driver.filled() == {"a"}
    assert (seen.outputs["a"].namespace, seen.columns) == (driver.namespace, {"a.k": {"orders.id"}})


def test_the_statement_that_failed_is_noted_and_gives_no_dataset(driver):
    sql = "INSERT INTO a SELECT nope FROM orders"
    with watching() as seen, driver.session() as (_, cursor), pytest.raises(Exception, match="nope"):
        cursor.execute(sql)
    assert [(one.sql, one.failed) for one in seen.statements] == [(sql, True)]
    assert not seen.inputs and not seen.outputs


def test_what_sql_made_and_the_task_deleted_is_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("x\n1\n")
    with watching() as seen:
        with closing(sqlite3.connect("work.db")) as connection:
            connection.execute("CREATE TABLE w (x)")
        with duckdb.connect("work.duckdb") as connection:
            connection.execute("CREATE TABLE t AS SELECT x FROM 'in.csv'")
            connection.execute("COPY t TO 'part.csv'")
            connection.execute("COPY (SELECT x FROM 'part.csv') TO 'out.csv'")
        for name in ("work.db", "work.duckdb", "part.csv"):
            (tmp_path / name).unlink()
    assert (set(seen.inputs), set(seen.outputs)) == ({"in.csv"}, {"out.csv"})
    assert seen.columns == {"out.csv.x": {"in.csv.x"}}
