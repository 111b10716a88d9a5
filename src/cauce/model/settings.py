"""What can be set. ``store.settings`` reads it, and docs/reference/settings.md describes it."""

import os
import sys
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Port = Annotated[int, Meta(ge=0, le=65535)]

SECRET_VARIABLES = (
    "CAUCE_DATABASE_URL",
    "CAUCE_SECRET_KEY",
    "CAUCE_BROKER_URL",
    "CAUCE_SMTP_PASSWORD",
    "AIRFLOW__SMTP__SMTP_PASSWORD",
    "CAUCE_ALERT_WEBHOOK",
    "CAUCE_OIDC_CLIENT_SECRET",
    "CAUCE_LINEAGE_TRANSPORT",
    "AIRFLOW__OPENLINEAGE__TRANSPORT",
    "OPENLINEAGE_API_KEY",
)


class Secret(Struct, dict=True):
    """Its text is not a field, so it is in no repr and no encoding: a worker gets an empty shell."""

    @classmethod
    def of(cls, text: str) -> Self:
        secret = cls()
        vars(secret)["text"] = text
        return secret

    def reveal(self) -> str:
        return str(vars(self)["text"])


class Settings(Struct, frozen=True):
    home: str = "~/.cauce"
    database_url: Secret | None = None
    """A store on PostgreSQL or MySQL. None is SQLite in the home."""
    secret_key: Secret | None = None
    """What the store's secrets are encrypted with. None is a file in the home."""
    host: str = "127.0.0.1"
    port: Port = 3000
    slots: Annotated[int, Meta(gt=0)] = 32
    """How many tasks may run at once."""
    max_active_runs: Annotated[int, Meta(gt=0)] = 16
    """For a workflow that sets no limit of its own."""
    # On macOS, system libraries crash in a child that was forked and did not exec.
    start_method: Literal["fork", "reimport", "spawn"] = "spawn" if sys.platform == "darwin" else "fork"
    import_timeout: Seconds = 60.0
    reload_interval: Seconds = 30.0
    """How often a file is loaded again if its import used the network, a database or another program."""
    poll_files: bool = False
    """Look for changes twice a second, for a file system that does not report them."""
    callback_timeout: Seconds = 300.0
    stop_grace: Seconds = 5.0
    """How long a task has between SIGTERM and SIGKILL."""
    log_limit: Annotated[int, Meta(gt=0)] = 256
    """How many MiB of an attempt's output are logged, before all but its end is left out."""
    template_idle: Seconds = 3.0
    """How long a run keeps its processes when none of its tasks is running."""
    idle_templates: Annotated[int, Meta(ge=0)] = 8
    """How many runs may do so at once."""
    library_idle: Seconds = 120.0
    """How long installed modules stay imported for the next run."""
    library_age: Seconds = 900.0
    """How long they may stay even while in use, so that an upgrade takes effect."""
    airflow_defaults: Literal[2, 3] | None = None
    retention_days: Annotated[float, Meta(gt=0, le=36500)] | None = None
    """How long ended runs are kept. None is for ever."""

    broker_url: Secret | None = None
    """Redis or RabbitMQ. With one, tasks go to workers on other machines."""
    local_queues: tuple[str, ...] = ("default", "local")
    """Those that the server runs itself even so."""
    worker_lease: Annotated[float, Meta(ge=2, le=86_400)] = 25.0
    """How long a worker may be silent before its attempts count as lost."""
    value_store: str | None = None
    """An fsspec URL for large values."""

    lineage: bool = True
    """Record what tasks read and write."""
    lineage_transport: Secret | None = None
    """Where OpenLineage events are sent: a URL, or a transport as JSON."""
    lineage_namespace: Annotated[str, Meta(max_length=250)] = "default"
    lineage_source_code: bool = True

    public_url: str | None = None
    """Where browsers find the server, if not at its host and port."""
    allowed_hosts: tuple[str, ...] = ()
    trusted_proxies: tuple[str, ...] = ()
    """Addresses or networks whose ``X-Forwarded-For`` is believed."""
    session_hours: Annotated[float, Meta(gt=0, le=8760)] = 12.0
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: Secret | None = None
    oidc_label: str = "single sign-on"
    oidc_scopes: tuple[str, ...] = ("openid", "profile", "email")
    oidc_groups_claim: str = "groups"
    oidc_roles: tuple[Annotated[str, Meta(pattern="^.+=[^=]+$")], ...] = ()
    """Each is ``GROUP=ROLE``. The first that fits a user counts."""

    alert_webhook: Secret | None = None
    smtp_host: str | None = None
    smtp_port: Port | None = None
    smtp_user: str | None = None
    smtp_password: Secret | None = None
    smtp_mail_from: str = "cauce@localhost"
    smtp_starttls: bool | None = None
    """None requires it of any server but one on this machine."""
    smtp_ssl: bool = False
    alert_timeout: Seconds = 30.0


def task_environment(settings: Settings) -> dict[str, str]:
    """Return the environment for a process that runs users' code."""
    environment = {name: text for name, text in os.environ.items() if name not in SECRET_VARIABLES}
    # Tools that tasks start send their own events there, so it stays unless it may hold credentials.
    if not {"@", "?"}.isdisjoint(environment.get("OPENLINEAGE_URL", "")):
        del environment["OPENLINEAGE_URL"]
    if settings.airflow_defaults:
        environment["CAUCE_AIRFLOW_DEFAULTS"] = str(settings.airflow_defaults)
    return environment
