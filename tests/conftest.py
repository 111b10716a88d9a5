import gc
import os

import pytest

from tests.support.command import Cauce
from tests.support.processes import Stage
from tests.support.serving import Server
from tests.support.stores import each_shared_store, each_store, pytest_addoption, sqlite_store, use  # noqa: F401

pytest_plugins = [
    "tests.support.api",
    "tests.support.servers",
    "tests.support.brokers",
    "tests.support.missing",
    "tests.support.starting",
]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests wait for a lease, a tick or a timeout."""
    return (os.cpu_count() or 1) + 2


def pytest_configure():
    gc.set_threshold(50_000)


def pytest_collection_finish():
    # Or each full collection would walk all that every test file has imported.
    gc.freeze()


@pytest.fixture(autouse=True)
def clean_environment(request, monkeypatch, tmp_path):
    """Keep the developer's own home, connections and variables out of every test."""
    for name in list(os.environ):
        if name.startswith(("CAUCE_", "AIRFLOW_", "DAGSTER_", "OPENLINEAGE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CAUCE_HOME", str(tmp_path / "home"))
    use(request, monkeypatch, request.config.getoption("store"))


@pytest.fixture
def cauce(tmp_path):
    return Cauce(tmp_path)


@pytest.fixture
def stage(cauce):
    stage = Stage(cauce)
    yield stage
    stage.clear()


@pytest.fixture
def server(cauce, stage):
    """Write workflows with `server.write`, then call `server.start()`."""
    server = Server(cauce, stage)
    yield server
    server.close()
