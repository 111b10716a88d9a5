import json

import pytest

from cauce.server.security.hiding import hidden_variable

EXTRA = {"sslmode": "require", "headers": {"X-Api-Key": "hunter3"}, "dsn": "host=a password=hunter4"}


def test_a_connections_secrets_can_be_written_and_kept_but_not_read(api):
    admin = api.as_role("admin")
    admin.post(
        "/api/connections", connections={"a/b": {"uri": "postgresql://me:hunter2@db/shop", "extra": EXTRA}}
    )
    shown = admin.get("/api/connections/a/b")
    assert admin.get("/api/connections")["items"] == [shown]
    assert "hunter" not in json.dumps(shown)
    assert (shown["conn_type"], shown["login"], shown["password"]) == ("postgres", "me", "***")

    # A form sends back all that it was shown, with its own changes.
    del shown["conn_id"]
    edited = shown | {"port": 6432, "extra": shown["extra"].replace("require", "disable")}
    assert "hunter" not in json.dumps(admin.ok("PATCH", "/api/connections/a/b", edited))
    [stored] = api.get("/api/secrets/connections")
    assert (stored["password"], stored["port"]) == ("hunter2", 6432)
    assert json.loads(stored["extra"]) == EXTRA | {"sslmode": "disable"}

    assert (
        "in place of a secret" in admin("POST", "/api/connections", {"connections": {"copy": shown}}).message
    )
    assert admin("POST", "/api/connections", {"connections": {"a/b": {"host": "x"}}}).status == 409
    admin.ok("PATCH", "/api/connections/a/b", {"password": None, "extra": "hunter5"})
    shown = admin.get("/api/connections/a/b")
    assert (shown["password"], shown["extra"]) == (None, "***")


@pytest.mark.parametrize(
    ("key", "value", "shown"),
    [
        ("region", "eu-west-1", "eu-west-1"),
        ("sizes", '{"a":  1.10}', '{"a":  1.10}'),
        ("API_KEY", "hunter2", "***"),
        ("db", '[{"user": "me", "password": 1234}]', '[{"user": "me", "password": "***"}]'),
        ("db", "{'password': 'hunter2'}", "***"),
        ("db", "postgres://me:hun@ter2@db/shop", "postgres://me:***@db/shop"),
        ("hook", "https://example.com/?a=1&token=hunter2", "https://example.com/?a=1&token=***"),
        ("env", "URL=https://example.com/?token=hunter2\nA=1", "URL=https://example.com/?token=***\nA=1"),
        ("env", "dsn='password=hunter2 host=db'", "dsn='password=*** host=db'"),
        ("env", "token='a secret=b' pw= c=1", "token=*** pw= c=1"),
        ("env", 'PRIVATE_KEY="first line\nsecond line"\nA=1', "PRIVATE_KEY=***\nA=1"),
        ("yaml", "db:\n  password: hunter2\n  port: 1", "db:\n  password: ***\n  port: 1"),
        ("ini", "user = me\npassword = 'hunter2'", "user = me\npassword = '***'"),
        ("ini", "[db]\nurl = postgres://me:hunter2@db", "[db]\nurl = postgres://me:***@db"),
        ("db", "{'url': 'postgres://me:hunter2@db'}", "{'url': 'postgres://me:***@db'}"),
    ],
)
def test_what_is_masked_in_a_variable(key, value, shown):
    assert hidden_variable(key, value) == shown
