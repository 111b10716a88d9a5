"""What a DAG asks for that would otherwise be dropped in silence."""

import os
from collections.abc import Iterator

from cauce.authoring.tasks import spellings
from cauce.authoring.tasks.assets.datasets import Asset, AssetAlias, File, Table
from cauce.authoring.tasks.dag import ARGUMENTS, DAG
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.task_settings import SETTINGS
from cauce.authoring.tasks.templating.fields import contents
from cauce.authoring.tasks.templating.templates import file_endings
from cauce.model.problems import Place, suggest
from cauce.model.runtime import current

_XCOM_BACKEND = "AIRFLOW__CORE__XCOM_BACKEND"
_REFUSED = {
    "run_as_user": "Cauce runs every task as its own user. Remove it, or use sudo in the command.",
}
_IDLE_IN_TASKS = {
    "executor": "every task runs in a process on a Cauce worker",
    "executor_config": "every task runs in a process on a Cauce worker",
    "resources": "Cauce reserves no CPU or memory for a task",
    "wait_for_past_depends_before_skipping": "a task is skipped without waiting for earlier runs",
}
_IDLE_IN_DAGS = {
    "access_control": "Cauce has no permissions per DAG",
    "allowed_run_types": "the DAG can be started in any way",
    "disable_bundle_versioning": "a run always keeps its code",
}


def review(dag: DAG) -> None:
    """Refuse what is unsafe to ignore, and warn once of each other thing. Read the template files too."""
    if not (backend := os.environ.get(_XCOM_BACKEND) or "BaseXCom").endswith("BaseXCom"):
        raise BadDefinition(
            f"{_XCOM_BACKEND} is {backend!r}, but Cauce takes no XCom backend. Unset it: "
            "values of any type and size are passed without one.",
            dag.defined_at,
        )
    doubts: dict[str, Place | None] = {}
    for name, consequence in _IDLE_IN_DAGS.items():
        if getattr(dag, name):
            doubts[f"{name} has no effect: {consequence}."] = dag.defined_at
    for task in dag.tasks:
        for message in _doubts(task):
            doubts.setdefault(message, task.defined_at)
    doubts |= _unused_defaults(dag)
    for message, place in doubts.items():
        current().warn(message, place)


def _doubts(task: BaseOperator) -> Iterator[str]:
    for name, advice in _REFUSED.items():
        if getattr(task, name):
            raise BadDefinition(
                f"{task.task_id!r} has {name}, which is not supported. {advice}", task.defined_at
            )
    if task.retry_policy is not None and not hasattr(task.retry_policy, "evaluate"):
        raise BadDefinition(
            "retry_policy must be a RetryPolicy, such as ExceptionRetryPolicy(rules).", task.defined_at
        )
    for name, consequence in _IDLE_IN_TASKS.items():
        if getattr(task, name):
            yield f"{name} has no effect: {consequence}."
    if (task.depends_on_past or task.wait_for_downstream) and not task.ignore_first_depends_on_past:
        raise BadDefinition(
            f"{task.task_id!r} has ignore_first_depends_on_past=False, which is not supported. "
            "Remove it: a task that the run before did not have never waits for that run.",
            task.defined_at,
        )
    for declared in (*task.inlets, *task.outlets):
        if not isinstance(declared, File | Table | Asset | AssetAlias):
            yield f"{declared!r} is left out of inlets and outlets. Use a File, Table, Dataset or Asset."
    if endings := file_endings(task):
        templates = task.templates()
        for text in contents([value for _, value in task.data_inputs()]):
            if isinstance(text, str) and text.endswith(endings) and not templates.read_with_includes(text):
                yield templates.explain_missing(text)


def _unused_defaults(dag: DAG) -> dict[str, Place | None]:
    offered = dict(dag.offered_defaults)
    for group in dag.task_group_dict.values():
        offered = dict.fromkeys(group.default_args, group.defined_at) | offered
    offered |= dict.fromkeys(dag.default_args, dag.defined_at)
    unused = offered.keys() - SETTINGS - spellings.task_arguments.keys() - {"params"}
    for task in dag.tasks:
        if unused:
            unused.difference_update(task.named_arguments())
    return {
        f"default_args has {name!r}, which no task takes, so it is ignored.{_advice(name)}": offered[name]
        for name in sorted(unused, key=str)
    }


def _advice(name: str) -> str:
    if name in ARGUMENTS or name in spellings.dag_arguments:
        return " Pass it to the DAG itself."
    return suggest(str(name), SETTINGS)
