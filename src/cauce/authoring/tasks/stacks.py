"""What is open at this moment: the ``with`` blocks of a file, and the task that is running."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cauce.authoring.tasks.exceptions import AirflowException

if TYPE_CHECKING:
    from cauce.authoring.tasks.brackets import Bracket
    from cauce.authoring.tasks.dag import DAG
    from cauce.authoring.tasks.group import TaskGroup
    from cauce.authoring.tasks.running.context import Context
    from cauce.authoring.tasks.running.instance import TaskInstance

dags: list[DAG] = []
groups: list[TaskGroup] = []
brackets: list[Bracket] = []
running: list[TaskInstance] = []


def surroundings(dag: DAG | None, group: TaskGroup | None) -> tuple[DAG | None, TaskGroup | None]:
    """Return the DAG and the group that something new belongs to, given those that it names itself."""
    if group is not None:
        return dag or group.dag, group
    if groups and (dag or (dags[-1] if dags else groups[-1].dag)) is groups[-1].dag:
        return groups[-1].dag, groups[-1]
    dag = dag or (dags[-1] if dags else None)
    return dag, dag.task_group if dag else None


def is_running(dag: DAG | None) -> bool:
    """An operator made by a running task is for that task's own use, and must not change the graph."""
    return bool(running) and running[-1].dag_run.dag is dag


def get_current_context() -> Context:
    if not running:
        raise AirflowException(
            "There is no context here, since no task is running. Ask for it inside a task."
        )
    return running[-1].context
