"""Whose defaults a file gets, where Airflow 2 and 3 disagree."""

import ast
import os
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.loading.sources import read_bytes, read_text
from cauce.model.problems import Place

_VARIABLE = "CAUCE_AIRFLOW_DEFAULTS"
_SETTING = "airflow_defaults"
_SIGNS_OF_3 = ("airflow.sdk", "airflow.providers.standard")


class Defaults(NamedTuple):
    name: str
    schedule: timedelta | None
    catchup: bool
    intervals: bool
    keeps_gaps: bool
    """A pull from several tasks has None for each that gave nothing; a task with no copies gives []."""
    pulls_from_any: bool
    """A pull that names no task looks at every task, not only at the one that asks."""
    bridges_empty_groups: bool
    """``a >> group >> b`` puts ``b`` after ``a`` even if the group has no tasks."""
    reason: str = ""
    is_set: bool = False
    """A setting, and no guess, chose the catch-up."""
    limits_across_runs: bool = False
    """``max_active_tasks`` counts the tasks of all the DAG's runs together."""
    says_dataset: bool = False
    """A run that assets started has the type ``dataset_triggered``."""
    trials_can_be_stale: bool = False
    """``LatestOnlyOperator`` takes a run outside the server for a scheduled one."""
    assumes_fs_default: bool = True
    """The connection ``fs_default`` need not exist. Airflow 3 no longer makes it."""


_VERSIONS = {
    "2": Defaults(
        "Airflow 2",
        timedelta(days=1),
        catchup=True,
        intervals=True,
        keeps_gaps=False,
        pulls_from_any=True,
        bridges_empty_groups=False,
        limits_across_runs=True,
        says_dataset=True,
        trials_can_be_stale=True,
    ),
    "3": Defaults(
        "Airflow 3",
        None,
        catchup=False,
        intervals=False,
        keeps_gaps=True,
        pulls_from_any=False,
        bridges_empty_groups=True,
        assumes_fs_default=False,
    ),
}
_OURS = _VERSIONS["3"]._replace(name="Cauce", intervals=True, assumes_fs_default=True)

_chosen: dict[tuple[str, ...], Defaults] = {}
forget = _chosen.clear


def choose_defaults(*files: str) -> Defaults:
    """Decide for a DAG, given the file that was loaded and then the one that made the DAG."""
    key = (os.environ.get(_VARIABLE, ""), *files)
    if key not in _chosen:
        _chosen[key] = _choose(key[0], files)
    chosen = _chosen[key]
    if chosen.name != _OURS.name:
        if (catchup := switch("AIRFLOW__SCHEDULER__CATCHUP_BY_DEFAULT")) is not None:
            chosen = chosen._replace(catchup=catchup, is_set=True)
        if (intervals := switch("AIRFLOW__SCHEDULER__CREATE_CRON_DATA_INTERVALS")) is not None:
            chosen = chosen._replace(intervals=intervals)
    return chosen


def switch(variable: str) -> bool | None:
    """Read one of Airflow's own settings from the environment."""
    if not (text := os.environ.get(variable, "").strip().lower()):
        return None
    if text not in ("true", "t", "1", "false", "f", "0"):
        raise BadDefinition(f"{variable} is {text!r}. Set it to True or False.")
    return text in ("true", "t", "1")


def _choose(variable: str, files: tuple[str, ...]) -> Defaults:
    imports = {name for file in set(files) for name in _imports(file)}
    if imports & {"cauce.DAG", "cauce.dag", "cauce.*", "cauce"} and not any(
        _is_dag(name) for name in imports
    ):
        return _OURS._replace(reason="the file imports from cauce")
    if variable:
        return _version(variable, f"{_VARIABLE} says so", _VARIABLE, None)
    for path in _settings_files(files[0]):
        if (text := read_text(path)) is not None:
            if (version := _setting(text, path)) is not None:
                return _version(version, f"{path} says so", _SETTING, Place(path))
            break
    for sign in _SIGNS_OF_3:
        if any(f"{name}.".startswith(f"{sign}.") for name in imports):
            return _VERSIONS["3"]._replace(reason=f"the file imports {sign}")
    return _VERSIONS["2"]._replace(reason=f"the file imports neither {' nor '.join(_SIGNS_OF_3)}")


def _is_dag(name: str) -> bool:
    return name.startswith("airflow.") and name.endswith((".DAG", ".dag"))


def _version(version: object, reason: str, setting: str, place: Place | None) -> Defaults:
    if str(version) not in _VERSIONS:
        raise BadDefinition(f"{setting} is {version!r}. Set it to 2 or 3.", place)
    return _VERSIONS[str(version)]._replace(reason=reason, is_set=True)


def _settings_files(file: str) -> Iterable[str]:
    folders = file.split("/")[:-1]
    return ["/".join([*folders[:depth], "cauce.toml"]) for depth in range(len(folders), 0, -1)]


def _setting(text: str, path: str) -> object:
    import tomllib

    try:
        return tomllib.loads(text).get(_SETTING)
    except tomllib.TOMLDecodeError as error:
        raise BadDefinition(f"This is not valid TOML: {error}.", Place(path)) from None


def _imports(file: str) -> Iterable[str]:
    source = read_bytes(file) or b""
    if not any(word in source for word in (b"sdk", b"standard", b"cauce")):
        return
    statements: list[ast.AST] = [ast.parse(source)]
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        else:
            statements += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
