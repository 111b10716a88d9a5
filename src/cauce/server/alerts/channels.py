"""Sends one alert, by SMTP or to the webhook. No failure's reason holds a secret."""

import html
import json
import re
import smtplib
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from http.client import HTTPException
from urllib import request
from urllib.parse import unquote_to_bytes, urlsplit

from msgspec import to_builtins

from cauce.model.alerts import Alert
from cauce.model.settings import Settings
from cauce.model.times import to_the_second
from cauce.operators.mail.addresses import entries_of
from cauce.operators.mail.server import MailServer, is_this_machine
from cauce.store.owed.alerts import Owed

_ADDRESS = r"[\w.!#$%&'*+/^`{|}~=-]+@[\w.-]+"
_ENTRY = re.compile(rf"({_ADDRESS})|[^<>@]*<({_ADDRESS})>", re.ASCII)


@dataclass(frozen=True)
class Failure:
    reason: str
    final: bool = False
    """Trying again cannot help."""
    emails: tuple[str, ...] = ()


def send_email(settings: Settings, owed: Owed) -> list[Failure]:
    if settings.smtp_host is None:
        return [Failure("There is no SMTP server. Set smtp_host.", final=True)]
    addresses, failures = {}, []
    for entry in entries_of(owed.emails):
        if found := _ENTRY.fullmatch(entry):
            addresses[found[1] or found[2]] = True
        else:
            failures.append(Failure(f"{entry!r} is not an email address.", final=True))
    if not addresses:
        return failures
    try:
        refused = _submit(settings, settings.smtp_host, _message(settings, owed, [*addresses]), [*addresses])
    except smtplib.SMTPRecipientsRefused as error:
        # A server that hangs up midway has not been asked about the rest.
        refused = {address: error.recipients.get(address, (421, b"not reached")) for address in addresses}
    except smtplib.SMTPDataError as error:
        refused = dict.fromkeys(addresses, (error.smtp_code, b"the message was refused"))
    except (OSError, ValueError) as error:
        return [*failures, Failure(f"{settings.smtp_host}: {error}", emails=tuple(addresses))]
    return failures + [
        Failure(f"{address}: {code} {text.decode(errors='replace')!r}", code >= 500, (address,))
        for address, (code, text) in refused.items()
    ]


def _submit(
    settings: Settings, host: str, message: EmailMessage, addresses: list[str]
) -> dict[str, tuple[int, bytes]]:
    password = settings.smtp_password.reveal() if settings.smtp_password else None
    security = (settings.smtp_ssl, settings.smtp_starttls, settings.smtp_user, password)
    with MailServer(host, settings.smtp_port, settings.alert_timeout, *security).session() as smtp:
        return smtp.send_message(message, parseaddr(settings.smtp_mail_from)[1], addresses)


def _message(settings: Settings, owed: Owed, addresses: list[str]) -> EmailMessage:
    alert, message = owed.alert, EmailMessage()
    title = "".join(letter if letter.isprintable() else " " for letter in alert.summary[:200])
    # `=?` starts an encoded word, which could decode to a line break.
    message["Subject"] = f"[Cauce] {title.replace('=?', '= ?')}"
    message["From"] = settings.smtp_mail_from
    message["To"] = ", ".join(addresses)
    message["Date"] = formatdate(alert.at, usegmt=True)
    message["Message-ID"] = f"<{_identity(owed)}@cauce>"
    message["Auto-Submitted"] = "auto-generated"
    trace = ["", alert.error.trace] if alert.error and alert.error.trace else []
    message.set_content("\n".join([*_lines(alert), *trace]), cte="quoted-printable")
    return message


def call_webhook(settings: Settings, owed: Owed) -> list[Failure]:
    if settings.alert_webhook is None:
        return [Failure("alert_webhook is no longer set.", final=True)]
    url = urlsplit(settings.alert_webhook.reveal())
    host, (credentials, _, address) = url.hostname or "", url.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": "Cauce"}
    if credentials:
        if url.scheme == "http" and not is_this_machine(host):
            return [Failure("The password in alert_webhook would travel in the clear. Use https://.")]
        headers["Authorization"] = f"Basic {b64encode(unquote_to_bytes(credentials)).decode()}"
    # It has no handler for redirects, which would lose the body and could hand the password to another host.
    opener = request.OpenerDirector()
    proxies = request.ProxyHandler({} if is_this_machine(host) else None)
    for handler in (proxies, request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    call = request.Request(url._replace(netloc=address).geturl(), _payload(owed), headers)
    try:
        with opener.open(call, timeout=settings.alert_timeout) as response:
            return [] if 200 <= response.status < 300 else [Failure(f"It answered {response.status}.")]
    except OSError as error:
        return [Failure(str(getattr(error, "reason", error)).replace(host, "***"))]
    except (HTTPException, ValueError) as error:
        # Their messages may quote the URL.
        return [Failure(f"The exchange was not valid HTTP ({type(error).__name__}).")]


def _payload(owed: Owed) -> bytes:
    alert = owed.alert
    fields = dict.fromkeys(alert.__struct_fields__) | to_builtins(alert) | {"at": to_the_second(alert.at)}
    # To Slack, `<!channel>` and `<url|label>` are markup.
    text = html.escape("\n".join(_lines(alert)), quote=False)
    return json.dumps({"id": _identity(owed), "text": text, "mrkdwn": False} | fields).encode()


def _lines(alert: Alert) -> Iterator[str]:
    yield alert.summary
    if alert.error:
        yield alert.error.headline()
    facts = {
        "Workflow": alert.workflow,
        "Task": alert.task,
        "Attempt": alert.attempt,
        "At": to_the_second(alert.at),
    }
    yield from (f"{name}: {fact}" for name, fact in facts.items() if fact is not None)
    if alert.run:
        yield f"See: cauce runs show {alert.run}"


def _identity(owed: Owed) -> str:
    """The same at each try, so that a receiver can drop a repeat."""
    return f"{owed.alert.at * 1000:.0f}.{owed.serial}"
