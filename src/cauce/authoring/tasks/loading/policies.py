"""Cluster policies: functions in ``airflow_local_settings`` that check or change every DAG as it loads."""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from cauce.authoring.tasks.exceptions import AirflowClusterPolicySkipDag, AirflowClusterPolicyViolation
from cauce.model.errors import describe
from cauce.model.problems import Refusal
from cauce.model.runtime import current

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG

_MODULE = "airflow_local_settings"
_IDLE = ("task_instance_mutation_hook", "get_airflow_context_vars")


def local_settings() -> ModuleType | None:
    return import_module(_MODULE) if _MODULE in sys.modules or find_spec(_MODULE) else None


def admits(settings: ModuleType, dag: "DAG") -> bool:
    """Apply the policies. Say whether the DAG is wanted here, or raise ``Refusal``."""
    for name in _IDLE:
        if hasattr(settings, name):
            current().warn(f"Cauce does not call {_MODULE}.{name}. Use task_policy.", dag.defined_at)
    place = dag.defined_at
    try:
        if for_dag := getattr(settings, "dag_policy", None):
            for_dag(dag)
        if for_task := getattr(settings, "task_policy", None):
            for task in dag.tasks:
                place = task.defined_at or dag.defined_at
                for_task(task)
    except AirflowClusterPolicySkipDag:
        return False
    except AirflowClusterPolicyViolation as error:
        raise Refusal(f"A cluster policy refuses {dag.dag_id!r}: {error}", place) from None
    except Exception as error:
        info = describe(error)
        raise Refusal(f"A cluster policy failed on {dag.dag_id!r}. {info.summary}", info.place) from None
    return True
