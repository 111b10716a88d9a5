import pytest

from tests.support.assets import Assets


@pytest.fixture
def sim(simulate):
    return simulate(lineage=False)


@pytest.fixture
def assets(sim):
    return Assets(sim)
