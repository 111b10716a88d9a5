import json
import socket
import subprocess
import sys

import pytest


def test_a_dead_servers_port_never_gets_the_token(cauce):
    home = cauce.folder / "home"
    home.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as other:
        left = {"url": f"http://127.0.0.1:{other.getsockname()[1]}", "token": "cauce_left"}
        (home / "server.json").write_text(json.dumps(left))
        token = cauce("tokens", "create", "--role", "viewer", "--name", "mine").stdout
        assert token.startswith("cauce_")
        assert len(token.split()) == 1
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    refused = cauce("tokens", "list", env={"CAUCE_TOKEN": token})
    assert (refused.returncode, "needs the role 'admin'" in refused.stderr) == (2, True)


def test_another_homes_server_is_called_directly_whatever_the_proxy(api, cauce):
    api.post("/api/pools", pools={"there": {"slots": 2}})
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        through = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {"CAUCE_HOME": "elsewhere", "CAUCE_API_URL": f"{api.url}/", "no_proxy": "", "NO_PROXY": ""}
        env |= dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], through)
        assert "set CAUCE_TOKEN too" in cauce("pools", "list", env=env).stderr
        env["CAUCE_TOKEN"] = api.as_role("viewer").token
        assert [pool["name"] for pool in cauce.json("pools", "list", env=env)] == ["there"]
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert not (cauce.folder / "elsewhere").exists()
    [token] = cauce.json("tokens", "list")
    cauce("tokens", "revoke", token["id"])
    assert "revoked" in cauce("pools", "list", env=env).stderr
    assert "must be an address" in cauce("pools", "list", env=env | {"CAUCE_API_URL": "127.0.0.1:1"}).stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], "cauce.cli.commands.dags"), (["dags", "list"], "yaml")]
)
def test_help_and_calls_to_a_server_import_nothing_heavy(api, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "cauce", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"sqlalchemy", "fastapi", unwanted}
