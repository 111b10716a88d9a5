"""How to reach an outside system, looked up by name."""

import json
import os
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, Self, cast
from urllib.parse import quote, urlencode

from cauce.authoring.tasks.exceptions import AirflowNotFoundException
from cauce.authoring.tasks.services import environment, providers
from cauce.authoring.tasks.services.backends import from_backend
from cauce.authoring.tasks.services.environment import CONNECTION_PREFIX, FIELDS, WHOLE_EXTRA
from cauce.authoring.tasks.services.orm import Table
from cauce.model.problems import Refusal, suggest
from cauce.model.runtime import current

HOOKS = {
    "mysql": "cauce.operators.sql.mysql:MySqlHook",
    "postgres": "cauce.operators.sql.postgres:PostgresHook",
    "smtp": "cauce.operators.mail.sending:SmtpHook",
    "sqlite": "cauce.operators.sql.sqlite:SqliteHook",
}
"""The hook of each connection type. They are named, not imported: hooks are built on this module."""


class Connection(metaclass=Table):
    """Made from a ``uri`` or from separate fields. Its secrets are masked from the moment they are set."""

    EXTRA_KEY = WHOLE_EXTRA

    def __init__(
        self,
        conn_id: str | None = None,
        conn_type: str | None = None,
        description: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | None = None,
        extra: str | dict[str, Any] | None = None,
        uri: str | None = None,
    ) -> None:
        if uri and any((conn_type, host, login, password, schema, port, extra)):
            raise Refusal(
                f"Connection {conn_id!r} has both a uri and separate fields. Give one or the other."
            )
        self.conn_id = conn_id
        self.conn_type = conn_type
        self.description = description
        self.host = host
        self.login = login
        self.password = password
        self.schema = schema
        self.port = port
        self.extra = extra if isinstance(extra, str) else json.dumps(extra) if extra else None
        if uri:
            for field, value in environment.parse_uri(uri, f"The uri of connection {conn_id!r}").items():
                setattr(self, field, value)

    def __setattr__(self, name: str, value: object) -> None:
        for secret in environment.connection_secrets({name: value}):
            current().add_secret(secret)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self.conn_id or ""

    @classmethod
    def get(cls, conn_id: str) -> Self:
        """Look in a secrets backend, the environment and the store, or raise ``AirflowNotFoundException``."""
        if found := from_backend("get_connection", str(conn_id)):
            return cast(Self, found)
        name = CONNECTION_PREFIX + str(conn_id).upper()
        if text := os.environ.get(name):
            return cls(conn_id, **environment.parse_connection(text, name))
        if text := current().connection(str(conn_id)):
            return cls(conn_id, **environment.parse_connection(text, f"Connection {conn_id!r}"))
        known = [key for key in os.environ if key.startswith(CONNECTION_PREFIX) and key != name]
        hint = suggest(str(conn_id).lower(), (key.removeprefix(CONNECTION_PREFIX).lower() for key in known))
        raise AirflowNotFoundException(
            f"The connection {conn_id!r} is not defined.{hint} Store it with `cauce connections add`, or "
            f"set the environment variable {name} to a URI such as "
            "postgres://LOGIN:PASSWORD@HOST:5432/DATABASE or sqlite:///path/to/file."
        )

    @classmethod
    def get_connection_from_secrets(cls, conn_id: str) -> Self:
        return cls.get(conn_id)

    @classmethod
    def from_uri(cls, uri: str, conn_id: str | None = None) -> Self:
        return cls(conn_id, uri=uri)

    @classmethod
    def from_json(cls, value: str, conn_id: str | None = None) -> Self:
        return cls(conn_id, **environment.parse_json(value, f"Connection {conn_id!r}"))

    @property
    def extra_dejson(self) -> dict[str, Any]:
        return self.get_extra_dejson()

    async def aextra_dejson(self) -> dict[str, Any]:
        return self.extra_dejson

    def get_extra_dejson(self, nested: bool = False) -> dict[str, Any]:
        """Return the extras. With ``nested``, values that are JSON text are decoded too."""
        extras = _decoded(self.extra or "{}")
        if not isinstance(extras, dict):
            # Going on without them could mean going on without TLS.
            raise Refusal(
                f"The extra of connection {self.conn_id!r} is not a JSON object. "
                'Write it like {"sslmode": "require"}, with double quotes.'
            )
        return {key: _decoded(value) for key, value in extras.items()} if nested else extras

    def get_password(self) -> str | None:
        return self.password

    def set_password(self, value: str | None) -> None:
        self.password = value

    def get_extra(self) -> str | None:
        return self.extra

    def set_extra(self, value: str | None) -> None:
        self.extra = value

    def get_uri(self) -> str:
        """Return the form that ``AIRFLOW_CONN_*`` takes. For SQLAlchemy's form, ask the hook."""
        scheme = f"{self.conn_type.lower().replace('_', '-')}:" if self.conn_type else ""
        protocol, separator, host = (self.host or "").rpartition("://")
        user = _encoded(self.login) + ("" if self.password is None else f":{_encoded(self.password)}")
        at = "@" if user or (self.port and not host) else ""
        port = f":{self.port}" if self.port else ""
        uri = f"{scheme}//{protocol}{separator}{user}{at}{_encoded(host)}{port}"
        if not self.extra:
            return f"{uri}/{_encoded(self.schema)}" if self.schema else uri
        extras = _decoded(self.extra)
        flat = extras and isinstance(extras, dict) and all(isinstance(item, str) for item in extras.values())
        return f"{uri}/{_encoded(self.schema)}?{urlencode(extras if flat else {WHOLE_EXTRA: self.extra})}"

    def to_dict(self, *, prune_empty: bool = False) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("conn_id", *FIELDS)} | {"extra": self.extra_dejson}
        return {name: value for name, value in fields.items() if not (prune_empty and value in (None, {}))}

    def as_json(self) -> str:
        fields = self.to_dict(prune_empty=True)
        fields.pop("conn_id", None)
        return json.dumps(fields)

    def get_hook(self, *, hook_params: dict[str, Any] | None = None) -> Any:
        kind = str(self.conn_type)
        # Each built-in type has the name of the provider that replaces it.
        if kind in HOOKS and not providers.is_installed(kind):
            return resolve_name(HOOKS[kind])(self.conn_id, **{"connection": self} | (hook_params or {}))
        offered = providers.hooks()
        if kind not in offered:
            known = sorted({*HOOKS, *offered})
            raise Refusal(
                f"Connection {self.conn_id!r} has the type {self.conn_type!r}, for which there is no hook."
                f"{suggest(kind, known)} The types with hooks are {', '.join(known)}. "
                "Others come with `cauce providers add`."
            )
        hook_class = resolve_name(offered[kind].hook_class_name)
        return hook_class(**{hook_class.conn_name_attr: self.conn_id}, **hook_params or {})

    def test_connection(self) -> tuple[bool, str]:
        try:
            hook = self.get_hook()
            if not hasattr(hook, "test_connection"):
                return False, f"{type(hook).__name__} has no way to test a connection."
            works, message = hook.test_connection()
        except Refusal as error:
            return False, str(error)
        return works, message


def _encoded(text: object) -> str:
    return "" if text is None else quote(str(text), safe="")


def _decoded(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
