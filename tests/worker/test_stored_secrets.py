import json

from cauce.store.execution import runs
from cauce.store.resources import connections, variables


def store(server, password):
    with server.database.write() as connection:
        fields = {"conn_type": "http", "password": password, "extra": {"api_key": "hidden-extra"}}
        connections.put(connection, server.database.sealer, "db", json.dumps(fields))


def logs(home):
    return "".join(path.read_text() for path in home.glob("logs/*/*"))


def test_stored_secrets_are_shown_nowhere_and_a_change_reaches_the_next_attempt(server, stage):
    store(server, "hidden-first")
    with server.database.write() as connection:
        variables.put(connection, server.database.sealer, "api_token", "hidden-token")
    server.write("""
        from airflow.sdk import DAG, BaseHook, Variable, task
        from airflow.operators.bash import BashOperator
        from gates import gate

        AT_IMPORT = BaseHook.get_connection("db")
        print(AT_IMPORT.get_uri())

        with DAG("d"):
            BashOperator(
                task_id="shell",
                bash_command="echo {{ conn.db.password }} {{ conn.db.extra_dejson.api_key }} "
                "{{ var.value.api_token }}; exit 1",
            )

            @task(retries=1, retry_delay=0)
            def login(ti):
                found = BaseHook.get_connection("db")
                print(found.get_uri(), found.as_json())
                if ti.try_number == 1:
                    gate("login")
                    raise ValueError(f"{found.password} and {Variable.get('api_token')} were refused")
                return [found.password, *(one.password.endswith("second") for one in (found, AT_IMPORT))]
            login()
    """)
    run = server.start().trigger("d")
    stage.reached("login")
    store(server, "hidden-second")
    stage.open("login")
    ended = server.ended(run)
    assert ended.task_values["login"] == ["***", True, True]
    events = repr(server.read(runs.events, server.read(runs.find, run).serial))
    assert "echo *** *** ***" in events
    assert "*** and *** were refused" in logs(server.home)
    assert "hidden-" not in events + logs(server.home) + server.log + str(ended)
    for path in server.home.glob("cauce.db*"):
        for secret in (b"hidden-first", b"hidden-token", b"hidden-extra"):
            assert secret not in path.read_bytes()
