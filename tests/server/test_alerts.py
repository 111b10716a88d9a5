import socket
import ssl
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cauce.model.alerts import Alert
from cauce.model.errors import ErrorInfo
from cauce.model.problems import Place
from cauce.model.settings import Secret, Settings
from cauce.server.alerts import delivery as sending
from cauce.store import tables
from cauce.store.owed import alerts
from tests.support.command import until
from tests.support.history import History, running
from tests.support.receivers import Mailbox, Receiver

pytestmark = pytest.mark.filterwarnings("ignore:.*(AUTH|login_data).*")

# It reaches this machine's loopback, under a spelling that Cauce takes for another machine.
ELSEWHERE = "127.1"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def store(stack, monkeypatch):
    monkeypatch.setattr(sending, "FIRST_DELAY", 0.01)
    monkeypatch.setenv("no_proxy", "*")
    return stack.enter_context(History())


def sender(store, **settings):
    secrets = {name: Secret.of(settings[name]) for name in {"alert_webhook", "smtp_password"} & set(settings)}
    return running(sending.AlertSender(store, Settings(str(store.home.path), **settings | secrets)))


def post(store, emails, summary="load failed", workflow="sales"):
    error = ErrorInfo("ValueError: año", Place("flow.py", 7), "raise it", "Traceback\n.\nend")
    alert = Alert("task_failed", time.time(), workflow, summary, "run-1", "load", 2, error)
    with store.write() as connection:
        alerts.post(connection, alert, emails)


def delivered(store):
    until(lambda: not store.count(tables.alert))


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for 127.0.0.1. Clients trust it only after `trust()`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    context.trust = lambda: monkeypatch.setenv("SSL_CERT_FILE", str(file))
    return context


def test_an_email_says_what_failed_and_users_text_stays_out_of_its_headers(store, stack, caplog):
    box = Mailbox(stack)
    summary = "bad\r\nBcc: spy@x.test\u2028=?utf-8?q?=0D=0AX-Evil:_1?= é"
    with sender(store, **box.settings, smtp_mail_from="Data <data@x.test>"):
        post(store, [])
        post(store, ['a@x.test; "Doe, B" <b@x.test>', "a@x.test\r\nBcc: spy@x.test"], summary)
        delivered(store)
    [(recipients, message)] = box.mail
    assert recipients == ["a@x.test", "b@x.test"]
    assert message["From"] == "Data <data@x.test>"
    assert (
        " ".join(message["Subject"].split()) == "[Cauce] bad Bcc: spy@x.test = ?utf-8?q?=0D=0AX-Evil:_1?= é"
    )
    assert not {"Bcc", "X-Evil"} & set(message)
    for part in ("flow.py:7", "ValueError: año", "Workflow: sales", "cauce runs show run-1", "\r\n.\r\nend"):
        assert part in message.get_content()
    assert "'Bcc: spy@x.test' is not an email address" in caplog.text


def test_only_recipients_that_were_put_off_are_tried_again(store, stack, caplog):
    box = Mailbox(stack)
    box.refusals = {"busy@x.test": ["450 Later"] * 2, "gone@x.test": ["550 Unknown"]}
    post(store, ["ok@x.test", "busy@x.test", "gone@x.test"])
    with sender(store, **box.settings):
        delivered(store)
    assert [recipients for recipients, _ in box.mail] == [["ok@x.test"], ["busy@x.test"]]
    assert "given up: gone@x.test: 550" in caplog.text


@pytest.mark.parametrize(
    ("option", "setting"), [("tls_context", "smtp_starttls"), ("ssl_context", "smtp_ssl")]
)
def test_the_password_goes_only_to_a_verified_server(store, stack, tls, caplog, option, setting):
    box = Mailbox(stack, **{option: tls})
    post(store, ["a@x.test"])
    with sender(store, **box.settings, smtp_user="me", smtp_password="hunter2", **{setting: True}):
        until(lambda: "certificate verify failed" in caplog.text)
        assert not box.logins
        tls.trust()
        delivered(store)
    assert (box.logins, len(box.mail)) == ([(b"hunter2", True)], 1)


