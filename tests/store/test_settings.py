import os
from pathlib import Path

import pytest

from cauce.model.problems import Refusal
from cauce.model.settings import SECRET_VARIABLES, Secret, Settings
from cauce.store.settings import read_configuration, read_settings


@pytest.fixture
def file():
    path = Path(os.environ["CAUCE_HOME"], "cauce.toml")
    path.parent.mkdir()
    return path


def refusal():
    with pytest.raises(Refusal) as caught:
        read_settings()
    return "\n".join(map(str, caught.value.problems))


def test_variables_win_over_the_file_and_the_file_over_airflows(file, monkeypatch):
    file.write_bytes(b'\xef\xbb\xbfslots = 4\r\nport = 8080\r\nsmtp_host = "ours"\r\nstop_grace = 2\r\n')
    monkeypatch.setenv("CAUCE_SLOTS", "8")
    monkeypatch.setenv("CAUCE_PORT", "")
    monkeypatch.setenv("AIRFLOW__SMTP__SMTP_HOST", "theirs")
    monkeypatch.setenv("AIRFLOW__SMTP__SMTP_STARTTLS", "False")
    shown = {one["name"]: (one["value"], one["source"]) for one in read_configuration().shown()}
    assert shown["slots"] == (8, "CAUCE_SLOTS")
    assert shown["port"] == (8080, str(file))
    assert shown["stop_grace"] == (2.0, str(file))
    assert shown["smtp_host"] == ("ours", str(file))
    assert shown["smtp_starttls"] == (False, "AIRFLOW__SMTP__SMTP_STARTTLS")
    assert shown["host"] == ("127.0.0.1", "default")


def test_a_named_file_replaces_the_homes_and_may_place_the_home(file, tmp_path, monkeypatch):
    file.write_text("slots = 4")
    named = tmp_path / "etc" / "other.toml"
    monkeypatch.setenv("CAUCE_CONFIG", str(named))
    assert refusal() == f"{named}: The settings cannot be read: No such file or directory."
    named.parent.mkdir()
    named.write_text('home = "../state"')
    assert read_settings() == Settings(home=str(file.parent))
    monkeypatch.delenv("CAUCE_HOME")
    assert read_settings().home == str(tmp_path / "state")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nslot = 4", ":2: There is no setting 'slot'. Did you mean 'slots'?"),
        ('slots = "4"', ":1: slots cannot be '4': Expected `int`, got `str`."),
        ("retention_days = 0", "retention_days cannot be 0: Expected `float` > 0.0."),
        ("import_timeout = inf", "import_timeout cannot be inf"),
        ('start_method = "frok"', "Choose from 'fork', 'reimport', 'spawn'."),
        ('host = ""', "host cannot be ''"),
        ('smtp_mail_from = "a@b\\nBcc: c@d"', "Expected one line of text."),
        ('[smtp]\nhost = "x"', ":1: Settings have no sections such as [smtp]. Did you mean 'smtp_host'?"),
        ('home = "/elsewhere"', "The home's own file cannot move it."),
        ("smtp_password = hunter2", "This is not valid TOML"),
        ('smtp_password = ["hunter2"]', "smtp_password must be text"),
        ('smtp_pasword = "hunter2"', "Did you mean 'smtp_password'?"),
        ('broker_url = "redis://:hunter2/x@broker/0"', "write / as %2F"),
        ('broker_url = "amqp://hunter2:1#x@broker"', "write / as %2F"),
        ('alert_webhook = "file:///hunter2"', "alert_webhook must be a URL"),
        ('alert_webhook = "https://example.org:hunter2/"', "alert_webhook must be a URL"),
    ],
)
def test_a_bad_entry_is_refused_with_its_place_and_without_its_secret(file, text, message):
    file.write_text(text)
    said = refusal()
    assert said.startswith(str(file))
    assert message in said
    assert "hunter2" not in said


def test_bad_and_misspelt_variables_are_refused_and_others_left_alone(monkeypatch):
    monkeypatch.setenv("CAUCE_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("CAUCE_AIRFLOW_DEFAULTS", "3")
    assert read_settings().airflow_defaults == 3
    monkeypatch.setenv("CAUCE_RETENTION_DAY", "30")
    monkeypatch.setenv("CAUCE_PORT", "70000")
    assert refusal().splitlines() == [
        "CAUCE_RETENTION_DAY is not a setting. Did you mean CAUCE_RETENTION_DAYS?",
        "CAUCE_PORT cannot be '70000': Expected `int` <= 65535.",
    ]


def test_every_secret_is_kept_from_tasks_environments():
    secrets = [name for name, kind in Settings.__annotations__.items() if kind == Secret | None]
    assert {f"CAUCE_{name.upper()}" for name in secrets} <= set(SECRET_VARIABLES)


@pytest.mark.cold
def test_secrets_reach_neither_output_nor_a_tasks_processes(cauce, file):
    file.write_text('smtp_password = "hunter2-file"\nairflow_defaults = 3')
    env = {"CAUCE_ALERT_WEBHOOK": "https://example.org/hunter2", "AIRFLOW__SMTP__SMTP_PASSWORD": "hunter2"}
    assert read_settings().smtp_password.reveal() == "hunter2-file"
    assert "hunter2" not in repr(read_settings())
    shown = cauce("settings", env=env).stdout
    assert "hunter2" not in shown
    assert ["alert_webhook", "***", "CAUCE_ALERT_WEBHOOK"] in map(str.split, shown.splitlines())
    flow = cauce.write("""
        import os, psutil
        from airflow import DAG
        from airflow.decorators import task

        with DAG("look") as dag:
            @task
            def look():
                me = psutil.Process()
                seen = str([os.environ, me.environ(), me.cmdline(), me.parent().cmdline()])
                return ["hunter" + "2" in seen, "cauce.worker" in seen, dag.catchup]
            look()
    """)
    assert cauce.run(flow, env=env).task_values == {"look": [False, True, False]}


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "settings.md").read_text()
    assert [name for name in Settings.__struct_fields__ if f"| `{name}` |" not in manual] == []
