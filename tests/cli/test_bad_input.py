"""Bad input exits 2 with its file, place and fix, and no task runs."""

import sqlite3
from contextlib import closing

import pytest

DAG = """\
from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("nightly"):
    a = BashOperator(task_id="a", bash_command="touch ran", cwd=".")
    b = BashOperator(task_id="b", bash_command="true")
"""
TWO = f'{DAG}with DAG("hourly"):\n    BashOperator(task_id="c", bash_command="true")\n'
JOB = """\
from dagster import job, op

@op(config_schema={"host": str, "port": int})
def load(context):
    open("ran", "w").close()
    return context.op_config

@job
def nightly():
    load()
"""


def config(*entries):
    return "ops:\n  load:\n    config:\n" + "".join(f"      {entry}\n" for entry in entries)


def refused(cauce, *arguments, env=None):
    done = cauce(*arguments, "--json", env=env)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert len(done.stderr.splitlines()) <= 8
    assert not (cauce.folder / "ran").exists()
    return done.stderr


@pytest.mark.parametrize(
    ("source", "arguments", "place", "words"),
    [
        (f"{DAG}    a >> (b\n", [], "flow.py:7", ["SyntaxError", "a >> (b\n         ^"]),
        (f"{DAG}    a >> b >> a\n", [], "flow.py:5", ["a -> b -> a", "Remove one"]),
        (DAG.replace('"b"', '"a"'), [], "flow.py:6", ["'a' is used twice", "flow.py:5", "id of its own"]),
        (f"{DAG}import not_installed\n", [], "flow.py:7", ["No module named 'not_installed'"]),
        (TWO, ["nighly"], "flow.py", ["Did you mean 'nightly'?", "hourly, nightly"]),
        (TWO, [], "flow.py", ["Name one of them: hourly, nightly"]),
        (JOB, ["config.yaml"], "flow.py", ["Put `-c` before"]),
        (JOB, [], "flow.py", ["host: <string>", "-c FILE"]),
        ("", [], "flow.py", ["no DAG and no job"]),
    ],
    ids=["syntax", "cycle", "duplicate", "import", "unknown", "unnamed", "no -c", "no config", "empty"],
)
def test_a_faulty_file(cauce, source, arguments, place, words):
    said = refused(cauce, "run", cauce.write(source), *arguments)
    assert said.startswith(f"{place}: error: ")
    assert [word for word in words if word not in said] == []


@pytest.mark.parametrize(
    ("entries", "line", "words"),
    [
        (["host: db"], 3, "port: <int"),
        (["host: db", "port: '5432'"], 5, "Write it without quotes"),
        (["hots: db", "port: 5432"], 4, "Did you mean 'host'?"),
        (["host: “db”", "port: 5432"], 4, "Use straight quotes"),
    ],
    ids=["missing", "mistyped", "misspelt", "curly"],
)
def test_a_faulty_config(cauce, entries, line, words):
    cauce.write(config(*entries), "config.yaml")
    said = refused(cauce, "job", "execute", "-f", cauce.write(JOB), "-c", "config.yaml")
    assert said.startswith(f"config.yaml:{line}: error: ")
    assert words in said


def test_faulty_arguments_and_settings(cauce):
    flow = cauce.write(DAG)
    assert refused(cauce, "run", "absent.py").startswith("absent.py: error: ")
    assert "cauce inspect" in refused(cauce, "run", ".")
    assert refused(cauce, "run", flow, "-c", "absent.yaml").startswith("absent.yaml: error: ")
    assert "2024-03-05" in refused(cauce, "run", flow, "--logical-date", "01/02/2024")
    assert "'reimport', 'spawn'" in refused(cauce, "run", flow, env={"CAUCE_START_METHOD": "thread"})
    assert "CAUCE_HOME" in refused(cauce, "run", flow, env={"CAUCE_HOME": str(flow)})
    assert cauce.json("runs", "list") == []


def test_a_store_that_cannot_take_the_run(cauce):
    cauce("runs", "list")
    with closing(sqlite3.connect(cauce.folder / "home/cauce.db")) as store:
        store.execute("DROP TABLE run")
    assert "cannot be written" in refused(cauce, "run", cauce.write(DAG))


def test_files_saved_on_windows_run_like_clean_ones(cauce):
    for name, text in {"flow.py": JOB, "config.yaml": config("host: Łódź", "port: 5432")}.items():
        (cauce.folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cauce.run("flow.py", "-c", "config.yaml").task_values == {"load": {"host": "Łódź", "port": 5432}}


def test_a_command_from_habit_leads_to_ours(cauce):
    done = cauce("standalone")
    assert (done.returncode, "Did you mean `cauce serve`?" in done.stderr) == (2, True)


def test_the_list_of_commands_has_whole_summaries(cauce):
    assert "and serve the web UI and the API." in " ".join(cauce("--help").stdout.split())
