"""Chooses how each test's processes start: from a fork server, or cold."""

import subprocess
import sys
import tempfile

import pytest

from tests.support.warm import fork_servers

_REAL = subprocess.Popen


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="Treat every test as if it were marked `cold`.")


def pytest_configure(config):
    config.addinivalue_line("markers", "cold: starts each of Cauce's processes as a new interpreter")


@pytest.fixture(scope="session", autouse=True)
def warm_starts(request):
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="cauce-forks-") as folder:
        if request.config.getoption("cold") or sys.platform != "linux":
            yield
            return
        with fork_servers(folder) as popen:
            patch.setattr(subprocess, "Popen", popen)
            yield


@pytest.fixture(autouse=True)
def cold_where_marked(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("cold"):
            patch.setattr(subprocess, "Popen", _REAL)
        yield
