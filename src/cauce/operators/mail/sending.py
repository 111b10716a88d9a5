"""``send_email`` and ``SmtpHook``. Every DAG file that names them pays for their imports, so those wait."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.tasks.exceptions import AirflowException, AirflowNotFoundException
from cauce.authoring.tasks.services.configuration import conf
from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.hook import BaseHook
from cauce.operators.mail.addresses import Addresses, entries_of

if TYPE_CHECKING:
    from email.message import EmailMessage

    from cauce.operators.mail.server import MailServer


def get_email_address_list(addresses: Addresses) -> list[str]:
    return entries_of(addresses)


def build_mime_message(
    mail_from: str,
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str] | None = None,
    cc: Addresses = None,
    bcc: Addresses = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: dict[str, Any] | None = None,
) -> tuple[EmailMessage, list[str]]:
    """Return the message, and everyone who is to get it."""
    from email.message import EmailMessage
    from email.utils import formatdate, make_msgid
    from mimetypes import guess_type
    from pathlib import Path

    named = {"To": get_email_address_list(to), "Cc": get_email_address_list(cc)}
    if not (recipients := [*named["To"], *named["Cc"], *get_email_address_list(bcc)]):
        raise AirflowException("The email has no recipient. Give it to=.")
    headers = {
        "Subject": " ".join(str(subject).splitlines()).strip(),
        "From": mail_from,
        **{name: ", ".join(entries) for name, entries in named.items() if entries},
        "Date": formatdate(usegmt=True),
        "Message-ID": make_msgid(domain="cauce"),
        **(custom_headers or {}),
    }
    message = EmailMessage()
    for name, value in headers.items():
        message[name] = str(value)
    message.set_content(str(html_content), "html", mime_charset, cte="base64")
    message.make_mixed()
    for path in map(Path, [files] if isinstance(files, str | os.PathLike) else files or ()):
        kind, encoding = guess_type(path)
        main, sub = ("application/octet-stream" if encoding or not kind else kind).split("/")
        # With its name as its id, the HTML can show it as cid:NAME.
        message.add_attachment(path.read_bytes(), main, sub, filename=path.name, cid=f"<{path.name}>")
    message.set_type(f"multipart/{mime_subtype}")
    return message, recipients


def _submit(server: MailServer, sender: str, recipients: list[str], message: Any) -> None:
    from email.utils import parseaddr

    try:
        with server.session() as smtp:
            refused = smtp.send_message(
                message, parseaddr(sender)[1], [parseaddr(one)[1] for one in recipients]
            )
    except (OSError, ValueError) as error:
        raise AirflowException(f"The mail server {server.host} did not take the email: {error}") from None
    # Not a failure, since a retry would send it to the others again.
    for address, (code, text) in refused.items():
        BaseHook().log.warning(
            "The mail server refused %s: %s %s", address, code, text.decode(errors="replace")
        )


def _configured_server(conn_id: str | None) -> MailServer:
    """The ``[smtp]`` settings name the server, and the connection has the login."""
    from cauce.operators.mail.server import MailServer

    login = Connection()
    with suppress(AirflowNotFoundException):
        login = Connection.get(conn_id or conf.get("email", "email_conn_id"))
    if not (host := conf.get("smtp", "smtp_host", fallback=None)):
        if login.host:
            return SmtpHook(str(login.conn_id)).server
        raise AirflowException(
            "There is no mail server. Store the connection smtp_default, or set AIRFLOW__SMTP__SMTP_HOST."
        )
    user = login.login or conf.get("smtp", "smtp_user", fallback=None)
    password = login.password or conf.get("smtp", "smtp_password", fallback=None)
    if user and not password:
        raise AirflowException(
            "Tasks do not get the server's smtp_password. "
            "Store the login and the password in the connection smtp_default."
        )
    return MailServer(
        host,
        conf.getint("smtp", "smtp_port", fallback=None),
        conf.getfloat("smtp", "smtp_timeout", fallback=30.0),
        conf.getboolean("smtp", "smtp_ssl", fallback=False),
        conf.getboolean("smtp", "smtp_starttls", fallback=None),
        user,
        password,
        conf.get("email", "ssl_context", fallback=None) != "none",
    )


def _sender(given: str | None) -> str:
    configured = conf.get("email", "from_email", fallback=None) or conf.get("smtp", "smtp_mail_from")
    return str(given or configured)


def send_mime_email(
    e_from: str, e_to: Addresses, mime_msg: Any, conn_id: str | None = None, dryrun: bool = False
) -> None:
    if not dryrun:
        _submit(_configured_server(conn_id), e_from, get_email_address_list(e_to), mime_msg)


def send_email_smtp(
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str] | None = None,
    dryrun: bool = False,
    *more: Any,
    conn_id: str | None = None,
    from_email: str | None = None,
    **options: Any,
) -> None:
    sender = _sender(from_email)
    message, recipients = build_mime_message(sender, to, subject, html_content, files, *more, **options)
    send_mime_email(sender, recipients, message, conn_id, dryrun)


def send_email(to: Addresses, subject: str, html_content: str, *more: Any, **options: Any) -> Any:
    """Send by SMTP, or with the function that ``AIRFLOW__EMAIL__EMAIL_BACKEND`` names."""
    path = conf.get("email", "email_backend", fallback=None)
    usual = {
        "conn_id": conf.get("email", "email_conn_id"),
        "from_email": conf.get("email", "from_email", None),
    }
    options = usual | {name: value for name, value in options.items() if value is not None}
    send = resolve_name(path) if path else send_email_smtp
    return send(get_email_address_list(to), subject, html_content, *more, **options)


class SmtpHook(BaseHook):
    """The connection uses TLS from the first byte, unless its extra has ``disable_ssl``."""

    conn_name_attr = "smtp_conn_id"
    default_conn_name = "smtp_default"
    conn_type = "smtp"

    def __init__(
        self, smtp_conn_id: str = default_conn_name, auth_type: str = "basic", connection: Any = None
    ) -> None:
        super().__init__()
        self.smtp_conn_id, self.auth_type, self._connection = smtp_conn_id, auth_type, connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Each message has a session of its own."""

    def get_conn(self) -> Self:
        return self

    @cached_property
    def conn(self) -> Connection:
        return self._connection or self.get_connection(self.smtp_conn_id)

    @property
    def from_email(self) -> str | None:
        return self.conn.extra_dejson.get("from_email")

    @property
    def server(self) -> MailServer:
        from cauce.operators.mail.server import MailServer

        conn, extra = self.conn, self.conn.extra_dejson
        if extra.get("auth_type", self.auth_type) != "basic":
            raise AirflowException("The built-in SMTP hook has no OAuth. Run `cauce providers add smtp`.")
        if not conn.host:
            raise AirflowException(f"Connection {self.smtp_conn_id!r} has no host.")
        ssl, tls = (
            str(extra.get(key)).lower() not in ("true", "1") for key in ("disable_ssl", "disable_tls")
        )
        timeout, verifies = float(extra.get("timeout", 30)), extra.get("ssl_context") != "none"
        return MailServer(conn.host, conn.port, timeout, ssl, tls, conn.login, conn.password, verifies)

    def template(self, name: str) -> str | None:
        """Read the file that the extra ``subject_template`` or ``html_content_template`` names."""
        from pathlib import Path

        path = self.conn.extra_dejson.get(f"{name}_template")
        return Path(path).read_text(encoding="utf-8") if path else None

    def test_connection(self) -> tuple[bool, str]:
        try:
            with self.server.session():
                return True, "Connection successfully tested"
        except (OSError, ValueError, AirflowException) as error:
            return False, str(error)

    def send_email_smtp(
        self,
        *,
        to: Addresses,
        subject: str | None = None,
        html_content: str | None = None,
        from_email: str | None = None,
        dryrun: bool = False,
        **options: Any,
    ) -> None:
        subject, html_content = (
            subject or self.template("subject"),
            html_content or self.template("html_content"),
        )
        if subject is None or html_content is None:
            raise AirflowException("The email needs a subject and html_content.")
        sender = _sender(from_email or self.from_email)
        message, recipients = build_mime_message(sender, to, subject, html_content, **options)
        if not dryrun:
            _submit(self.server, sender, recipients, message)
