from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.lineage import sqltext
from cauce.lineage.sql import analyse, analysis, publishable
from cauce.model.lineage import Column, Session, Statement

TABLES = {
    name: tuple(map(Column, columns.split()))
    for name, columns in {
        "orders": "id customer_id amount status",
        "customers": "id name country",
        "t": "a b",
    }.items()
}
CASES = Path(__file__).with_name("statements.txt").read_text().strip().split("\n\n")[1:]


def read(*statements, dialect="postgres", namespace="", **more):
    made = (Statement(one, "parsed") if isinstance(one, str) else one for one in statements)
    return analyse(Session(dialect, namespace, statements=tuple(made), **more))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[:60])
def test_statement(case):
    first, *expected = (line.strip() for line in case.splitlines())
    dialect, sql = first.split(" ", 1)
    found = read(sql, dialect=dialect.rstrip("+"), tables=TABLES if "+" in dialect else {})
    tables = [*(one.name for one in found.inputs), ">", *(one.name for one in found.outputs)]
    columns = " ".join(
        f"{output.name}.{column}=" + ",".join(sorted({f"{one.dataset.name}.{one.column}" for one in sources}))
        for output in found.outputs
        for column, sources in output.lineage.items()
    )
    assert [
        " ".join(tables),
        *filter(None, [columns]),
        *(f"! {one.reason}" for one in found.unparsed),
    ] == expected


def test_each_source_says_how_it_was_used():
    [output] = read(
        """CREATE TABLE x AS SELECT c.id, md5(name) AS hidden, sum(amount) + 1 AS total,
        CASE WHEN country = 'a' THEN c.id END AS picked, rank() OVER (ORDER BY c.id) AS place
        FROM orders o JOIN customers c ON c.id = customer_id
        WHERE status = 'paid' GROUP BY 1 ORDER BY total""",
        tables=TABLES,
    ).outputs
    assert {
        name: [(s.column, s.type, s.subtype, s.masking) for s in all] for name, all in output.lineage.items()
    } == {
        "id": [("id", "DIRECT", "IDENTITY", False)],
        "hidden": [("name", "DIRECT", "TRANSFORMATION", True)],
        "total": [("amount", "DIRECT", "AGGREGATION", False)],
        "picked": [("country", "INDIRECT", "CONDITIONAL", False), ("id", "DIRECT", "TRANSFORMATION", False)],
        "place": [("id", "INDIRECT", "WINDOW", False)],
    }
    assert {(one.column, one.subtype) for one in output.influences} == {
        *(
            ("id", "JOIN"),
            ("customer_id", "JOIN"),
            ("status", "FILTER"),
            ("id", "GROUP_BY"),
            ("amount", "SORT"),
        ),
    }


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("INSERT INTO t VALUES (1)", None),
        ("CREATE TABLE t (a int); ALTER TABLE t ADD b int", "CREATE"),
        ("TRUNCATE t", "TRUNCATE"),
        ("TRUNCATE t; INSERT INTO t VALUES (1)", "OVERWRITE"),
        ("DROP TABLE t; CREATE TABLE t (a int)", "OVERWRITE"),
        ("INSERT INTO t VALUES (1); DROP TABLE t", "DROP"),
        ("ALTER TABLE s RENAME TO t", "RENAME"),
    ],
)
def test_what_became_of_a_table(script, change):
    [output] = read(script).outputs
    assert (output.name, output.change, output.previous and output.previous.name) == (
        "t",
        change,
        "s" if change == "RENAME" else None,
    )


def test_a_rollback_takes_back_a_table_but_not_a_file():
    statements = ("INSERT INTO t SELECT * FROM a", "COPY b TO 'out.csv'")
    found = read(
        *(Statement(sql, "observed", kept=False) for sql in statements), dialect="duckdb", folder="/data"
    )
    assert [[one.name for one in side] for side in (found.inputs, found.outputs)] == [
        ["a", "b"],
        ["/data/out.csv"],
    ]


def test_a_table_in_another_schema_does_not_borrow_its_namesakes_columns():
    assert not read("CREATE TABLE x AS SELECT * FROM staging.orders", tables=TABLES).outputs[0].lineage


def test_statements_that_differ_in_their_values_are_parsed_once(monkeypatch):
    parsed, parse = [], analysis.parse
    monkeypatch.setattr(analysis, "parse", lambda *given: parsed.append(given) or parse(*given))
    found = read(
        *(Statement(f"INSERT INTO t1 VALUES ({n}, 'it''s {n}')", "observed", 1) for n in range(10_000))
    )
    assert (len(parsed), found.outputs[0].name, found.outputs[0].rows) == (1, "t1", 10_000)


def test_one_unreadable_statement_costs_only_itself():
    deep = "SELECT " + "(" * 5_000 + "1" + ")" * 5_000
    long = "INSERT INTO t (a) " + " UNION ALL ".join(f"SELECT a FROM s{n % 2}" for n in range(1_500))
    found = read(deep, "SELECT 'open", long, dialect="one that sqlglot lacks")
    assert [one.sql for one in found.unparsed] == [deep, "SELECT 'open"]
    assert len(found.outputs[0].lineage["a"]) == 2


