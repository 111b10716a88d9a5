import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cauce.cli.app import app
from cauce.model.problems import Refusal

CASES = json.loads(Path(__file__).with_name("lineage_sql_cases.json").read_text())


@pytest.fixture
def explain(tmp_path):
    def run(sql, *options, dialect="postgres", schema=None):
        if schema is not None:
            (tmp_path / "schema.json").write_text(json.dumps(schema))
            options += ("--schema", str(tmp_path / "schema.json"))
        command = ["lineage", "sql", "--dialect", dialect, *options]
        return CliRunner().invoke(app, command, input=sql, catch_exceptions=False)

    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(explain, case):
    done = explain(case["sql"], "--json", dialect=case["dialect"], schema=case.get("schema"))
    expected = {key: case[key] for key in ("inputs", "outputs", "columns")}
    assert (done.exit_code, json.loads(done.stdout)) == (0, {**expected, "unparsed": []})


def test_a_nested_schema_in_a_dialect_of_capitals(explain):
    sql = "\ufeffcreate table x as select * -- all\rfrom raw.orders".encode()
    done = explain(sql, "--json", dialect="snowflake", schema={"raw": {"orders": ["id"]}})
    assert json.loads(done.stdout)["columns"] == {"X.ID": ["RAW.ORDERS.ID"]}


def test_what_cannot_be_parsed_is_shown_with_the_rest(explain):
    done = explain("INSERT INTO t (a) SELECT b FROM s; CALL refresh()")
    assert done.exit_code == 1
    assert done.stdout.split()[:8] == ["Reads:", "s", "Writes:", "t", "COLUMN", "FROM", "t.a", "s.b"]
    assert done.stdout.endswith("is decided inside the database.\nCALL refresh()\n")


@pytest.mark.parametrize(
    ("sql", "options", "message"),
    [
        ("", {"dialect": "postgre"}, "no dialect 'postgre'. Choose from: .*postgres"),
        ("", {"schema": {"orders": 3}}, "orders should have columns"),
        (b"SELECT '\xe9'", {}, "not UTF-8"),
    ],
)
def test_refusals(explain, sql, options, message):
    with pytest.raises(Refusal, match=message):
        explain(sql, **options)
