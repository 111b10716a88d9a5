"""`cauce init`. The tutorial's test follows the starter in Airflow's style further."""

import subprocess
import sys

import pytest

from cauce.cli.commands.init import Style, init
from cauce.model.problems import Refusal


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("style", "command"), [("airflow", ["dags/sales.py"]), ("dagster", [".", "sales"])])
def test_a_starter_runs_and_passes_its_tests_in_a_repository_that_has_begun(style, command, cauce):
    own = {cauce.write("# Mine\n", name): b"# Mine\n" for name in ["README.md", "pyproject.toml"]}
    done = cauce("init", "--style", style)
    assert "kept  README.md" in done.stdout
    assert f"Next:\n  cauce run {' '.join(command)}\n" in done.stdout
    assert own.items() <= contents(cauce.folder).items()

    assert cauce.run(*command)["state"] == "success"
    totals = (cauce.folder / "data/totals.csv").read_text()
    assert totals.split() == ["region,amount", "north,165.0", "south,95.0", "west,230.0"]
    tested = subprocess.run(
        [sys.executable, "-Pm", "pytest"], cwd=cauce.folder, capture_output=True, text=True
    )
    assert "3 passed" in tested.stdout


def test_a_file_in_the_way_stops_all_of_it(cauce):
    cauce.write("mine = 1", "dags/sales.py")
    before = contents(cauce.folder)
    with pytest.raises(Refusal, match=r"has dags/sales\.py already, so nothing was made"):
        init(cauce.folder)
    assert contents(cauce.folder) == before


@pytest.mark.parametrize("name", ["project", "project/tests"])
def test_a_file_in_the_place_of_a_folder_is_refused(name, cauce):
    mine = cauce.write("mine", name)
    with pytest.raises(Refusal, match=r"(?i)not a (folder|directory)"):
        init(cauce.folder / "project", Style.DAGSTER)
    assert contents(cauce.folder) == {mine: b"mine"}


def test_the_next_steps_can_be_pasted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    init(tmp_path / "new" / "my project")
    assert f"  cd '{tmp_path}/new/my project'\n" in capsys.readouterr().out
