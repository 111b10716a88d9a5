"""On what real Airflows left in their databases: see tests/data/airflow_databases/record.py."""

import json
import pickle
import re
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography.fernet import Fernet

from cauce.cli.airflow_import import command, source
from cauce.model.problems import Refusal
from cauce.model.states import ACTIVE
from cauce.store.catalog import workflows
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.settings import read_settings
from tests.data.airflow_databases.record import NEW_KEY, OLD_KEY
from tests.support.simulated import Simulated

DATA = Path(__file__).parents[1] / "data" / "airflow_databases"
KEYS = f"{NEW_KEY}\r{OLD_KEY}, \r\n"


def restore(database, version):
    """Return its URL, as Airflow would have it."""
    sql = (
        DATA / f"airflow{version}.{'postgres' if database.kind == 'postgres' else 'sqlite'}.sql"
    ).read_text()
    with closing(database.connect()) as connection, closing(connection.cursor()) as cursor:
        if database.kind == "mysql":
            sql = sql.replace("TIMESTAMP", "TIMESTAMP(6) NULL")
            cursor.execute("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', time_zone = '+00:00'")
        for statement in sql.split(";\n")[:-1]:
            cursor.execute(statement)
        cursor.execute("UPDATE job SET latest_heartbeat = '2024-03-04 00:00:00'")
    if database.kind == "sqlite":
        return f"sqlite:///{database.name}"
    driver = {"postgres": "postgresql+psycopg2", "mysql": "mysql+mysqldb"}[database.kind]
    return database.uri.replace(database.kind, driver, 1)


@pytest.fixture
def move(capsys):
    def move(url, key=KEYS, **options):
        options = {"secrets": True, "switch_on": None, "overwrite": False, "dry_run": False} | options
        capsys.readouterr()
        assert command.import_airflow(url, key, None, as_json=True, **options) == 0
        return json.loads(capsys.readouterr().out)

    return move


@pytest.fixture
def load_dags(load, monkeypatch):
    def load_dags(version):
        monkeypatch.setenv("LAST_DAY", "5")
        monkeypatch.setenv("CAUCE_AIRFLOW_DEFAULTS", str(version))
        load(dags=(DATA / "dags.py").read_text())

    return load_dags


def run_of(api, workflow, day):
    [found] = api.get(f"/api/runs?workflow={workflow}&since={day}&until={day}")["items"]
    run = api.get(f"/api/runs/{found['run_id']}")
    return run, {task["label"]: (task["state"], task["attempts"]) for task in run["tasks"]}


def counts(tally):
    return tally["new"], tally["updated"], tally["unchanged"], tally["kept"]


@pytest.mark.parametrize("version", [2, 3])
def test_everything_arrives(database, version, move, api, monkeypatch):
    monkeypatch.setattr(source, "_RUNS_PER_QUERY", 4)
    url = restore(database, version)
    if database.kind == "mysql":
        url += "?init_command=SET+time_zone='-05:00'"
    report = move(url)
    assert (report["airflow"], counts(report["runs"])) == (version, (14, 0, 0, []))
    assert report["unfinished"] == ["resting/held", "stuck/scheduled__2024-03-02T00:00:00+00:00"]
    plain, warehouse = api.get("/api/secrets/connections")
    assert plain["password"] == "in-the-clear"
    assert warehouse["uri"] == "postgres://etl:p%40ss%2Fw%C3%B6rd@db.example:5432/sales?sslmode=require"
    assert [(one["key"], one["value"], one["description"]) for one in api.get("/api/secrets/variables")] == [
        ("api_token", "señal", "For the shop"),
        ("empty", "", None),
        ("regions", '["north", "south"]', None),
    ]
    pools = {one["name"]: (one["slots"], one["include_deferred"]) for one in api.get("/api/pools")["items"]}
    assert pools == {"boundless": (-1, False), "default_pool": (128, False), "narrow": (2, True)}
    run, tasks = run_of(api, "nightly", "2024-03-02")
    assert (run["state"], run["trigger"]) == ("success", "scheduled")
    assert run["interval_end"] == f"2024-03-0{3 if version == 2 else 2}T00:00:00+00:00"
    assert tasks == dict.fromkeys(["parts", "load[0]", "load[1]", "work"], ("success", 1))
    run, tasks = run_of(api, "broken", "2024-03-03")
    assert tasks == {"check": ("failed", 2), "optional": ("skipped", 1), "work": ("upstream_failed", 0)}
    run, tasks = run_of(api, "stuck", "2024-03-02")
    assert (run["state"], run["reason"]) == ("cancelled", "It was still running in Airflow")
    assert tasks == {"work": ("success", 1), "linger": ("cancelled", 1), "work__1": ("cancelled", 0)}
    [undated] = api.get("/api/runs?name=undated")["items"]
    assert api.get(f"/api/runs/{undated['run_id']}/config")["config"] == {"password": "***", "n": 1}
    again = move(url)
    assert [
        counts(again[name]) for name in ("connections", "variables", "pools", "pause_states", "runs")
    ] == [(0, 0, count, []) for count in (2, 3, 3, 8, 14)]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("loaded_first", [False, True])
