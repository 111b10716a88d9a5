"""The provider packages that are installed, and what their entry points say that they offer."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.model.errors import describe, is_ours
from cauce.model.problems import suggest
from cauce.model.runtime import current

PREFIX = "airflow.providers."
BUILT_IN = ("standard", "openlineage")
"""Ours are used even where these are installed: theirs are parts of Airflow's own engine."""

_FAMILIES = ("apache", "atlassian", "cncf", "common", "dbt", "ibm", "microsoft")
_DECORATORS = {
    "docker": "docker",
    "kubernetes": "cncf.kubernetes",
    "kubernetes_cmd": "cncf.kubernetes",
    "pyspark": "apache.spark",
    "sftp_sensor": "sftp",
    "snowpark": "snowflake",
    "sql": "common.sql",
}


class ProviderInfo(NamedTuple):
    version: str
    data: dict[str, Any]


class HookInfo(NamedTuple):
    hook_class_name: str
    package_name: str


def provider_of(path: str) -> str | None:
    """Return the provider that an import path belongs to, such as ``cncf.kubernetes``."""
    if not path.startswith(PREFIX):
        return None
    first, *rest = path.removeprefix(PREFIX).split(".")
    return first if first not in _FAMILIES else f"{first}.{rest[0]}" if rest else None


def is_family(path: str) -> bool:
    return path.startswith(PREFIX) and provider_of(path) is None


def folders(package: str) -> list[str]:
    """Return where installed providers have put a package below ``airflow``."""
    # Not with pathlib, which is slow: this is asked at every import below airflow.providers.
    places = (f"{entry or '.'}{os.sep}{package.replace('.', os.sep)}" for entry in sys.path)
    return list(filter(os.path.isdir, places))


def is_installed(provider: str) -> bool:
    # Removing a package can leave its folders behind.
    markers = (f"{folder}{os.sep}__init__.py" for folder in folders(PREFIX + provider))
    return provider not in BUILT_IN and any(map(os.path.isfile, markers))


def hooks() -> dict[str, HookInfo]:
    """Return the hook of each connection type."""
    return {
        entry["connection-type"]: HookInfo(entry["hook-class-name"], package)
        for package, entry in offered("connection-types")
    }


def task_decorator(name: str, built_in: Iterable[str]) -> Any:
    """Return what a provider offers as ``@task.name``."""
    entries = () if name.startswith("_") else offered("task-decorators")
    decorators = {entry["name"]: entry["class-name"] for _, entry in entries}
    if name in decorators:
        return resolve_name(decorators[name])
    if provider := _DECORATORS.get(name):
        raise BadDefinition(f"@task.{name} comes with a provider. Run `cauce providers add {provider}`.")
    raise AttributeError(f"There is no @task.{name}.{suggest(name, [*built_in, *decorators])}")


def option(section: str, key: str) -> dict[str, Any] | None:
    """Return a provider's description of one of its settings, which has the default."""
    sections = (info.data.get("config", {}).get(section, {}) for info in installed().values())
    return next((each["options"][key] for each in sections if key in each.get("options", ())), None)


def offered(kind: str) -> list[tuple[str, Any]]:
    """Return every provider's entries of one kind, each with the name of its package."""
    return [(package, entry) for package, info in installed().items() for entry in info.data.get(kind, ())]


@cache
def installed() -> dict[str, ProviderInfo]:
    from importlib.metadata import entry_points

    # Outside a worker, an installed Airflow comes first, and providers would be built on its classes.
    if not is_ours(import_module("airflow").__file__ or ""):
        return {}
    found = {}
    for entry in entry_points(group="apache_airflow_provider"):
        if entry.dist and provider_of(entry.module) not in BUILT_IN:
            try:
                data = entry.load()()
                found[data["package-name"]] = ProviderInfo(entry.dist.version, data)
            except Exception as error:
                current().warn(f"The provider {entry.dist.name} is left out. {describe(error).summary}")
    return found
