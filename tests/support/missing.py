"""A test that lacks a program skips. With ``CI`` set it fails: there, a skip would pass for a success."""

import os

import pytest

from tests.support.servers import NotInstalled


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    try:
        return (yield)
    except NotInstalled as missing:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(missing))


pytest_runtest_call = pytest_runtest_setup
