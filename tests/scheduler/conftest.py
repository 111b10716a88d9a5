import pytest

from cauce.model.home import Home
from cauce.store.database import Database
from cauce.store.owners import SERVER, Owner
from cauce.store.settings import read_settings
from tests.support.simulated import Simulated


@pytest.fixture
def simulate(tmp_path):
    home = Home(str(tmp_path / "home"))
    with Owner(home, SERVER), Database.of(read_settings()) as database:
        yield lambda **options: Simulated(database, **options)


@pytest.fixture
def sim(simulate):
    """It is noon on the 5th of March 2024."""
    return simulate()
