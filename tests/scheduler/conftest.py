import pytest

from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.simulated import Simulated
from tests.support.stores import as_server


@pytest.fixture
def simulate():
    with Database.of(read_settings()) as database, as_server(database):
        yield lambda **options: Simulated(database, **options)


@pytest.fixture
def sim(simulate):
    """It is noon on the 5th of March 2024."""
    return simulate()
