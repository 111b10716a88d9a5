import shutil

from cauce.executors.local import LocalExecutor
from cauce.model.settings import Settings
from cauce.scheduler.files.loading import Loader
from cauce.store.catalog import versions
from tests.support.projects import ASSETS, DG, PACKAGE


def test_a_served_project_follows_its_files_and_a_version_keeps_its_own(served):
    for name, source in DG.items():
        served.write(name, source)
    with served.running():
        served.shows(milling=2, __assets_mill_definitions=2)
        first = served.stored("milling").version
        served.write("src/mill/defs/more/returns.py", ASSETS.replace("orders", "returns"))
        served.shows(milling=3, __assets_mill_definitions=3)

        served.write("pyproject.toml", "[tool.dg")
        served.until(served.errors)
        assert served.counts() == {"milling": 3, "__assets_mill_definitions": 3}

        for name, source in PACKAGE.items():
            served.write(name, source)
        served.write("pyproject.toml", "[tool.dagster]\nmodule_name = 'shop'")
        served.shows(nightly=1, __assets_shop=1)
        served.until(lambda: not served.errors())

    served.write("pyproject.toml", DG["pyproject.toml"])
    shutil.rmtree(served.folder / "src/mill/defs/assets")
    with served.database.read() as connection:
        code = versions.code_of(connection, first)
    with LocalExecutor(Settings(home=str(served.home.path))) as executor:
        (loaded,) = Loader(executor, None).load_each([code])
    assert (loaded.errors, sorted(asset.key for asset in loaded.assets)) == ([], ["orders", "total"])


def test_a_file_is_loaded_again_when_its_entry_changes(served):
    served.write("jobs.py", "from dagster import job\na, b = (job(lambda: None, name=one) for one in 'ab')")
    entry = "load_from:\n- python_file: {relative_path: jobs.py, attribute: %s}"
    with served.running(served.write("workspace.yaml", entry % "a")):
        served.shows(a=0)
        served.write("workspace.yaml", entry % "b")
        served.shows(b=0)
