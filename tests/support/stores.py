"""Puts a test's store on a database server. `pytest --store postgres` does so for every test."""

from contextlib import contextmanager

import pytest

from cauce.store.coordination import leases
from cauce.store.coordination.owners import SERVER, Owner

KEY = "c3RvcmUta2V5LWZvci10ZXN0cy1vbmx5LTAxMjM0NTY="
KINDS = ["sqlite", "postgres", "mariadb"]


def pytest_addoption(parser):
    parser.addoption("--store", choices=KINDS, default="sqlite", help="The store of tests that name none.")
    parser.addoption("--mysqld", help="The path of MySQL's server, to run in place of MariaDB's.")


def use(request, monkeypatch, kind):
    """Have the settings name an empty store. Return its database, unless it is SQLite."""
    if kind == "sqlite":
        monkeypatch.delenv("CAUCE_DATABASE_URL", raising=False)
        monkeypatch.delenv("CAUCE_SECRET_KEY", raising=False)
        return None
    database = request.getfixturevalue(f"{kind}_server").sibling()
    monkeypatch.setenv("CAUCE_DATABASE_URL", database.uri)
    monkeypatch.setenv("CAUCE_SECRET_KEY", KEY)
    request.addfinalizer(database.drop)
    return database


@pytest.fixture(params=KINDS)
def each_store(request, monkeypatch, clean_environment):
    return use(request, monkeypatch, request.param)


@pytest.fixture(params=KINDS[1:])
def each_shared_store(request, monkeypatch, clean_environment):
    return use(request, monkeypatch, request.param)


@pytest.fixture
def sqlite_store(request, monkeypatch, clean_environment):
    """For a test of SQLite itself, whatever `--store` says."""
    use(request, monkeypatch, "sqlite")


@contextmanager
def as_server(database):
    """Have this process count as the server that schedules."""
    with Owner(database.home, SERVER):
        if database.shared:
            with database.write() as connection:
                leases.take(connection, SERVER, "the test", 3600)
        yield
