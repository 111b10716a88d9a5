import socket

from msgspec.structs import replace

from cauce.server.checking import try_connection
from cauce.store.database import Database
from cauce.store.settings import read_settings


def test_a_connection_is_tried_in_a_worker(api, cauce, sqlite):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        connections = {
            "a/b": {"uri": sqlite.uri},
            "odd": {"conn_type": "hunter2", "password": "hunter2"},
            "silent": {"uri": f"postgres://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/shop"},
        }
        api.post("/api/connections", connections=connections)
        assert api.post("/api/connections/a%2Fb/test") == {"works": True, "message": "The connection works."}
        assert (
            "has the type '***', for which there is no hook"
            in api.post("/api/connections/odd/test")["message"]
        )
        settings = replace(read_settings(), callback_timeout=1)
        with Database.of(settings) as database:
            assert "longer than 1 s" in try_connection(database, settings, "silent")[0].message
