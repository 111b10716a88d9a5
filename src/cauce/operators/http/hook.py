"""Requests to the server that a connection names."""

import socket
from typing import Any
from urllib.parse import urlsplit

from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.hook import BaseHook
from cauce.model.problems import Refusal, suggest
from cauce.model.runtime import current
from cauce.operators.libraries import require

KEEP_ALIVE = ("tcp_keep_alive", "tcp_keep_alive_idle", "tcp_keep_alive_count", "tcp_keep_alive_interval")

_OF_SESSION = ("stream", "cert", "proxies", "verify", "max_redirects", "trust_env")
_OPTIONS = (*_OF_SESSION, "timeout", "allow_redirects", "check_response")
_SYNONYMS = {"proxy": "proxies", "verify_ssl": "verify"}
_WORDS = {"true": True, "false": False}


class HttpError(AirflowException):
    """Its text is the status and the reason, as in ``404:Not Found``."""


class HttpHook(BaseHook):
    """The connection's extras are headers, except those that name an option such as ``timeout``."""

    conn_type = "http"
    default_conn_name = "http_default"
    default_host = ""
    default_headers: dict[str, str] = {}

    def __init__(
        self,
        method: str = "POST",
        http_conn_id: str | None = default_conn_name,
        auth_type: Any = None,
        tcp_keep_alive: bool = True,
        tcp_keep_alive_idle: int = 120,
        tcp_keep_alive_count: int = 20,
        tcp_keep_alive_interval: int = 30,
        adapter: Any = None,
    ) -> None:
        super().__init__()
        self.method = method.upper()
        self.http_conn_id = http_conn_id
        self.auth_type = auth_type
        self.adapter = adapter
        self.base_url = ""
        self.merged_extra: dict[str, Any] = {}
        timings = (tcp_keep_alive_idle, tcp_keep_alive_count, tcp_keep_alive_interval)
        self._keep_alive = timings if tcp_keep_alive else None

    def get_conn(
        self, headers: dict[str, Any] | None = None, extra_options: dict[str, Any] | None = None
    ) -> Any:
        """Return a ``requests.Session``."""
        import requests

        connection, session = self._connect(), requests.Session()
        if connection.login:
            session.auth = (self.auth_type or requests.auth.HTTPBasicAuth)(
                connection.login, connection.password or ""
            )
            if connection.password:
                header = requests.auth._basic_auth_str(
                    connection.login.encode(), connection.password.encode()
                )
                current().add_secret(header.removeprefix("Basic "))
        elif self.auth_type:
            session.auth = self.auth_type()
        extras, given = _respelled(connection.extra_dejson), _respelled(extra_options or {})
        for name in given.keys() - _OPTIONS:
            hint = suggest(name, _OPTIONS) or f" The options are {', '.join(_OPTIONS)}."
            raise Refusal(f"extra_options has the unknown key {name!r}.{hint}")
        self.merged_extra = {name: _typed(extras.pop(name)) for name in _OPTIONS if name in extras} | given
        for name in self.merged_extra.keys() & _OF_SESSION:
            setattr(session, name, self.merged_extra[name])
        session.headers.update({name: str(value) for name, value in extras.items()})
        session.headers.update(self.default_headers | (headers or {}))
        if adapter := self.adapter or (self._keep_alive and _keeping_alive(requests, *self._keep_alive)):
            for scheme in ("http://", "https://"):
                session.mount(scheme, adapter)
        return session

    def run(
        self,
        endpoint: str | None = None,
        data: Any = None,
        headers: dict[str, Any] | None = None,
        extra_options: dict[str, Any] | None = None,
        **request_kwargs: Any,
    ) -> Any:
        """Return a ``requests.Response``. For GET, ``data`` is the query."""
        import requests

        session = self.get_conn(headers, extra_options) if extra_options else self.get_conn(headers)
        if data and self.method != "HEAD":
            request_kwargs = {"params" if self.method == "GET" else "data": data} | request_kwargs
        url = self.url_from_endpoint(endpoint)
        request = requests.Request(self.method, url, **request_kwargs)
        return self.run_and_check(session, session.prepare_request(request), self.merged_extra)

    def run_and_check(self, session: Any, prepped_request: Any, extra_options: dict[str, Any]) -> Any:
        chosen = (extra_options.get(name) for name in ("stream", "verify", "cert"))
        settings = session.merge_environment_settings(
            prepped_request.url, dict(extra_options.get("proxies") or {}), *chosen
        )
        response = session.send(
            prepped_request,
            timeout=extra_options.get("timeout"),
            allow_redirects=extra_options.get("allow_redirects", True),
            **settings,
        )
        if extra_options.get("check_response", True):
            self.check_response(response)
        return response

    def check_response(self, response: Any) -> None:
        if not response.ok:
            raise HttpError(f"{response.status_code}:{response.reason}")

    def run_with_advanced_retry(self, _retry_args: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return require("tenacity", "tenacity").Retrying(**_retry_args)(self.run, *args, **kwargs)

    def url_from_endpoint(self, endpoint: str | None) -> str:
        if not self.base_url:
            self._connect()
        base, endpoint = self.base_url, endpoint or ""
        joint = "/" if base and endpoint and not (base.endswith("/") or endpoint.startswith("/")) else ""
        return base + joint + endpoint

    def test_connection(self) -> tuple[bool, str]:
        try:
            self.run()
        except Exception as error:
            return False, str(error)
        return True, "The server answered."

    def _connect(self) -> Connection:
        """Without a connection, an endpoint is a whole URL."""
        if not self.http_conn_id:
            return Connection()
        connection = self.get_connection(self.http_conn_id)
        base = connection.host or self.default_host
        if "://" not in base:
            scheme, path = "https" if connection.conn_type == "https" else "http", connection.schema or ""
            # In `https://host/api`, the URI's path arrives as the schema.
            base = (
                f"{path}://{base}" if path in ("http", "https") else f"{scheme}://{base}{path and '/'}{path}"
            )
        if connection.port:
            parts = urlsplit(base)
            base = parts._replace(netloc=f"{parts.netloc}:{connection.port}").geturl()
        self.base_url = base
        return connection


def _respelled(options: dict[str, Any]) -> dict[str, Any]:
    return {_SYNONYMS.get(name, name): value for name, value in options.items()}


def _typed(value: Any) -> Any:
    """A URI's query holds only text."""
    if not isinstance(value, str):
        return value
    if value.replace(".", "", 1).isdecimal():
        return float(value) if "." in value else int(value)
    return _WORDS.get(value.lower(), value)


def _keeping_alive(requests: Any, idle: int, count: int, interval: int) -> Any:
    timings = {"TCP_KEEPIDLE": idle, "TCP_KEEPCNT": count, "TCP_KEEPINTVL": interval, "TCP_NODELAY": 1}
    options = [
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in timings.items()
        if hasattr(socket, name)
    ]
    adapter = requests.adapters.HTTPAdapter()
    adapter.poolmanager.connection_pool_kw["socket_options"] = [
        (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
        *options,
    ]
    return adapter
