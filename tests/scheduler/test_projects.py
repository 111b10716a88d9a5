import textwrap

import pytest

from cauce.model.settings import Settings
from cauce.scheduler.files.finding import survey
from tests.support.projects import ASSETS, DG, PACKAGE


@pytest.fixture
def surveyed(tmp_path):
    def look(files):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(source).lstrip("\n"), "utf-8-sig", newline="\r\n")
        found = survey(str(tmp_path), Settings(home=str(tmp_path / "home")))
        texts = (found.files, map(str, found.errors))
        return tuple(sorted(text.replace(f"{tmp_path}/", "") for text in some) for some in texts)

    return look


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("workspace.yaml", "load_from:\n  - python_module: shop.jobs"),
        ("workspace.yml", "load_from:\n  - python_file: shop/jobs.py"),
        ("workspace.yaml", "load_from:\n  - python_module: {module_name: {env: SHOP}, location_name: 7}"),
        ("pyproject.toml", "[tool.dagster]\nmodule_name = 'shop.jobs'"),
        ("pyproject.toml", "[tool.dagster]\nmodules = [{type = 'module', name = 'shop.jobs'}]"),
        ("dg.toml", "[project]\nroot_module = 'shop'\ncode_location_target_module = 'shop.jobs'"),
    ],
)
def test_only_what_a_project_names_is_loaded(surveyed, monkeypatch, name, text):
    monkeypatch.setenv("SHOP", "shop.jobs")
    assert surveyed(PACKAGE | {name: text}) == (["shop/jobs.py"], [])


def test_a_workspace_of_dg_projects_leaves_out_those_that_it_does_not_list(surveyed):
    files = {f"{folder}/{name}": source for folder in ("in", "out") for name, source in DG.items()}
    assert surveyed(files | {"dg.toml": "[[workspace.projects]]\npath = 'in'"}) == (
        ["in/src/mill/definitions.py"],
        [],
    )


def test_without_a_project_file_what_definitions_import_is_left_to_them(surveyed):
    files = {
        "definitions.py": "import dagster as dg\nimport export, sales\ndefs = dg.Definitions([sales.orders])",
        "sales.py": ASSETS,
        "unrelated.py": ASSETS,
        "export.py": "from cauce import (\n    DAG,\n)",
        "pyproject.toml": "[project\nname = 'broken, and none of our business'",
    }
    assert surveyed(files) == (["definitions.py", "export.py", "unrelated.py"], [])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("python_module: shap", "There is no module 'shap'"),
        ("python_module: shop/jobs.py", "is not a module's name"),
        ("python_file: jobs.py", "There is no file jobs.py"),
        ("python_modul: shop", "Did you mean 'python_module'?"),
        ("python_module: {module_name: shop, atribute: defs}", "Did you mean 'attribute'?"),
        ("python_module: {module_name: shop, executable_path: venv/bin/python}", "remove executable_path"),
        ("python_module: {module_name: {env: UNSET}}", "UNSET, which is not set"),
        ("python_module: {module_name: shop, attribute: }", "attribute must be text"),
        ("grpc_server: {port: 4000}", "not from a grpc_server"),
        ("shop", "Write this entry as"),
    ],
)
def test_a_bad_entry_is_refused_at_its_line_and_the_others_stand(surveyed, entry, message):
    files, (error,) = surveyed(PACKAGE | {"workspace.yaml": f"load_from:\n- python_module: shop\n- {entry}"})
    assert files == ["shop/__init__.py"]
    assert error.startswith("workspace.yaml:3: ")
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.dagster]\nmodule_name = shop", "pyproject.toml:2: This is not valid TOML"),
        ("[tool.dagster]\nmodule-name = 'shop'", "Did you mean 'module_name'?"),
        ("[tool.dagster]\nmodule_name = 'shap'", "pyproject.toml:2: There is no module 'shap'"),
        ("[tool.dg.project]\nroot-module = 'shop'", "'root_module' is missing. There is 'root-module'"),
    ],
)
def test_a_bad_pyproject_loads_nothing(surveyed, text, message):
    files, (error,) = surveyed(PACKAGE | {"pyproject.toml": text})
    assert not files
    assert message in error


def test_an_empty_workspace_loads_nothing(surveyed):
    files, (error,) = surveyed(PACKAGE | {"workspace.yaml": ""})
    assert not files
    assert error.startswith("workspace.yaml: This is empty.")
