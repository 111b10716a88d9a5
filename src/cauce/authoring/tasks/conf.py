"""A run's config, which overrides a DAG's params and may hold anything else."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.loading.sources import read_bytes
from cauce.authoring.tasks.params import Param, ParamsDict
from cauce.authoring.tasks.templating.fields import NOTSET
from cauce.model.problems import ManyRefusals, Problem

_NEAR = 0.75


def config_schema(dag: DAG) -> dict[str, Any] | None:
    if not (declared := ParamsDict(dag.params).declared):
        return None
    return {
        "type": "object",
        "properties": {str(name): param.json_schema(str(name)) for name, param in declared.items()},
        "x-order": list(map(str, declared)),
        "required": [str(name) for name, param in declared.items() if param.value is NOTSET],
    }


def check_conf(dag: DAG, conf: dict[str, Any]) -> None:
    layers = [dag.params, *(task.params for task in dag.tasks if task.params)]
    declared = dict.fromkeys(entry for layer in layers for entry in ParamsDict(layer).declared.items())
    problems = [problem for name, param in declared for problem in _faults(name, param, conf)]
    problems += _near_misses(dag, conf, {str(name) for name, _ in declared})
    if problems:
        raise ManyRefusals(dict.fromkeys(problems))


def _faults(name: str, param: Param, conf: dict[str, Any]) -> Iterator[Problem]:
    value = conf.get(name, param.value)
    if value is NOTSET:
        # A param that may be null is optional.
        if not param.schema or any(param.faults(None)):
            yield Problem(
                f"The param {name!r} has no default. Give it a value in the run's config.", key=(name,)
            )
        return
    subject = "The param" if name in conf else "The default of the param"
    for path, message in param.faults(value):
        entry = ".".join(map(str, (name, *path)))
        advice = "" if name in conf else " Give it a value in the run's config."
        yield Problem(f"{subject} {entry!r} is not valid: {message}.{advice}", key=(name, *path))


def _near_misses(dag: DAG, conf: dict[str, Any], declared: set[str]) -> Iterable[Problem]:
    """Tasks may read any key, so one is a slip only if it is like a param and the code never names it."""
    by_lower = {name.lower(): name for name in declared}
    for key in sorted(conf.keys() - declared, key=str):
        if near := get_close_matches(str(key).lower(), by_lower, n=1, cutoff=_NEAR):
            word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(str(key).encode()))
            if not any(word.search(read_bytes(file) or b"") for file in _files(dag)):
                yield Problem(
                    f"{dag.dag_id!r} has no param {key!r}. Did you mean {by_lower[near[0]]!r}?", key=(key,)
                )


def _files(dag: DAG) -> set[str]:
    places = filter(None, (task.defined_at for task in dag.tasks))
    return {dag.fileloc, dag.defined_at.file, *(place.file for place in places), *dag.templates().paths}
