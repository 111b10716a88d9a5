"""``airflow.configuration.conf``, as far as ``AIRFLOW__SECTION__KEY`` variables set it."""

import os
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowConfigException
from cauce.model.runtime import current
from cauce.model.secrets import secrets_in

_ABSENT: Any = object()
_DEFAULTS = {
    "AIRFLOW__OPERATORS__DEFAULT_DEFERRABLE": "False",
    "AIRFLOW__SENSORS__DEFAULT_TIMEOUT": "604800",
}
_FLAGS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Configuration:
    def has_option(self, section: str, option: str) -> bool:
        return self.get(section, option, fallback=None) is not None

    def get(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, str, "text")

    def getboolean(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, lambda text: _FLAGS[text.strip().lower()], "True or False")

    def getint(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, int, "a whole number")

    def getfloat(self, section: str, key: str, fallback: Any = _ABSENT) -> Any:
        return self._read(section, key, fallback, float, "a number")

    def _read(self, section: str, key: str, fallback: Any, convert: Any, wanted: str) -> Any:
        name = f"AIRFLOW__{section}__{key}".upper().replace(".", "_")
        if (text := os.environ.get(name, _DEFAULTS.get(name))) is None:
            if fallback is _ABSENT:
                raise AirflowConfigException(f"Cauce has no airflow.cfg. Set {name}, or give fallback=.")
            return fallback
        for secret in secrets_in(text, key):
            current().add_secret(secret)
        try:
            return convert(text)
        except (KeyError, ValueError):
            raise AirflowConfigException(f"{name} must be {wanted}, not {text!r}.") from None


conf = Configuration()


def deferrable_by_default() -> bool:
    return bool(conf.getboolean("operators", "default_deferrable"))
