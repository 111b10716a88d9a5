import textwrap

import pytest

from cauce.executors.local import LocalExecutor
from cauce.model.messages import Answer, GetVariable, Load, Reads, Release
from cauce.model.settings import Settings
from cauce.scheduler.files.import_paths import code_for
from cauce.scheduler.files.loading import Loader
from cauce.worker.loading.dependencies import recover
from cauce.worker.loading.stamps import stamp


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    with LocalExecutor(Settings(home=str(tmp_path_factory.mktemp("home")))) as executor:
        yield executor


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "dags").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def load(executor, folder, tmp_path):
    def answer(ask):
        return Answer(ask.asker, "1" if ask.question == GetVariable("count") else None)

    def load(source, observed=True):
        (file := folder / "flow.py").write_text(textwrap.dedent(source))
        journal = str(tmp_path / "journal") if observed else None
        executor.send([Load("only", code_for(file), journal=journal)])
        loaded = Loader(executor, answer).loaded()
        executor.send([Release("only")])
        return loaded

    return load


def seen(reads, folder, look):
    inside = (one.path for one in reads.sights if one.look == look and one.path.startswith(f"{folder}/"))
    return {path.removeprefix(f"{folder}/") for path in inside}


def test_notes_modules_templates_data_folders_variables_and_connections(load, folder):
    (folder / "helper.py").write_text("")
    (folder / "query.sql").write_text("SELECT 1")
    (folder / "configs").mkdir()
    (folder / "configs" / "a.yaml").write_text("a: 1")
    loaded = load("""
        import glob, os, yaml, helper
        from airflow import DAG
        from cauce.model.runtime import current
        from airflow.models import Variable
        from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

        for name in glob.glob("configs/*.yaml"):
            yaml.safe_load(open(name))
        os.path.exists("switch")
        Variable.get("colour", None)
        Variable.set("count", int(Variable.get("count")) + 1)
        current().connection("shop")
        with DAG("flow", schedule=None):
            SQLExecuteQueryOperator(task_id="query", conn_id="shop", sql="query.sql")
    """)
    reads = loaded.reads
    assert loaded.errors == []
    assert seen(reads, folder, "content") >= {"flow.py", "helper.py", "query.sql", "configs/a.yaml"}
    assert "switch" in seen(reads, folder, "presence")
    assert [one.path for one in reads.sights if one.look == "listing"] == [str(folder / "configs")]
    assert (reads.variables, reads.connections, reads.outside) == (("colour",), ("shop",), False)
    assert [one for one in reads.sights if "site-packages" in one.path or "/cauce/" in one.path] == []
    assert all(one.stamp == stamp(one.look, one.path) for one in reads.sights)


def test_a_failed_import_tells_what_it_missed(load, folder):
    loaded = load("""
        try:
            import absent
        except ImportError:
            open("absent.json")
    """)
    assert "FileNotFoundError" in loaded.errors[0].message
    assert "absent.json" in seen(loaded.reads, folder, "content")
    assert "absent.py" in seen(loaded.reads, folder, "presence")


def test_a_crashed_import_leaves_its_notes(load, folder, tmp_path):
    loaded = load("import os\nos.path.exists('switch')\nos._exit(3)")
    assert loaded.errors
    assert "switch" in seen(recover(tmp_path / "journal"), folder, "presence")


def test_what_an_import_writes_is_no_change_to_it(load, folder):
    (folder / "count").write_text("1")
    loaded = load("""
        import os, pathlib, tempfile, uuid
        count = pathlib.Path("count")
        count.write_text(count.read_text() + "1")
        os.listdir(".")
        open(f"{uuid.uuid4()}.log", "w").close()
        with tempfile.TemporaryDirectory() as scratch:
            os.system(f"echo 1 > {scratch}/out")
            open(f"{scratch}/out").close()
        if not os.path.exists("default.json"):
            pathlib.Path("default.json").write_text("{}")
        open("default.json").close()
    """)
    assert loaded.errors == []
    assert seen(loaded.reads, folder, "content") == {"flow.py", "default.json"}
    assert all(one.stamp == stamp(one.look, one.path) for one in loaded.reads.sights)


@pytest.mark.parametrize(
    ("source", "outside"),
    [
        ("import subprocess; subprocess.run(['true'])", True),
        ("import sqlite3; sqlite3.connect('shop.db').close()", True),
        (
            "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.socket().connect(a.getsockname())",
            True,
        ),
        ("import os, psycopg2; psycopg2.connect(host=os.getcwd())", True),
        ("import sqlite3, psycopg2, uuid; sqlite3.connect(':memory:').close()", False),
    ],
)
def test_notes_use_of_the_outside(load, source, outside):
    assert load(source).reads.outside is outside


def test_a_runs_import_is_not_observed(load):
    loaded = load("import os; assert type(os.stat) is type(len)", observed=False)
    assert (loaded.errors, loaded.reads) == ([], Reads())


def test_a_version_holds_what_functions_will_import_but_nothing_of_cauce(load, folder):
    (folder / "package").mkdir()
    (folder / "package" / "later.py").write_text("from . import latest")
    (folder / "package" / "latest.py").write_text("import package.later")
    loaded = load("""
        def task():
            import cauce.model.runs
            from package import later
    """)
    assert set(loaded.code.sources) == {
        str(folder / name) for name in ("flow.py", "package/later.py", "package/latest.py")
    }
