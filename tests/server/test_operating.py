"""Alerts, metrics, backups and retention, on a real server."""

import shutil
from contextlib import ExitStack

from tests.support.api import Caller
from tests.support.history import History
from tests.support.receivers import Mailbox, Receiver

FLOW = """
    import os
    from airflow.sdk import DAG, Variable, task
    from gates import gate

    with DAG("fails"):
        @task(email="team@x.test", email_on_failure=True)
        def load():
            Variable.set("api_token", "sesame-street")
            inherited = [name for name, text in os.environ.items() if "hunter" + "2" in text]
            raise ValueError(f"{Variable.get('api_token')} was refused; inherited {inherited}")
        load()

    with DAG("waits", default_args={"retries": 1, "retry_delay": 0}):
        @task
        def extract():
            return "x" * 100_000

        @task
        def measure(rows):
            gate("measure")
            return len(rows)

        measure(extract())
"""


def test_a_failure_is_told_and_measured_and_old_runs_go(server):
    with History() as store:
        store.add("ancient")
    server.write(FLOW)
    with ExitStack() as stack:
        box, hook = Mailbox(stack), Receiver(stack)
        smtp = box.settings | {"smtp_user": "me", "smtp_password": "hunter2"}
        env = {f"AIRFLOW__SMTP__{name.upper()}": str(value) for name, value in smtp.items()}
        server.start(env=env | {"CAUCE_ALERT_WEBHOOK": hook.url, "CAUCE_RETENTION_DAYS": "30"})
        run = server.trigger("fails")
        server.until(lambda: box.mail and hook.calls and not server.runs("ancient"))
    [(recipients, message)], [(*_, posted)] = box.mail, hook.calls
    assert (recipients, posted["kind"], posted["run"]) == (["team@x.test"], "run_failed", run)
    for text in (message.get_content(), posted["text"]):
        assert "ValueError: *** was refused; inherited []" in text
    assert Caller(server.url)("GET", "/metrics").status == 401
    metrics = Caller(server.url, server.token).as_role("viewer").get("/metrics").splitlines()
    assert 'cauce_workflow_last_run_state{state="failed",workflow="fails"} 1.0' in metrics
    assert "cauce_scheduler_alive 1.0" in metrics
    assert server.stop() == 0
    assert "hunter2" not in server.log


def test_a_run_that_was_active_in_a_backup_goes_on_after_a_restore(server, stage, cauce, tmp_path):
    server.write(FLOW)
    run = server.start().trigger("waits")
    stage.reached("measure")
    assert cauce("db", "backup", tmp_path / "copy").returncode == 0
    stage.open("measure")
    server.ended(run)
    assert server.stop() == 0
    server.close()
    shutil.rmtree(server.home)
    (tmp_path / "copy").rename(server.home)
    restored = server.start().ended(run)
    assert (restored.task_values["measure"], restored.attempts) == (100_000, {"extract": 1, "measure": 2})
