import json


def dag(name, schedule=None):
    return f"""
        from datetime import datetime
        from airflow import DAG
        from airflow.operators.bash import BashOperator

        print("noise at import")
        with DAG("{name}", schedule={schedule!r}, start_date=datetime(2024, 1, 1)):
            first = BashOperator(task_id="first", bash_command="touch ran", cwd=".", retries=2)
            first >> BashOperator(task_id="last", bash_command="true", trigger_rule="all_done")
    """


def test_a_file_is_described_and_nothing_runs(cauce):
    flow = cauce.write(dag("nightly", "0 6 * * *"))
    found = cauce.json("inspect", flow, "--upcoming", 2, "--after", "2024-03-05")
    (workflow,) = found["workflows"]
    assert (workflow["id"], workflow["file"], found["errors"]) == ("nightly", str(flow), [])
    assert [
        (one["id"], one["upstream"], one["trigger_rule"], one["retries"]) for one in workflow["tasks"]
    ] == [
        ("first", [], "all_success", 2),
        ("last", ["first"], "all_done", 0),
    ]
    assert [tick["fires_at"] for tick in workflow["upcoming"]] == [
        "2024-03-05T06:00:00+00:00",
        "2024-03-06T06:00:00+00:00",
    ]
    done = cauce("inspect", flow)
    assert done.returncode == 0
    assert done.stdout.startswith("nightly  (flow.py:6)\nDefaults: Airflow 2's")
    assert not (cauce.folder / "ran").exists()
    assert not (cauce.folder / "home").exists()


def test_in_a_folder_each_fault_stays_with_its_own_file(cauce):
    files = {
        "a_good.py": dag("good"),
        "team/job.py": "from dagster import job, op\nfrom shared import NAME\n"
        "@op\ndef one(): pass\n@job(name=NAME)\ndef flow(): one()",
        "shared.py": "NAME = 'nested'",
        "b_same_id.py": dag("good"),
        "c_syntax.py": "import airflow\ndef (",
        "d_exits.py": "import airflow, os\nos._exit(3)",
        "e_cron.py": dag("bad_cron", "61 * * * *"),
        "script.py": "open('ran', 'w')",
        ".hidden/old.py": dag("hidden"),
    }
    for name, source in files.items():
        cauce.write(source, f"flows/{name}")
    done = cauce("inspect", "flows", "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 1
    assert [workflow["id"] for workflow in found["workflows"]] == ["good", "nested"]
    assert sorted((error["file"].rpartition("/")[2], error["line"]) for error in found["errors"]) == [
        ("b_same_id.py", 6),
        ("c_syntax.py", 2),
        ("d_exits.py", None),
        ("e_cron.py", 6),
    ]
    assert not (cauce.folder / "ran").exists()


def test_an_empty_folder_and_one_that_does_not_exist(cauce):
    assert cauce("inspect", ".").stdout == "No workflows were found.\n"
    assert cauce("inspect", "absent").returncode == 2


def test_a_dag_that_is_named_like_its_folder_does_not_hide_that_package(cauce):
    cauce.write("NAME = 'daily'", "dags/sales/names.py")
    cauce.write("import airflow, sales.names\ndag = airflow.DAG(sales.names.NAME)", "dags/sales/sales.py")
    found = cauce.json("inspect", "dags")
    assert ([one["id"] for one in found["workflows"]], found["errors"]) == (["daily"], [])
