"""Cauce as users install it: outside the checkout, with only the dependencies that it declares."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
PACKAGES_OF_DAGSTER = 68

BOTH_STYLES = """
import json

import airflow
import dagster
from airflow.sdk import dag, task


@dagster.op
def answer():
    return 42


@dagster.job
def asking():
    answer()


@dag
def telling():
    task(lambda: seen.append("ran"), task_id="tell")()


seen = []
telling().test()
value = asking.execute_in_process().output_for_node("answer")
print(json.dumps([seen, value, airflow.__file__, dagster.__file__]))
"""


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, cwd):
    call(sys.executable, "-m", "uv", *arguments, cwd=cwd)


@pytest.fixture
def source(tmp_path):
    """What a build needs of the working tree, committed or not."""
    folder = tmp_path / "source"
    for name in ["src", "web"]:
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "node_modules", "ui")
        )
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore", "hatch_build.py"]:
        shutil.copy(ROOT / name, folder)
    return folder


def install(folder, *requirement):
    """Install into a new environment, and return the folder of its programs."""
    uv("venv", "--python", sys.executable, "venv", cwd=folder)
    constraints = shutil.copy(ROOT / "constraints.txt", folder)
    uv("pip", "install", "--python", "venv", "--constraint", Path(constraints).name, *requirement, cwd=folder)
    return folder / "venv" / "bin"


def check_plain_python(programs, folder, installed_in):
    (folder / "job.py").write_text(BOTH_STYLES)
    seen, value, *packages = json.loads(call(programs / "python", "job.py", cwd=folder).splitlines()[-1])
    assert (seen, value) == (["ran"], 42)
    assert all(Path(package).is_relative_to(installed_in) for package in packages)


def as_wheel(source):
    uv("build", cwd=source)  # by way of the source distribution
    (wheel,) = source.glob("dist/*.whl")
    return wheel.as_uri()


def as_git_url(source):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in [["init"], ["add", "."], ["commit", "--no-verify", "-m", "Add the source"]]:
        call("git", *settings, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


def check_installed(programs, folder):
    check_plain_python(programs, folder, installed_in=programs.parent)
    (site,) = programs.parent.glob("lib/*/site-packages")
    assert (site / "cauce" / "py.typed").exists()
    assert "/static/" in (site / "cauce/server/ui/index.html").read_text()
    assert not [*site.glob("airflow*"), *site.glob("dagster*")]


def test_it_installs_from_git(source, tmp_path):
    programs = install(tmp_path, f"cauce @ {as_git_url(source)}")
    shutil.rmtree(source)
    check_installed(programs, tmp_path)


def test_an_installed_wheel_runs_the_examples(source, tmp_path):
    programs = install(tmp_path, f"cauce[examples] @ {as_wheel(source)}")
    shutil.rmtree(source)
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("*.db*", "*.csv"))

    def values(*arguments):
        run = json.loads(call(programs / "cauce", "run", *arguments, "--json", cwd=tmp_path / "examples"))
        return {task["id"]: task["value"] for task in run["tasks"]}

    assert values("customer_dimension.py", "-c", "customer_dimension.yaml")["load_dimension"] == 4
    assert values("revenue_export.py")["summarize"] == 152050
    assert "snapshot_orders" in values("table_snapshots.py")
    check_installed(programs, tmp_path)


def test_a_build_without_node_says_what_it_needs(source):
    command = [find_uv_bin(), "build", "--wheel", "--python", sys.executable]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True, env=os.environ | {"PATH": ""})
    assert done.returncode != 0
    assert "needs Node.js" in done.stderr


def test_an_editable_install_is_lean_and_serves_both_import_paths(source, tmp_path):
    programs = install(tmp_path, "--editable", source)
    check_plain_python(programs, tmp_path, installed_in=source)
    packages = [path.name for path in programs.parent.glob("lib/*/site-packages/*.dist-info")]
    assert 0 < len(packages) < PACKAGES_OF_DAGSTER, sorted(packages)


def test_the_constraints_hold_pins_and_no_addresses():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert lines
    assert [line for line in lines if "==" not in line or "/" in line] == []
