"""``airflow.configuration.conf``, as far as ``AIRFLOW__SECTION__KEY`` variables set it."""

import json
import os
from collections.abc import Callable
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowConfigException
from cauce.authoring.tasks.services import providers
from cauce.authoring.tasks.services.backends import from_backend
from cauce.model.runtime import current
from cauce.model.secrets import secrets_in
from cauce.model.workflow import roots

_ABSENT: Any = object()
_FLAGS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def airflow_home() -> str:
    """Unless the variable says, it is the project: the folder that has ``dags`` in it."""
    if named := os.environ.get("AIRFLOW_HOME"):
        return os.path.expanduser(named)  # noqa: PTH111 - pathlib slows every start
    dags = next((root for root in roots if root.endswith("/dags")), None)
    return dags.removesuffix("/dags") if dags else os.getcwd()  # noqa: PTH109


def _dags_folder() -> str:
    # One file that is run alone may lie deep inside the folder.
    named = (root for root in roots if root.endswith("/dags"))
    return next(named, roots[0] if roots else f"{airflow_home()}/dags")


def _plugins_folder() -> str:
    present = (root for root in roots if root.endswith("/plugins") and os.path.isdir(root))  # noqa: PTH112
    return next(present, f"{airflow_home()}/plugins")


def _base_url() -> str:
    return os.environ.get("CAUCE_PUBLIC_URL", "http://localhost:3000")


def _namespace() -> str:
    """Its section was renamed, and a file may use one name and its environment the other."""
    names = (_name(section, "namespace") for section in ("kubernetes_executor", "kubernetes"))
    return next((os.environ[name] for name in names if name in os.environ), "default")


# Those that files often read with no fallback.
_DEFAULTS: dict[str, str | Callable[[], str]] = {
    "CORE__DAGS_FOLDER": _dags_folder,
    "CORE__PLUGINS_FOLDER": _plugins_folder,
    "CORE__DEFAULT_TIMEZONE": "utc",
    "CORE__EXECUTOR": "LocalExecutor",
    "CORE__UNIT_TEST_MODE": "False",
    "CORE__ENABLE_XCOM_PICKLING": "False",
    "CORE__DEFAULT_TASK_RETRIES": "0",
    "CORE__BASE_LOG_FOLDER": lambda: f"{airflow_home()}/logs",
    "LOGGING__BASE_LOG_FOLDER": lambda: f"{airflow_home()}/logs",
    "LOGGING__LOGGING_LEVEL": "INFO",
    "LOGGING__REMOTE_LOGGING": "False",
    "WEBSERVER__BASE_URL": _base_url,
    "API__BASE_URL": _base_url,
    "OPERATORS__DEFAULT_DEFERRABLE": "False",
    "OPERATORS__DEFAULT_OWNER": "airflow",
    "OPERATORS__DEFAULT_QUEUE": "default",
    "SENSORS__DEFAULT_TIMEOUT": "604800",
    "EMAIL__EMAIL_CONN_ID": "smtp_default",
    "SMTP__SMTP_MAIL_FROM": "cauce@localhost",
    "KUBERNETES__NAMESPACE": _namespace,
    "KUBERNETES_EXECUTOR__NAMESPACE": _namespace,
    "KUBERNETES_EXECUTOR__WORKER_CONTAINER_REPOSITORY": "",
    "KUBERNETES_EXECUTOR__WORKER_CONTAINER_TAG": "",
}


class Configuration:
    def has_option(self, section: str, option: str) -> bool:
        return self.get(section, option, fallback=None) is not None

    def has_section(self, section: str) -> bool:
        return self.getsection(section) is not None

    def getsection(self, section: str) -> dict[str, str] | None:
        prefix = _name(section, "")
        names = (
            name
            for name in (*os.environ, *(f"AIRFLOW__{key}" for key in _DEFAULTS))
            if name.startswith(prefix)
        )
        keys = (name.removeprefix(prefix).lower() for name in names)
        return {key: self.get(section, key) for key in keys} or None

    def __getitem__(self, section: str) -> dict[str, str]:
        if (entries := self.getsection(section)) is None:
            raise KeyError(section)
        return entries

    def set(self, section: str, option: str, value: str) -> None:
        """It lasts as long as this process."""
        os.environ[_name(section, option)] = value

    def get(self, section: str, key: str, fallback: Any = _ABSENT, suppress_warnings: bool = False) -> Any:
        return self._read(section, key, fallback, str, "text")

    get_mandatory_value = get

    def getboolean(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, lambda text: _FLAGS[text.strip().lower()], "True or False")

    def getint(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, int, "a whole number")

    def getfloat(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, float, "a number")

    def getjson(self, section: str, key: str, fallback: Any = None) -> Any:
        return self._read(section, key, fallback, lambda text: json.loads(text) if text else fallback, "JSON")

    def getlist(self, section: str, key: str, delimiter: str = ",", fallback: Any = _ABSENT) -> Any:
        return self._read(
            section, key, fallback, lambda text: [*map(str.strip, text.split(delimiter))], "a list"
        )

    def getimport(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        from pkgutil import resolve_name

        path = self.get(section, key, fallback)
        return resolve_name(path) if path else None

    def _read(self, section: str, key: str, fallback: Any, convert: Any, wanted: str) -> Any:
        name = _name(section, key)
        if (text := _text(name)) is None and fallback is _ABSENT:
            if (option := providers.option(section.lower(), key.lower())) is None:
                raise AirflowConfigException(f"Cauce has no airflow.cfg. Set {name}, or give fallback=.")
            text, fallback = option.get("default"), None
        if text is None:
            return fallback
        for secret in secrets_in(text, key):
            current().add_secret(secret)
        try:
            return convert(text)
        except (KeyError, ValueError):
            raise AirflowConfigException(f"{name} must be {wanted}, not {text!r}.") from None


def _name(section: str, key: str) -> str:
    return f"AIRFLOW__{section}__{key}".upper().replace(".", "_")


def _text(name: str) -> str | None:
    if name in os.environ:
        return os.environ[name]
    if (key := os.environ.get(f"{name}_SECRET")) and (secret := from_backend("get_config", key)):
        current().add_secret(secret)
        return str(secret)
    default = _DEFAULTS.get(name.removeprefix("AIRFLOW__"))
    return default() if callable(default) else default


conf = Configuration()
get, getboolean, getint, getfloat = conf.get, conf.getboolean, conf.getint, conf.getfloat
has_option = conf.has_option


def deferrable_by_default() -> bool:
    return bool(conf.getboolean("operators", "default_deferrable"))
