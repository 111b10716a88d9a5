import subprocess

from tests.support.api import Browser


def test_users_roles_and_links(api, cauce):
    assert cauce("roles", "set", "sales", "sales_*", "--rank", "viewer").returncode == 0
    assert "sales_*" in cauce("roles", "list").stdout
    with cauce.start("users", "create", "ana", "--role", "sales", stdin=subprocess.PIPE) as process:
        assert process.communicate("correct horse\n")[0] == "Added ana, with the role sales.\n"
    assert Browser(api.url).post("/api/sign-in", name="ana", password="correct horse")["role"] == "sales"
    page, code = cauce("users", "link").stdout.strip().split("#")
    assert page == f"{api.url}/sign-in"
    assert Browser(api.url).post("/api/sign-in", code=code)["name"] == "owner"
    assert cauce("users", "disable", "ana").returncode == 0
    assert [session["name"] for session in cauce.json("users", "sessions")] == ["owner"]
    assert "is disabled" in cauce("users", "link", "ana").stderr


def test_a_connection_that_fails_its_test_sets_the_exit_status(api, cauce):
    api.post("/api/connections", connections={"odd": {"conn_type": "odd"}})
    done = cauce("connections", "test", "odd")
    assert (done.returncode, "no hook" in done.stdout) == (1, True)
