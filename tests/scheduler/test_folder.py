import json

import pytest

from cauce.model.problems import Refusal
from cauce.model.settings import Settings
from cauce.scheduler.files.finding import survey

SYNTAX = "AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX"
FILES = {"a.py", "a_test.py", "old/b.py", "team/c.py", "team/old/d.py", "golden.py"}


def make(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def look(folder, ignores, **settings):
    make(
        folder, dict.fromkeys(FILES, "") | {f"{where}.airflowignore": text for where, text in ignores.items()}
    )
    found = survey(str(folder), Settings(home=str(folder / "home"), **settings))
    return FILES ^ {file.removeprefix(f"{folder}/") for file in found.files}, found.warnings


@pytest.mark.parametrize(
    ("syntax", "ignores", "left_out"),
    [
        ("regexp", {"": "old  # comment\n"}, {"old/b.py", "team/old/d.py", "golden.py"}),
        ("glob", {"": "old"}, {"old/b.py", "team/old/d.py"}),
        ("", {"": r".*_test\.py"}, {"a_test.py"}),
        ("", {"": "*_test.py\n/old/"}, {"a_test.py", "old/b.py"}),
        ("", {"team/": "^team/old$"}, {"team/old/d.py"}),
        ("", {"team/": "/old"}, {"team/old/d.py"}),
        ("", {"": "**/[bc].py\na*\n!a.py", "team/": "!c.py"}, {"old/b.py", "a_test.py"}),
    ],
)
def test_ignore_files(tmp_path, monkeypatch, syntax, ignores, left_out):
    monkeypatch.setenv(SYNTAX, syntax)
    assert look(tmp_path, ignores) == (left_out, [])


def test_a_plain_word_follows_the_defaults_and_a_guess_that_matters_is_shown(tmp_path):
    assert look(tmp_path, {"": "old"}, airflow_defaults=3) == ({"old/b.py", "team/old/d.py"}, [])
    left_out, (warning,) = look(tmp_path, {"": "old"})
    assert "golden.py" in left_out and warning.message.startswith("golden.py is ignored")


def test_bad_lines_and_a_bad_syntax_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv(SYNTAX, "regexp")
    left_out, (warning,) = look(tmp_path, {"": "_test\n*.py"})
    assert (left_out, warning.place.line) == ({"a_test.py"}, 2)
    monkeypatch.setenv(SYNTAX, "perl")
    with pytest.raises(Refusal, match="regexp or glob"):
        look(tmp_path, {})


def test_leaves_out_the_home_hidden_folders_environments_and_loops(tmp_path):
    make(tmp_path, dict.fromkeys(["home/x.py", ".git/x.py", "env/pyvenv.cfg", "env/lib/x.py", ".#a.py"], ""))
    (tmp_path / "up").symlink_to(tmp_path)
    (tmp_path / "self.py").symlink_to("self.py")
    assert look(tmp_path, {}) == (set(), [])


def test_the_commands_heed_ignore_files_and_plugins(tmp_path, cauce):
    dag = "from company import ID\nfrom airflow import DAG\nfrom airflow.decorators import task\n"
    dag += "with DAG(ID, schedule=None): task(lambda: 1, task_id='one')()"
    texts = {"plugins/company.py": "ID = 'flow'", "dags/flow.py": dag, "dags/copy.py": dag}
    make(tmp_path, texts | {"dags/.airflowignore": "cop*"})
    inspected = json.loads(cauce("inspect", "dags", "--json").stdout)
    assert ([one["id"] for one in inspected["workflows"]], inspected["errors"]) == (["flow"], [])
    assert json.loads(cauce("run", "dags/flow.py", "--json").stdout)["state"] == "success"
