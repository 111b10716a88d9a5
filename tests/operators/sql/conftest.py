import pytest

from cauce.authoring.tasks.services.hook import BaseHook
from cauce.operators.sql import postgres as postgres_hook

DRIVERS = {
    "sqlite3": ("sqlite", ""),
    "psycopg2": ("postgres", ""),
    "psycopg": ("postgres", ""),
    "pymysql": ("mariadb", "client=pymysql"),
    "connector": ("mariadb", "client=mysql-connector-python"),
}


@pytest.fixture(params=DRIVERS)
def driver(request, monkeypatch):
    """Each driver in turn. Tests of one database parametrize this indirectly."""
    monkeypatch.setattr(postgres_hook, "_uses_psycopg2", lambda: request.param == "psycopg2")
    return request.param


@pytest.fixture
def db(driver, request):
    return request.getfixturevalue(DRIVERS[driver][0])


@pytest.fixture
def hook_with(db, driver, monkeypatch):
    """Define the connection `db`, with more extras, and return its hook."""

    def make(extras="", **hook_params):
        monkeypatch.setenv("AIRFLOW_CONN_DB", f"{db.uri}?{DRIVERS[driver][1]}&{extras}")
        return BaseHook.get_hook("db", hook_params)

    return make


@pytest.fixture
def hook(hook_with):
    return hook_with()
