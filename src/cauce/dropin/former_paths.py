"""Where the modules and classes that providers have removed or renamed lead now."""

import tomllib
from pathlib import Path

from cauce.authoring.tasks.services.providers import PREFIX
from cauce.dropin import former_operators
from cauce.dropin.importer import with_parents

MODULES: dict[str, list[str]] = {
    # Where it is not installed, this provider's modules are what they stand for.
    f"{PREFIX}common.compat.sdk": ["airflow.sdk", "airflow.exceptions", "airflow.triggers.base"],
    f"{PREFIX}common.compat.notifier": ["airflow.sdk.bases.notifier"],
    f"{PREFIX}common.compat.standard.operators": [f"{PREFIX}standard.operators.python"],
}
"""The successors of each former module."""
NAMES: dict[str, dict[str, str]] = {}


def _read() -> None:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    for successor, words in listed["modules"].items():
        for word in words.split():
            former = f"airflow.{word}" if "." in word else f"{PREFIX}{successor.rpartition('.')[0]}.{word}"
            MODULES.setdefault(former, []).append(PREFIX + successor)
    for module, words in listed["names"].items():
        pairs = (word.split("=") for word in words.split())
        NAMES[PREFIX + module] = {old: f"{PREFIX}{module}:{new}" for old, new in pairs}
    for name, operator in former_operators.FORMER.items():
        NAMES.setdefault(PREFIX + operator.module, {})[name] = f"{former_operators.__name__}:{name}"


_read()
PATHS = with_parents([*MODULES, *NAMES])
