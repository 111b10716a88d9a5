from contextlib import ExitStack

import pytest

from cauce.model.home import Home
from cauce.store.database import Database
from tests.support.openlineage import Collector


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def collector(stack):
    return Collector(stack)


@pytest.fixture
def store(tmp_path):
    with Database(Home(str(tmp_path / "home"))) as database:
        yield database
