"""The harness: bounds, faults, and patching at import."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.machinery import SourceFileLoader

from cauce.lineage.observing import notebook
from cauce.lineage.observing.notebook import Notebook, noting
from cauce.lineage.observing.patching import Patches
from cauce.model.lineage import Column, Footprint, Session, Statement, Touch
from cauce.worker.masking import Masker


def file(name, **fields):
    return Touch("file", name, True, "observed", **fields)


def test_threads_share_a_bounded_notebook():
    noted = Notebook()
    assert noted.footprint() is None
    with noting(noted), ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda n: notebook.current().touch(file(f"/{n // 2}")), range(notebook.MAX_TOUCHES * 4))
        )
    footprint = noted.footprint()
    assert len({touch.name for touch in footprint.touches}) == len(footprint.touches) == notebook.MAX_TOUCHES
    assert footprint.gaps == ("Only the first 2000 datasets were noted.",)


def test_what_cannot_be_sent_is_left_out_alone():
    noted = Notebook()
    for touch in (file("/a", rows=1 << 70), file("/b", columns=(Column(3),)), file("/c")):
        noted.touch(touch)
    noted.session(Session("sqlite", "sqlite", statements=(Statement("x" * notebook.MAX_BYTES, "observed"),)))
    noted.job_facets |= {"bad": {"text": "\udc80"}, "good": {"number": 1}}
    footprint = noted.footprint()
    assert (footprint.touches, footprint.sessions) == ((file("/c"),), ())
    assert footprint.job_facets == {"good": {"number": 1}}
    assert len(footprint.gaps) == 4


def shout(module, patches):
    patches.wrap(module, "greet", lambda original, name: original(name).upper())


def break_down(module, patches):
    raise KeyError("hunter2")


def test_a_module_is_patched_as_it_is_imported_and_never_before(tmp_path, monkeypatch):
    (tmp_path / "greeter.py").write_text("greet = lambda name: f'hello {name}'")
    (tmp_path / "greeter_user.py").write_text("import greeter_other; from greeter import greet")
    (tmp_path / "greeter_other.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    patches = Patches({"greeter": f"{__name__}:shout", "greeter_other": f"{__name__}:break_down"})
    with noting(noted := Notebook()):
        patches.apply()
        assert "greeter" not in sys.modules
        user = import_module("greeter_user")
        patches.undo()
    assert user.greet("ana") == "HELLO ANA"
    greeter = sys.modules["greeter"]
    assert greeter.greet("ana") == "hello ana"
    assert type(greeter.__loader__) is type(greeter.__spec__.loader) is SourceFileLoader
    assert noted.footprint().gaps == ("Patches._patch failed with KeyError.",)


def test_a_password_that_is_also_the_databases_name_does_not_rename_its_tables():
    masker = Masker()
    masker.add("postgres")
    table = Touch("postgres://postgres:5432", "postgres.public.t", True, "declared")
    session = Session(
        "postgres", table.namespace, "postgres", (), (Statement("SELECT 'postgres'", "parsed"),)
    )
    masked = masker.footprint(Footprint((table, file("/var/postgres/a.csv")), (session,)))
    assert masked.touches == (table, file("/var/postgres/a.csv"))
    assert masked.sessions == (
        Session("postgres", table.namespace, "postgres", (), (Statement("SELECT '***'", "parsed"),)),
    )


def test_masked_sql_can_still_be_parsed_and_holds_no_quoted_secret():
    masker = Masker()
    for secret in ("airflow", "it's-1"):
        masker.add(secret)
    sql = "INSERT INTO airflow_runs SELECT {}, {}, {} FROM '/opt/airflow/a.csv' -- {}"
    given = sql.format("'airflow'", "'it''s-1'", "'pg://me:airflow@db'", "airflow")
    footprint = Footprint(sessions=(Session("duckdb", "", statements=(Statement(given, "parsed"),)),))
    [statement] = masker.footprint(footprint).sessions[0].statements
    assert statement.sql == sql.format("'***'", "'***'", "'pg://me:***@db'", "***")