@settings(max_examples=150, deadline=None)
@given(st.sampled_from(CASES), st.data())
def test_damaged_sql_never_raises(case, data):
    dialect, *words = case.splitlines()[0].split()
    del words[data.draw(st.integers(0, len(words) - 1))]
    words.insert(
        data.draw(st.integers(0, len(words))), data.draw(st.sampled_from([*words, "'", "(", ";", "%s"]))
    )
    found = read(" ".join(words), dialect=dialect.rstrip("+"), tables=TABLES)
    assert all(one.name for one in found.inputs + found.outputs)


@pytest.mark.parametrize(
    ("dialect", "one", "other", "alike"),
    [
        (
            "postgres",
            "SELECT a FROM t WHERE b = -1.5 AND c = 'x'",
            "SELECT a FROM t WHERE b = -2 AND c = 'y''; z'",
            True,
        ),
        ("mysql", r"INSERT INTO t VALUES ('a')", r"INSERT INTO t VALUES ('it\'s')", True),
        ("postgres", "SELECT a FROM t1 WHERE b = 1", "SELECT a FROM t2 WHERE b = 1", False),
        ("postgres", "SELECT a, b FROM t GROUP BY 1", "SELECT a, b FROM t GROUP BY 2", False),
        ("postgres", "UPDATE t SET a = 1", "UPDATE t SET a = b", False),
        ("sqlite", "INSERT INTO 'a' VALUES (1)", "INSERT INTO 'b' VALUES (1)", False),
        ("duckdb", "FROM read_csv('a')", "FROM read_csv('b')", False),
    ],
)
def test_only_values_make_no_difference(dialect, one, other, alike):
    assert (sqltext.shape(one, dialect) == sqltext.shape(other, dialect)) is alike
    assert bool(sqltext.pattern(one, dialect).fullmatch(other)) is alike


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "CREATE ROLE kept LOGIN ENCRYPTED PASSWORD 'hunter2''hunter2'"),
        ("postgres", "ALTER ROLE kept PASSWORD /* new */ $x$hunter2$x$"),
        ("postgres", "ALTER ROLE kept PASSWORD 'hunter2"),
        ("postgres", "DO $$ BEGIN CREATE ROLE kept PASSWORD 'hunter2'; END $$"),
        ("postgres", "DO $$ BEGIN EXECUTE 'CREATE ROLE kept PASSWORD ''hunter2'''; END $$"),
        ("postgres", "CREATE USER MAPPING FOR kept SERVER s OPTIONS (user 'u', password 'hunter2')"),
        ("postgres", "SELECT * FROM dblink('host=kept password=hunter2', 'SELECT 1') t(a int)"),
        ("postgres", "CREATE SUBSCRIPTION s CONNECTION 'postgres://kept:hunter2@host/db' PUBLICATION p"),
        ("postgres", "SELECT pgp_sym_encrypt(kept, 'hunter2') FROM t"),
        ("postgres", "UPDATE kept SET api_key = 'hunter2' -- password: hunter2"),
        ("mysql", r"CREATE USER 'kept'@'%' IDENTIFIED WITH a_plugin BY 'hunter2\'hunter2'"),
        ("mysql", 'GRANT ALL ON *.* TO kept IDENTIFIED BY "hunter2"'),
        ("mysql", "SET PASSWORD FOR kept = PASSWORD('hunter2')"),
        ("mysql", "CHANGE MASTER TO MASTER_USER='kept', MASTER_PASSWORD='hunter2'"),
        ("oracle", "CREATE USER kept IDENTIFIED BY hunter2"),
        ("redshift", "COPY kept FROM 's3://b/k' CREDENTIALS 'aws_access_key_id=hunter2;x=hunter2'"),
        ("redshift", "COPY kept FROM 's3://b/k' ACCESS_KEY_ID 'hunter2' SECRET_ACCESS_KEY 'hunter2'"),
        ("snowflake", "COPY INTO kept FROM 's3://b' CREDENTIALS = (AWS_KEY_ID = 'hunter2' X = 'hunter2')"),
        ("duckdb", "CREATE OR REPLACE SECRET kept (TYPE s3, KEY_ID 'hunter2', SECRET 'hunter2')"),
        ("duckdb", "SET s3_secret_access_key = 'hunter2'; SELECT 'kept'"),
        ("duckdb", "FROM 'https://kept/a.csv?X-Amz-Signature=hunter2&sig=hunter2'"),
        ("sqlite", "PRAGMA key = \"hunter2\"; SELECT 'kept'"),
    ],
)
def test_credentials_are_hidden(dialect, sql):
    shown = publishable(sql, dialect)
    assert "hunter2" not in shown and "kept" in shown
    assert "hunter2" not in repr(read(sql, dialect=dialect))


def test_other_text_is_published_as_it_is():
    sql = "CREATE TABLE tokens (password text PRIMARY KEY, kind text DEFAULT 'a'); SELECT token, 'b'"
    assert publishable(sql, "postgres") == sql