def test_schedules_go_on_from_where_airflow_stopped(sqlite, version, loaded_first, move, load_dags):
    url = restore(sqlite, version)
    # Airflow gives a date one run, so this one stands in for the schedule's.
    column = "execution_date" if version == 2 else "logical_date"
    sqlite.query(
        f"INSERT INTO dag_run (id, dag_id, run_id, run_type, state, {column}) "
        "VALUES (99, 'stuck', 'early', 'manual', 'success', '2024-03-04 00:00:00')"
    )
    [(stopped,)] = sqlite.query("SELECT max(start_date) FROM dag_run")
    steps = [lambda: load_dags(version), lambda: move(url)]
    for step in steps if loaded_first else reversed(steps):
        step()
    with Database.of(read_settings()) as database:
        with database.read() as connection:
            imported = {one.record.info.id for one in runs.search(connection)}
            paused = [one.id for one in workflows.listed(connection) if one.paused]
        assert paused == ["resting"]
        server = Simulated(database, f"{stopped}Z")

        def made(workflow):
            server.finish()
            return [one for one in server.runs(workflow) if one.info.id not in imported]

        def days(workflow):
            return [(one.info.logical_date.day, one.state) for one in made(workflow)]

        assert days("nightly") == [(4, "success"), (5, "success")]
        assert days("stuck") == [(3, "success"), (5, "success")]
        # It depends on a past that failed in Airflow.
        assert days("broken") == [(4, "running"), (5, "running")]
        assert [made(name) for name in ("latest", "spaced", "once", "resting", "by_hand")] == [[]] * 5
        [last] = server.runs("spaced")
        server.wait(7 * 3600)
        [following] = made("spaced")
        assert following.info.interval_end == last.info.interval_end + timedelta(hours=7)


def test_a_running_server_takes_over_and_a_failed_run_can_be_retried(sqlite, server, cauce, monkeypatch):
    monkeypatch.setenv("LAST_DAY", "4")
    url, before = restore(sqlite, 2), Path(sqlite.name).read_bytes()
    server.write((DATA / "dags.py").read_text().replace('"is_paused_upon_creation": False', ""))
    server.start().loaded("broken")
    key_file = cauce.write(f"{NEW_KEY}\n{OLD_KEY}\n", "keys")
    done = cauce(
        "db",
        "import-airflow",
        "--fernet-key-file",
        key_file,
        env={"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": url},
    )
    assert re.search(r"runs +14 +0 +0 +0\nSwitched on: 6 DAGs", done.stdout), done.stderr
    assert Path(sqlite.name).read_bytes() == before
    server.until(lambda: [one.state for one in server.runs("nightly")] == ["success"] * 4)
    server.until(lambda: len(server.runs("broken")) == 4)
    *_, failed, waiting = server.runs("broken")
    assert waiting.state in ACTIVE
    assert cauce("runs", "retry", failed.info.id).returncode == 0
    assert server.ended(failed.info.id).attempts == {"check": 3, "optional": 1, "work": 1}
    assert server.ended(waiting.info.id)["state"] == "success"


def test_a_second_import_follows_airflow_except_in_what_was_changed_here(sqlite, move, api, load_dags):
    url = restore(sqlite, 2)
    load_dags(2)
    api.post("/api/variables", variables={"empty": {"value": "ours"}})
    assert counts(move(url)["variables"]) == (2, 0, 0, ["empty"])
    api.ok("PATCH", "/api/connections/plain", {"host": "test.example"})
    api.post("/api/workflows/latest/pause")
    api.post(f"/api/runs/{run_of(api, 'broken', '2024-03-03')[0]['run_id']}/retry")
    order = [one["run_id"] for one in api.get("/api/runs")["items"]]
    for change in (
        "UPDATE connection SET host = 'moved.example'",
        "UPDATE dag SET is_paused = 1 WHERE dag_id = 'nightly'",
        "UPDATE dag_run SET state = 'success' WHERE dag_id IN ('stuck', 'resting')",
        "UPDATE task_instance SET state = 'success' WHERE dag_id = 'stuck'",
    ):
        sqlite.query(change)
    preview, report = move(url, dry_run=True), move(url)
    assert preview == report | {"dry_run": True}
    assert counts(report["connections"]) == (0, 1, 0, ["plain"])
    assert counts(report["pause_states"]) == (0, 1, 6, ["latest"])
    assert counts(report["runs"]) == (0, 2, 11, ["broken/scheduled__2024-03-03T00:00:00+00:00"])
    assert [one["host"] for one in api.get("/api/connections")["items"]] == ["test.example", "moved.example"]
    assert run_of(api, "stuck", "2024-03-02")[1]["linger"] == ("success", 1)
    assert [one["run_id"] for one in api.get("/api/runs")["items"]] == order
    assert move(url, overwrite=True)["switched_on"] == ["latest"]
    assert api.get("/api/variables/empty")["value"] == ""


