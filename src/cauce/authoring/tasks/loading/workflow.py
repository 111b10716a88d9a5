"""A DAG as the worker uses it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from types import ModuleType
from typing import Any

from cauce.authoring.tasks.conf import check_conf
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.loading import policies
from cauce.authoring.tasks.loading.compiler import compile_dag
from cauce.authoring.tasks.loading.review import review
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.context import DATELESS, KEYS, Context
from cauce.authoring.tasks.running.dag_run import DagRun
from cauce.authoring.tasks.running.execution import TaskExecution, call_back
from cauce.authoring.tasks.scheduling.deadlines import callbacks_for
from cauce.authoring.tasks.scheduling.timetables import coded_timetable
from cauce.authoring.tasks.states import State as TaskStates
from cauce.authoring.tasks.templating.fields import contents
from cauce.authoring.tasks.templating.templates import file_endings
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model.problems import Refusal
from cauce.model.runs import Attempt, RunInfo, RunRecord
from cauce.model.runtime import RunRuntime, TaskRuntime
from cauce.model.spec import Combined, Deadline, ItemsOf, Size, Source, WorkflowSpec
from cauce.model.starters import Evaluation, Occasion
from cauce.model.states import State
from cauce.model.workflow import Execution


class DagWorkflow:
    def __init__(self, dag: DAG) -> None:
        self.dag = dag
        self._mapped_keys: dict[str, frozenset[str]] = defaultdict(frozenset)
        self._refusal: Refusal | None = None

    def passes(self, settings: ModuleType) -> bool:
        """Apply cluster policies. A refusal waits for ``compile``, so that the file's other DAGs load."""
        try:
            return policies.admits(settings, self.dag)
        except Refusal as refusal:
            self._refusal = refusal
            return True

    def compile(self) -> WorkflowSpec:
        if self._refusal:
            raise self._refusal
        self.dag.forget_templates()
        spec = compile_dag(self.dag)
        review(self.dag)
        for size in spec.scopes.values():
            for source in _sources(size):
                # A mapped task's copies are counted, whatever each of them returns.
                if self.dag.task_dict[source.node].map_scope is None:
                    self._mapped_keys[source.node] |= {source.output}
        return spec

    def check_config(self, config: dict[str, Any]) -> None:
        check_conf(self.dag, config)

    def warm(self) -> None:
        words: set[str] = set()
        for task in self.dag.tasks:
            for text in _compile_templates(task):
                words.update(re.findall(r"\w+", text))
        if any([task.reads_dates() for task in self.dag.tasks]) or words & (KEYS.keys() - DATELESS):  # noqa: C419 - asking also reads each signature
            convert_to_utc(datetime.now(UTC))

    def stand_in(self) -> "DagWorkflow":
        from cauce.authoring.tasks.decorators import task

        with DAG("stand_in", schedule=None) as dag:
            step = task(lambda number: number, task_id="step")
            step(step(1))
        return DagWorkflow(dag)

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> Execution:
        node = attempt.id.node
        mapped_keys = self._mapped_keys.get(node, frozenset())
        return TaskExecution(
            DagRun(self.dag, run, runtime), self.dag.task_dict[node], attempt, runtime, mapped_keys
        )

    def miss(self, run: RunRecord, deadline: Deadline, runtime: RunRuntime) -> None:
        callbacks, arguments = callbacks_for(DagRun.ended(self.dag, run, runtime), deadline)
        call_back(callbacks, *arguments)

    def evaluate(self, occasion: Occasion) -> Evaluation:
        if occasion.events:
            evaluation: Evaluation = self.dag.schedule.evaluate(occasion)
            return evaluation
        from cauce.authoring.tasks.scheduling.custom_timetables import evaluate

        return evaluate(self.dag, coded_timetable(self.dag), occasion)

    def conclude(self, run: RunRecord, runtime: RunRuntime) -> None:
        dag, succeeded = self.dag, run.state is State.SUCCESS
        dag_run = DagRun.ended(dag, run, runtime)
        # The context is that of the task that an alert should name: one that failed, or else the last.
        instances = dag_run.get_task_instances()
        failed = [ti for ti in instances if ti.state == TaskStates.FAILED and not succeeded]
        context = (failed or instances)[-1].context if instances else Context(dag=dag, dag_run=dag_run)
        context["reason"] = "success" if succeeded else run.reason or "task_failure"
        call_back(dag.on_success_callback if succeeded else dag.on_failure_callback, context)


def _sources(size: Size) -> Iterator[Source]:
    if isinstance(size, ItemsOf):
        yield size.source
    elif isinstance(size, Combined):
        for part in size.parts:
            yield from _sources(part)


def _compile_templates(task: BaseOperator) -> Iterator[str]:
    """Compile and yield each of a task's templates."""
    templates, endings = task.templates(), file_endings(task)
    for item in contents([task.inlets, task.outlets, *(value for _, value in task.data_inputs())]):
        text = templates.read(item) if isinstance(item, str) and item.endswith(endings) else item
        if isinstance(text, str) and templates.is_template(text):
            # A faulty template fails its own task, not the run.
            with suppress(Exception):
                templates.compiled(text)
            yield text
