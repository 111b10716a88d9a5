"""A Dagster project, however it is named, gives its definitions once."""

import pytest

from tests.support.projects import ASSETS, DG, PACKAGE


def write(cauce, files, folder="."):
    for name, source in files.items():
        cauce.write(source, f"{folder}/{name}")


def inspected(cauce, *arguments):
    found = cauce.json("inspect", *arguments)
    return sorted(one["id"] for one in found["workflows"]), [one["message"] for one in found["errors"]]


@pytest.mark.parametrize("arguments", [["."], ["-m", "shop"], ["shop/__init__.py"]])
def test_a_package_with_relative_imports(cauce, arguments):
    write(cauce, PACKAGE)
    assert inspected(cauce, *arguments) == (["__assets_shop", "nightly"], [])


def test_a_module_runs_by_its_name_with_the_env_file_of_the_folder(cauce):
    write(cauce, PACKAGE | {".env": "SHOP_NAME='corner'"})
    assert cauce.run("-m", "shop", "nightly").task_values == {"orders": "corner"}
    assert cauce.run("shop/jobs.py").task_values == {"orders": "corner"}
    assert [one["key"] for one in cauce.json("assets", "list", "-m", "shop")] == ["orders"]


def test_a_defs_folder_runs_from_outside_its_project(cauce):
    write(cauce, DG, "mill")
    assert cauce.run("mill").task_values == {"orders": "first", "total": "firstfirst"}
    assert inspected(cauce, "mill/src/mill/definitions.py") == (["__assets_mill_definitions", "milling"], [])


def test_a_component_is_refused_at_its_file(cauce):
    write(cauce, DG | {"src/mill/defs/sling/defs.yaml": "type: dagster_sling.Component"})
    (error,) = cauce.json("inspect")["errors"]
    assert error["file"].endswith("sling/defs.yaml")
    assert "does not load components" in error["message"]


def test_a_workspace_has_its_locations_and_the_dags_beside_them(cauce):
    jobs = """
        from dagster import job, op

        @op
        def one():
            return 1

        @job
        def wanted():
            one()

        @job
        def unwanted():
            one()
    """
    workspace = """
        load_from:
          - python_package: {package_name: shop, working_directory: code}
          - python_file: {relative_path: tools/jobs.py, attribute: wanted}
    """
    write(cauce, PACKAGE, "code")
    write(cauce, {"workspace.yaml": workspace, "tools/jobs.py": jobs, "tools/draft.py": ASSETS})
    cauce.write("from airflow import DAG\ndag = DAG('export')", "dags/export.py")
    assert inspected(cauce) == (["__assets_shop", "export", "nightly", "wanted"], [])
    assert cauce.run("workspace.yaml", "wanted").task_values == {"one": 1}


def test_a_package_that_takes_a_library_s_name_is_refused(cauce):
    write(cauce, {"os/__init__.py": "", "os/definitions.py": "import dagster\nfrom . import other"})
    (error,) = inspected(cauce, "os/definitions.py")[1]
    assert "The package 'os' has the name of" in error


def test_an_integration_that_is_not_installed(cauce):
    (error,) = inspected(cauce, cauce.write("from dagster_aws.s3 import S3Resource"))[1]
    assert "`cauce providers add dagster-aws` installs it, but not all of them work" in error