def test_nothing_is_switched_on_while_airflows_scheduler_runs(sqlite, move, api, load_dags):
    url = restore(sqlite, 3)
    sqlite.query(f"UPDATE job SET latest_heartbeat = '{datetime.now(UTC) + timedelta(hours=1):%F %T}'")
    assert "scheduler is running" in move(url)["warnings"][0]
    load_dags(3)
    assert api.get("/api/workflows?paused=false")["total"] == 0
    sqlite.query("UPDATE job SET state = 'success'")
    move(url)
    assert api.get("/api/workflows?paused=false")["total"] == 7


def test_a_scheduled_run_that_had_not_begun_is_left_to_the_schedule(sqlite, move, api, load_dags):
    url = restore(sqlite, 2)
    sqlite.query("UPDATE dag_run SET state = 'queued' WHERE dag_id = 'nightly' AND run_id NOT LIKE '%03-02%'")
    sqlite.query("UPDATE task_instance SET state = NULL, try_number = 0 WHERE run_id NOT LIKE '%03-02%'")
    assert move(url)["left_to_schedule"] == ["nightly/scheduled__2024-03-03T00:00:00+00:00"]
    load_dags(2)
    assert run_of(api, "nightly", "2024-03-01")[0]["state"] == "cancelled"
    assert api.get("/api/workflows/nightly/upcoming")[0]["interval_start"].startswith("2024-03-03")


def test_no_task_runs_again_without_a_value_that_stayed_in_airflow(sqlite, move, api, load_dags):
    move(restore(sqlite, 2))
    path = f"/api/runs/{run_of(api, 'nightly', '2024-03-02')[0]['run_id']}"
    assert "no workflow 'nightly'" in api("POST", f"{path}/clear", {}).message
    load_dags(2)
    assert "needs the value of 'parts'" in api("POST", f"{path}/clear", {"tasks": ["load"]}).message
    assert [task["label"] for task in api.post(f"{path}/clear", tasks=["work"])["touched"]] == ["work"]
    assert len(api.post(f"{path}/clear", tasks=["load"], upstream=True)["touched"]) == 3


def test_a_pickled_conf_runs_no_code(sqlite, move, tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    url = restore(sqlite, 2)
    sqlite.query(
        f"UPDATE dag_run SET conf = X'{pickle.dumps({'a': Touching()}).hex()}' WHERE run_id = 'undated'"
    )
    assert move(url)["without_conf"] == ["by_hand/undated"]
    assert not (tmp_path / "touched").exists()


def test_a_refusal_or_a_dry_run_leaves_no_trace(sqlite, postgres, move, tmp_path):
    url = restore(sqlite, 3)
    (tmp_path / "notes.txt").write_text("no database " * 20)
    for given, key, said in [
        (url, "", "is encrypted"),
        (url, NEW_KEY, "another Fernet key"),
        (url, Fernet.generate_key().decode(), "another Fernet key"),
        (url, "hunter2", "not a Fernet key"),
        (f"sqlite:///{tmp_path}/missing.db", KEYS, "There is no file"),
        (str(tmp_path / "notes.txt"), KEYS, "not a database"),
        (postgres.uri, KEYS, "not an Airflow database"),
        (f"postgresql://tester:hunter2@127.0.0.1:{postgres.port}/x", KEYS, "authentication failed"),
        ("postgresql://tester:x@hunter2@127.0.0.1/x", KEYS, "%40"),
        ("oracle://me:hunter2@127.0.0.1/x", KEYS, "Give a SQLite file"),
    ]:
        with pytest.raises(Refusal, match=said) as refused:
            move(given, key)
        assert "hunter2" not in str(refused.value)
    assert move(url, dry_run=True)["runs"]["new"] == 14
    assert not (tmp_path / "home").exists()
    report = move(url, "", secrets=False)
    assert (report["variables"]["new"], report["runs"]["new"]) == (0, 14)


def test_a_run_that_has_begun_here_stays_and_one_that_is_only_queued_gives_way(sqlite, move, load_dags):
    load_dags(2)
    with Database.of(read_settings()) as database:
        with database.write() as connection:
            workflows.set_paused(connection, "stuck", False, 0)
        server = Simulated(database, "2024-04-01T00:00Z")
        server.settle()
        assert [one.state for one in server.runs("stuck")] == ["running", "queued"]
        assert counts(move(restore(sqlite, 2))["runs"]) == (
            12,
            1,
            0,
            ["stuck/scheduled__2024-03-01T00:00:00+00:00"],
        )
        server.finish()
        assert [one.state for one in server.runs("stuck")] == ["success", "cancelled", *["success"] * 3]
