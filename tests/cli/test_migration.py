"""`cauce inspect FOLDER` as the report for someone who is moving in."""

import textwrap
from pathlib import Path

import pytest

from cauce.cli.migration.differences import EXPLANATIONS
from tests.support.command import Cauce

HEAD = """
from datetime import datetime, timedelta
from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
"""
FILES = {
    "plain.py": """
        with DAG("plain", schedule="@daily", start_date=datetime(2024, 1, 1), catchup=False):
            '''Start it with:
            airflow dags trigger plain'''
            BashOperator(task_id="greet", bash_command="echo airflow dags")
    """,
    "lacking.py": """
        from airflow.providers.mongo.hooks.mongo import MongoHook
        from airflow.contrib.operators.discord_webhook_operator import DiscordWebhookOperator
        from airflow.www import views
        import helpers
        import acme_billing, acme_listed, shared_code, dagster_acme
    """,
    "helpers.py": "import tweepy",
    "later.py": """
        try:
            import xgboost
        except ImportError:
            pass
        with DAG("later", schedule=None):
            @task
            def here():
                import cv2
            @task.virtualenv(requirements=["spacy"])
            def elsewhere():
                import spacy
            here(), elsewhere()
    """,
    "differing.py": """
        from airflow.configuration import conf
        from airflow.settings import Session
        from airflow.utils.dates import days_ago
        with DAG("differing", schedule="@hourly", start_date=days_ago(2)):
            for n in range(17):
                BashOperator(task_id=f"t{n}", bash_command="airflow db clean; echo {{ next_ds }}", pool="etl")
            @task(email="ops@example.com")
            def report(ti):
                return Session(), conf.get("webserver", "base_url"), ti.log_url
            report()
    """,
    "three.py": """
        import airflow.sdk
        with DAG("three", schedule=timedelta(hours=5), start_date=datetime(2024, 1, 1)):
            BashOperator(task_id="slow", bash_command="true", sla=timedelta(hours=1))
    """,
    "own_timetable.py": """
        from airflow.operators.subdag import SubDagOperator
        from airflow.timetables.events import EventsTimetable
        with DAG("events", schedule=EventsTimetable([datetime(2024, 1, 1).astimezone()])):
            SubDagOperator(task_id="inner", subdag=DAG("events.inner", schedule=None))
    """,
    "broken.py": "def (",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    cauce = Cauce(tmp_path_factory.mktemp("project"))
    for name, source in FILES.items():
        cauce.write(HEAD * (name != "helpers.py") + textwrap.dedent(source), f"dags/{name}")
    cauce.write("", "dags/team/shared_code.py")
    cauce.write("\ufeffAcme.Listed==1.0\r\nacme-billing @ file:///wheels/billing.whl\r\n", "requirements.txt")
    return cauce


@pytest.fixture(scope="module")
def found(project):
    found = project.json("inspect", "dags", env={"CAUCE_HOME": str(project.folder / "home")})
    return found | {"files": {Path(one["file"]).stem: one for one in found["files"]}}


def test_a_file_that_needs_nothing_has_nothing_to_report(found):
    plain = found["files"]["plain"]
    assert (plain["loads"], plain["workflows"]) == (True, ["plain"])
    assert plain["missing"] == plain["differences"] == []
    assert [found["files"][name]["defaults"][0][:9] for name in ("plain", "three")] == [
        "Airflow 2",
        "Airflow 3",
    ]


def test_every_missing_import_is_named_though_the_load_stopped_at_the_first(found):
    lacking = found["files"]["lacking"]
    assert not lacking["loads"]
    assert {one["name"]: (one["kind"], one["command"]) for one in lacking["missing"]} == {
        "mongo": ("provider", "cauce providers add mongo"),
        "discord": ("provider", "cauce providers add discord"),
        "airflow.www.views": ("unsupported", None),
        "tweepy": ("library", "pip install tweepy"),
        "acme-listed": ("library", "pip install acme-listed"),
        "acme-billing": ("guess", "pip install acme-billing"),
        "dagster-acme": ("guess", "cauce providers add dagster-acme"),
        "shared_code": ("local", None),
    }
    assert (Path(lacking["missing"][-1]["file"]).name, lacking["missing"][-1]["line"]) == ("helpers.py", 1)


def test_a_tasks_import_counts_unless_it_is_optional_or_runs_elsewhere(found):
    later = found["files"]["later"]
    assert later["loads"]
    assert [(one["name"], one["late"]) for one in later["missing"]] == [("opencv-python", True)]


def test_the_install_command_has_no_guessed_name(found):
    assert found["install"] == (
        "cauce providers add discord mongo && pip install acme-listed opencv-python tweepy"
    )


def test_each_difference_is_found_in_the_file_that_has_it(found):
    topics = {name: {one["topic"] for one in file["differences"]} for name, file in found["files"].items()}
    elsewhere = {"three": {"delta", "sla"}, "own_timetable": {"timetable", "sub-DAG"}}
    assert {name: each for name, each in topics.items() if each} == elsewhere | {
        "differing": set(EXPLANATIONS).difference(*elsewhere.values())
    }


def test_the_text_ends_with_the_files_that_need_work_and_the_command(project):
    done = project("inspect", "dags")
    assert done.returncode == 1
    verdicts = [line for line in done.stdout.splitlines() if ".py: " in line and line[0] != " "]
    assert verdicts[0] == "differing.py: loads"
    assert verdicts[-2:] == ["broken.py: does not load", "lacking.py: does not load"]
    assert "  error     SyntaxError" in done.stdout
    assert "  missing   the mongo provider: `cauce providers add mongo` (line 6)\n" in done.stdout
    assert "Loaded 5 of 7 files" in done.stdout
    assert done.stdout.endswith("pip install acme-listed opencv-python tweepy\n")