@pytest.mark.parametrize(
    ("settings", "reason", "logs_in"),
    [
        ({"smtp_host": ELSEWHERE}, "STARTTLS extension not supported", False),
        ({"smtp_host": ELSEWHERE, "smtp_starttls": False}, "would travel in the clear", False),
        ({"smtp_host": None}, "There is no SMTP server", False),
        ({"smtp_password": "not-hunter2"}, "refused smtp_user and smtp_password (535)", True),
    ],
)
def test_an_email_that_cannot_be_sent_is_logged(store, stack, caplog, monkeypatch, settings, reason, logs_in):
    monkeypatch.setattr(sending, "TRIES", 2)
    box = Mailbox(stack)
    post(store, ["a@x.test"])
    with sender(store, **box.settings | {"smtp_user": "me", "smtp_password": "hunter2"} | settings):
        delivered(store)
    [given_up] = [line for line in caplog.messages if "given up" in line]
    assert reason in given_up
    assert "'load failed' of 'sales'" in given_up
    assert "hunter2" not in caplog.text
    assert (bool(box.logins), box.mail) == (logs_in, [])


def test_the_webhook_gets_json_until_it_takes_it_and_is_never_redirected(store, stack, caplog):
    receiver = Receiver(stack, 500, 302)
    with sender(store, alert_webhook=receiver.url.replace("//", "//me:p%40ss@")):
        post(store, None, "<!channel> & <https://x.test|click>")
        delivered(store)
    assert [path for path, *_ in receiver.calls] == ["/hook/hunter2"] * 3
    assert len({body["id"] for *_, body in receiver.calls}) == 1
    _, headers, body = receiver.calls[-1]
    assert (headers["Content-Type"], headers["Authorization"]) == ("application/json", "Basic bWU6cEBzcw==")
    assert body["text"].startswith("&lt;!channel&gt; &amp; &lt;https://x.test|click&gt;\nflow.py:7")
    assert (body["kind"], body["run"], body["summary"][:10]) == ("task_failed", "run-1", "<!channel>")
    assert "again in 0.01 s: It answered 500." in caplog.text
    assert "again in 0.02 s: It answered 302." in caplog.text
    assert "hunter2" not in caplog.text


def test_the_webhook_is_verified_and_its_password_is_not_sent_in_the_clear(store, stack, tls, caplog):
    plain, secure = Receiver(stack), Receiver(stack, tls=tls)
    post(store, None)
    with sender(store, alert_webhook=f"http://me:hunter2@{ELSEWHERE}:{plain.port}/"):
        until(lambda: "would travel in the clear" in caplog.text)
    with sender(store, alert_webhook=secure.url):
        until(lambda: "certificate verify failed" in caplog.text)
        assert plain.calls == secure.calls == []
        tls.trust()
        delivered(store)
    assert len(secure.calls) == 1
    assert "hunter2" not in caplog.text


def test_a_silent_server_holds_up_neither_the_other_channel_nor_a_stop(store, stack, monkeypatch, caplog):
    monkeypatch.setattr(sending, "_STOP_GRACE", 0)
    silent, receiver = stack.enter_context(socket.create_server(("127.0.0.1", 0))), Receiver(stack)
    settings = {"smtp_host": "127.0.0.1", "smtp_port": silent.getsockname()[1]}
    post(store, ["a@x.test"])
    with sender(store, **settings, alert_webhook=receiver.url, alert_timeout=0.05):
        until(lambda: "timed out" in caplog.text)
    until(lambda: not any(thread.name == "alerts-email" for thread in threading.enumerate()))

    silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    settings["smtp_port"] = silent.getsockname()[1]
    with sender(store, **settings, alert_webhook=receiver.url, alert_timeout=3600):
        stack.enter_context(silent.accept()[0])
        post(store, None)
        until(lambda: store.column(tables.alert.c.emails) == ["a@x.test"] and receiver.calls)

    box = Mailbox(stack)
    with sender(store, **box.settings):
        delivered(store)
    assert len(box.mail) == 1


def test_an_alert_is_not_sent_again_while_the_store_cannot_be_written(store, stack):
    receiver, refused = Receiver(stack), []
    post(store, None)
    with store.write() as connection:
        driver = connection.connection.driver_connection
    driver.execute("PRAGMA query_only=ON")
    driver.set_trace_callback(refused.append)
    with sender(store, alert_webhook=receiver.url):
        until(lambda: refused.count("BEGIN IMMEDIATE") > 3)
        with store._thread_lock:
            driver.execute("PRAGMA query_only=OFF")
        delivered(store)
    assert len(receiver.calls) == 1
