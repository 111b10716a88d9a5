"""``dag.test()``."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

from cauce.authoring.in_process import InProcessRun, run_in_process
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.loading.workflow import DagWorkflow
from cauce.authoring.tasks.running.dag_run import DagRun
from cauce.authoring.tasks.running.execution import TaskExecution
from cauce.authoring.tasks.services.backends import read_secrets
from cauce.model.runs import Attempt, Outcome, RunInfo, TaskRecord
from cauce.model.runtime import Standalone, TaskRuntime, Value
from cauce.model.states import State
from cauce.model.values import ValueQuery
from cauce.model.workflow import Execution


def run_here(
    dag: DAG,
    logical_date: datetime | None,
    conf: dict[str, Any],
    *,
    conn_file_path: str | None = None,
    variable_file_path: str | None = None,
    mark_success_pattern: str | re.Pattern[str] | None = None,
    use_executor: bool = False,
) -> DagRun:
    if use_executor:
        raise BadDefinition(
            "dag.test() runs tasks in this process. For a process per task, use `cauce run FILE`."
        )
    with _environment(
        _entries(conn_file_path, "AIRFLOW_CONN_") | _entries(variable_file_path, "AIRFLOW_VAR_")
    ):
        ended = run_in_process(_Rehearsal(dag, mark_success_pattern), conf, logical_date=logical_date)
    run = DagRun.ended(dag, ended.run, _Ended(ended))
    run.errors = ended.errors
    return run


class _Rehearsal(DagWorkflow):
    def __init__(self, dag: DAG, passed_over: str | re.Pattern[str] | None) -> None:
        super().__init__(dag)
        self._passed_over = passed_over

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> Execution:
        if self._passed_over is None or not re.fullmatch(self._passed_over, attempt.id.node):
            return super().open(run, attempt, runtime)
        task = self.dag.task_dict[attempt.id.node]
        return _MarkedSuccess(DagRun(self.dag, run, runtime), task, attempt, runtime, frozenset())


class _MarkedSuccess(TaskExecution):
    def run(self) -> Outcome:
        return Outcome(State.SUCCESS)

    def conclude(self, *_: object) -> None:
        """A task that did not run calls nothing back."""


def _entries(path: str | None, prefix: str) -> dict[str, str]:
    return {f"{prefix}{name}".upper(): text for name, text in read_secrets(path).items()}


@contextmanager
def _environment(entries: dict[str, str]) -> Iterator[None]:
    hidden = {name: os.environ[name] for name in entries if name in os.environ}
    os.environ.update(entries)
    try:
        yield
    finally:
        for name in entries:
            os.environ.pop(name, None)
        os.environ.update(hidden)


@dataclass
class _Kept:
    node: str
    index: int
    name: str
    part: str
    value: Any

    def load(self) -> Any:
        return self.value

    def item(self, position: int) -> Any:
        return list(self.value.items() if isinstance(self.value, dict) else self.value)[position]


class _Ended(Standalone):
    """Answers a test's questions about the run after it is over."""

    def __init__(self, ended: InProcessRun) -> None:
        super().__init__()
        self._ended = ended

    def tasks(self) -> Sequence[TaskRecord]:
        return self._ended.tasks

    def asset_events(self, *_: object, **__: object) -> NoReturn:
        raise BadDefinition(
            "dag.test() keeps no assets' events and no state once it is over. Read them in a task."
        )

    memo = asset_events

    def pull(self, query: ValueQuery) -> Sequence[Value]:
        kept = (_Kept(*key, value) for key, value in self._ended.values.items())
        return [
            one
            for one in kept
            if query.workflow is None
            and (query.nodes is None or one.node in query.nodes)
            and query.name in (None, one.name)
            and query.index in (None, one.index)
        ]
