from contextlib import ExitStack

import pytest

from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.openlineage import Collector


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def collector(stack):
    return Collector(stack)


@pytest.fixture
def store():
    with Database.of(read_settings()) as database:
        yield database
