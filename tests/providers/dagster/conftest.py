"""Here `cauce` runs beside Dagster's real packages and real dbt, without Dagster and without a network."""

import pytest

from tests.support.command import Cauce
from tests.support.environments import python_of, without_network


@pytest.fixture(scope="session")
def dagster_python():
    return python_of("dagster")


@pytest.fixture(scope="session")
def isolated(dagster_python):
    return without_network(dagster_python)


@pytest.fixture
def cauce(tmp_path, isolated):
    return Cauce(tmp_path, isolated)
