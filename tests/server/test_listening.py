import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cauce.model.problems import Refusal
from cauce.server import first_load
from cauce.server.process import address
from cauce.server.process.listening import Api
from cauce.store.coordination import owners
from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.api import Caller


@pytest.fixture
def database():
    with Database.of(read_settings()) as database:
        yield database


def test_it_publishes_its_address_for_the_owner_and_cleans_up(database):
    home = database.home
    with Api(database, read_settings(), "127.0.0.1", 0) as api:
        assert address.find(home.path) == (api.url, api.token)
        assert (home.path / "server.json").stat().st_mode & 0o077 == 0
        assert Caller(api.url).get("/health") == {
            "status": "degraded",
            "scheduler_alive": False,
            "leading": False,
            "loading": False,
        }
        with owners.Owner(home, owners.SERVER):
            assert Caller(api.url).get("/health") == {
                "status": "ok",
                "scheduler_alive": True,
                "leading": False,
                "loading": False,
            }
        assert Caller(api.url)("GET", "/openapi.json").status == 401
        assert "/api/tokens" in Caller(api.url, api.token).get("/openapi.json")["paths"]
    assert not list(home.path.glob("*server.json*"))
    with Api(database, read_settings(), "127.0.0.1", int(api.url.rpartition(":")[2])) as again:
        assert again.url == api.url
        assert Caller(again.url, api.token)("GET", "/openapi.json").status == 401


def test_a_port_that_cannot_be_had_is_refused(database):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(Refusal, match=f"Port {port} on 127.0.0.1 is taken"):
            Api(database, read_settings(), "127.0.0.1", port).__enter__()
    with pytest.raises(Refusal, match="port 70000"):
        Api(database, read_settings(), "127.0.0.1", 70000).__enter__()
    assert address.find(database.home.path) is None


def test_a_list_of_workflows_waits_for_the_first_load(database, load, monkeypatch):
    monkeypatch.setattr(first_load, "_PATIENCE", 200)
    loaded = threading.Event()
    with Api(database, read_settings(), "127.0.0.1", 0, loaded) as api, ThreadPoolExecutor() as threads:
        caller = Caller(api.url, api.token)
        listing = threads.submit(caller.get, "/api/workflows")
        try:
            assert caller.get("/health")["loading"]
            load(flow="from airflow.sdk import DAG\nslow = DAG('slow')")
        finally:
            loaded.set()
        assert listing.result()["total"] == 1
