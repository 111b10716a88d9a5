"""Secrets backends: where connections, variables and settings are looked for before anywhere else."""

import json
import os
from functools import cache
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.exceptions import AirflowConfigException
from cauce.authoring.tasks.logs import LoggingMixin
from cauce.model.env_files import entries_in, is_env
from cauce.model.problems import Place, Refusal

if TYPE_CHECKING:
    from cauce.authoring.tasks.services.connection import Connection


class BaseSecretsBackend:
    """Subclass it, and write ``get_conn_value`` or ``get_connection``, ``get_variable`` or ``get_config``."""

    @staticmethod
    def build_path(path_prefix: str, secret_id: str, sep: str = "/") -> str:
        return f"{path_prefix}{sep}{secret_id}"

    def get_conn_value(self, conn_id: str) -> str | None:
        """Return a URI or JSON."""
        former = getattr(self, "get_conn_uri", None)
        return former(conn_id) if former else None

    def deserialize_connection(self, conn_id: str, value: str) -> "Connection":
        from cauce.authoring.tasks.services.connection import Connection
        from cauce.authoring.tasks.services.environment import parse_connection

        return Connection(conn_id, **parse_connection(value.strip(), f"The backend's connection {conn_id!r}"))

    def get_connection(self, conn_id: str, team_name: str | None = None) -> "Connection | None":
        value = self.get_conn_value(conn_id)
        return self.deserialize_connection(conn_id, value) if value else None

    def get_variable(self, key: str) -> str | None:
        return None

    def get_config(self, key: str) -> str | None:
        return None


class LocalFilesystemBackend(BaseSecretsBackend, LoggingMixin):
    def __init__(
        self,
        variables_file_path: str | None = None,
        connections_file_path: str | None = None,
        configs_file_path: str | None = None,
    ) -> None:
        self.variables_file, self.connections_file = variables_file_path, connections_file_path
        self.configs_file = configs_file_path

    def get_conn_value(self, conn_id: str) -> str | None:
        return read_secrets(self.connections_file).get(conn_id)

    def get_variable(self, key: str) -> str | None:
        return read_secrets(self.variables_file).get(key)

    def get_config(self, key: str) -> str | None:
        return read_secrets(self.configs_file).get(key)


def read_secrets(path: str | None) -> dict[str, str]:
    """Read connections or variables from JSON, from YAML, or from lines of ``name=value``."""
    if path is None:
        return {}
    path = os.fspath(path)
    # From the disk, and not as source: a version's sources are stored in the clear.
    try:
        with open(path, encoding="utf-8-sig") as file:  # noqa: PTH123 - pathlib slows every start
            text = file.read()
    except (OSError, ValueError):
        raise Refusal("This file cannot be read as UTF-8 text. Check its path.", Place(path)) from None
    if is_env(path):
        return entries_in(text, path)
    import yaml

    try:
        entries = json.loads(text) if path.endswith(".json") else yaml.safe_load(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"This is not valid JSON: {error.msg}.", Place(path, error.lineno)) from None
    except yaml.YAMLError as error:  # Its message would quote the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        raise Refusal("This is not valid YAML.", Place(path, mark and mark.line + 1)) from None
    if not isinstance(entries, dict):
        raise Refusal("This file must map each name to its value.", Place(path))
    return {
        str(name): value if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in entries.items()
    }


def from_backend(method: str, key: str) -> Any:
    """Ask the backend, if there is one. Its errors go through: the store may hold a stale value."""
    for prefix in ("AIRFLOW__WORKERS__SECRETS_BACKEND", "AIRFLOW__SECRETS__BACKEND"):
        if path := os.environ.get(prefix):
            # By process too, since a fork must not share its parent's sockets.
            return getattr(_backend(prefix, path, os.environ.get(f"{prefix}_KWARGS"), os.getpid()), method)(
                key
            )
    return None


@cache
def _backend(variable: str, path: str, arguments: str | None, process: int) -> Any:
    from pkgutil import resolve_name

    from cauce.authoring.tasks.services.variable import mask_secret

    try:
        kind = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise AirflowConfigException(f"{variable} is {path!r}, which cannot be imported: {error}") from None
    try:
        options = dict(json.loads(arguments or "{}"))
    except (TypeError, ValueError):
        raise AirflowConfigException(f"{variable}_KWARGS must be a JSON object.") from None
    mask_secret(options)
    return kind(**options)
