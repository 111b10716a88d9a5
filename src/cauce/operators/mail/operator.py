"""The task and the callback that send an email."""

from collections.abc import Iterable, Sequence
from typing import Any

from cauce.authoring.tasks.notifier import BaseNotifier
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.templating.fields import deferred_in
from cauce.operators.mail.addresses import Addresses
from cauce.operators.mail.sending import SmtpHook, send_email

_PARTS = ("to", "subject", "html_content", "from_email", "files", "cc", "bcc")
_OPTIONS = ("mime_subtype", "mime_charset", "custom_headers")

_SUBJECT = "{{ dag.dag_id }}{% if ti is defined %}.{{ ti.task_id }}: {{ ti.state }}{% endif %}"
_BODY = (
    "<p>Run {{ dag_run.run_id | e }} of {{ dag.dag_id | e }}</p>"
    "{% if ti is defined %}<p>{{ ti.task_id | e }}, try {{ ti.try_number }}: {{ ti.state }}</p>"
    "<p><code>{{ ti.log_url | e }}</code></p>{% endif %}"
)


def _email_of(holder: object) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in (*_PARTS, *_OPTIONS)}


class EmailOperator(BaseOperator):
    """Sends with ``send_email``."""

    template_fields: Sequence[str] = (*_PARTS, "custom_headers", "conn_id")
    template_ext: Sequence[str] = (".html",)

    def __init__(
        self,
        *,
        to: Addresses,
        subject: str | None = None,
        html_content: str | None = None,
        from_email: str | None = None,
        files: Sequence[str] | None = None,
        cc: Addresses = None,
        bcc: Addresses = None,
        mime_subtype: str = "mixed",
        mime_charset: str = "utf-8",
        conn_id: str | None = None,
        custom_headers: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.to, self.cc, self.bcc, self.from_email = to, cc, bcc, from_email
        self.subject, self.html_content, self.files = subject, html_content, files or []
        self.mime_subtype, self.mime_charset = mime_subtype, mime_charset
        self.conn_id, self.custom_headers = conn_id, custom_headers

    # An attachment that ends in .html is a path, and no template to be read.

    def data_inputs(self) -> Iterable[tuple[str, Any]]:
        return [
            (name, deferred_in(value) if name == "files" else value) for name, value in super().data_inputs()
        ]

    def render_template_fields(self, context: Any, jinja_env: Any = None) -> None:
        files, self.files = self.files, []
        super().render_template_fields(context, jinja_env)
        endings, self.template_ext = self.template_ext, ()
        self.files, self.template_ext = self.render_template(files, context, jinja_env), endings

    def execute(self, context: Any) -> None:
        texts = {"subject": self.subject or "", "html_content": self.html_content or ""}
        send_email(**_email_of(self) | texts, conn_id=self.conn_id)


class SmtpEmailOperator(EmailOperator):
    """Sends through a connection, whose extra may name templates for the subject and the content."""

    custom_operator_name = "EmailOperator"

    def execute(self, context: Any) -> None:
        hook = SmtpHook(self.conn_id or SmtpHook.default_conn_name)
        for name in ("subject", "html_content"):
            if getattr(self, name) is None:
                setattr(self, name, self.render_template(hook.template(name), context))
        hook.send_email_smtp(**_email_of(self))


class SmtpNotifier(BaseNotifier):
    template_fields: Sequence[str] = (*_PARTS, *_OPTIONS, "smtp_conn_id")

    def __init__(
        self,
        to: Addresses,
        from_email: str | None = None,
        subject: str | None = None,
        html_content: str | None = None,
        files: Sequence[str] | None = None,
        cc: Addresses = None,
        bcc: Addresses = None,
        mime_subtype: str = "mixed",
        mime_charset: str = "utf-8",
        custom_headers: dict[str, Any] | None = None,
        smtp_conn_id: str | None = None,
        auth_type: str = "basic",
        *,
        template: str | None = None,
    ) -> None:
        self.to, self.cc, self.bcc, self.from_email = to, cc, bcc, from_email
        self.subject, self.html_content, self.files = subject, html_content, files
        self.mime_subtype, self.mime_charset, self.custom_headers = mime_subtype, mime_charset, custom_headers
        self.smtp_conn_id, self.auth_type = smtp_conn_id or SmtpHook.default_conn_name, auth_type
        if template:
            with open(template, encoding="utf-8") as file:  # noqa: PTH123 - pathlib slows every start
                self.html_content = file.read()

    def render_template_fields(self, context: Any, jinja_env: Any = None) -> None:
        hook = SmtpHook(self.smtp_conn_id) if "{{" not in self.smtp_conn_id else None
        self.subject = self.subject or (hook and hook.template("subject")) or _SUBJECT
        self.html_content = self.html_content or (hook and hook.template("html_content")) or _BODY
        super().render_template_fields(context, jinja_env)

    def notify(self, context: Any) -> None:
        SmtpHook(self.smtp_conn_id, self.auth_type).send_email_smtp(**_email_of(self))
