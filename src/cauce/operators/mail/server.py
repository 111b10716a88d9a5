"""Handing a message to an SMTP server, for tasks and for the server's alerts."""

import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from ipaddress import ip_address


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int | None
    timeout: float
    uses_ssl: bool
    starttls: bool | None
    """None means unless it is this machine."""
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    verifies: bool = True

    @contextmanager
    def session(self) -> Iterator[smtplib.SMTP]:
        local = is_this_machine(self.host)
        starttls = not local if self.starttls is None else self.starttls
        if self.password and not (local or starttls or self.uses_ssl):
            raise ValueError("The password would travel in the clear. Set smtp_starttls or smtp_ssl to true.")
        # Left alone, smtplib asks the DNS for this machine's name, with no timeout, and verifies nothing.
        name = socket.gethostname()
        if self.uses_ssl:
            smtp: smtplib.SMTP = smtplib.SMTP_SSL(
                self.host, self.port or 465, name, timeout=self.timeout, context=self._context()
            )
        else:
            smtp = smtplib.SMTP(self.host, self.port or 25, name, self.timeout)
        with closing(smtp):
            if starttls and not self.uses_ssl:
                smtp.starttls(context=self._context())
            if self.user and self.password:
                try:
                    smtp.login(self.user, self.password)
                except smtplib.SMTPResponseException as error:
                    raise ValueError(f"It refused smtp_user and smtp_password ({error.smtp_code}).") from None
                except UnicodeError:
                    raise ValueError("smtp_user and smtp_password must be ASCII.") from None
            yield smtp
            # The message has been taken, however the goodbye goes.
            with suppress(OSError):
                smtp.quit()

    def _context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if not self.verifies:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
