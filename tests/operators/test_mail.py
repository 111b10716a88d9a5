import json
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from airflow.exceptions import AirflowException
from airflow.sdk import DAG, task

from cauce.operators.mail.operator import EmailOperator, SmtpEmailOperator, SmtpNotifier
from cauce.operators.mail.sending import send_email
from tests.support.dags import values
from tests.support.receivers import Mailbox


@pytest.fixture
def mailbox(monkeypatch):
    with ExitStack() as stack:
        box = Mailbox(stack)
        extra = {"disable_ssl": True, "disable_tls": True, "from_email": "Data <data@example.com>"}
        fields = {"conn_type": "smtp", "host": "127.0.0.1", "port": box.settings["smtp_port"], "extra": extra}
        monkeypatch.setenv(
            "AIRFLOW_CONN_SMTP_DEFAULT", json.dumps(fields | {"login": "me", "password": "hunter2"})
        )
        yield box


@pytest.mark.parametrize("kind", [EmailOperator, SmtpEmailOperator])
def test_an_email_has_its_parts_and_hides_its_blind_copies(mailbox, tmp_path, kind):
    (tmp_path / "2024-03-05.html").write_text("{{ kept }}")
    with DAG("report") as dag:
        kind(
            task_id="mail",
            to='"Lee, Jo" <jo@example.com>; al@example.com',
            bcc=["boss@example.com"],
            subject="Día {{ ds }}\nBcc: other@example.com",
            html_content="<b>{{ ds }} ñ</b>",
            files=[f"{tmp_path}/{{{{ ds }}}}.html"],
        )
    values(dag.test(datetime(2024, 3, 5, tzinfo=UTC)))
    ((recipients, message),) = mailbox.mail
    assert recipients == ["jo@example.com", "al@example.com", "boss@example.com"]
    assert (message["Subject"], message["Bcc"]) == ("Día 2024-03-05 Bcc: other@example.com", None)
    assert message.get_body().get_content().strip() == "<b>2024-03-05 ñ</b>"
    (attached,) = message.iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == ("2024-03-05.html", "{{ kept }}")
    assert mailbox.logins[0][0] == b"hunter2"


def test_one_notifier_is_rendered_anew_for_each_task(mailbox):
    notifier = SmtpNotifier(to="{{ ti.task_id }}@example.com")
    with DAG("alerts", default_args={"on_failure_callback": notifier}) as dag:
        for name in "ab":
            task(lambda: 1 / 0, task_id=name)()
    dag.test()
    sent = sorted((to, message["Subject"], message["From"]) for to, message in mailbox.mail)
    assert sent == [
        ([f"{name}@example.com"], f"alerts.{name}: failed", "Data <data@example.com>") for name in "ab"
    ]


def test_the_settings_name_the_server_and_a_missing_password_is_explained(mailbox, monkeypatch):
    monkeypatch.delenv("AIRFLOW_CONN_SMTP_DEFAULT")
    with pytest.raises(AirflowException, match="There is no mail server"):
        send_email("a@example.com", "Hi", "there")
    for name, value in mailbox.settings.items():
        monkeypatch.setenv(f"AIRFLOW__SMTP__{name.upper()}", str(value))
    send_email("a@example.com", "Hi", "there", cc="b@example.com")
    send_email("a@example.com", "Hi", "there", dryrun=True)
    assert [to for to, _ in mailbox.mail] == [["a@example.com", "b@example.com"]]
    monkeypatch.setenv("AIRFLOW__SMTP__SMTP_USER", "me")
    with pytest.raises(AirflowException, match="in the connection smtp_default"):
        send_email("a@example.com", "Hi", "there")
