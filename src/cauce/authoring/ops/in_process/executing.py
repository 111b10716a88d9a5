"""``execute_in_process``: a job run in the caller's process, with each resource built once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from cauce.authoring.in_process import InProcessRun, run_in_process
from cauce.authoring.ops.errors import (
    DagsterMaxRetriesExceededError,
    DagsterResourceFunctionError,
    DagsterTypeCheckError,
    one_line,
)
from cauce.authoring.ops.in_process.history import HookCall, history
from cauce.authoring.ops.in_process.result import ExecuteInProcessResult
from cauce.authoring.ops.job import JobDefinition
from cauce.authoring.ops.job_config import Resolved
from cauce.authoring.ops.partitions.slices import Slice
from cauce.authoring.ops.past.entry import Entry
from cauce.authoring.ops.retries import RetryRequested, policy_after
from cauce.authoring.ops.running.execution import OpExecution
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.provision import Provision
from cauce.authoring.ops.running.runs import DagsterRun
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.model.runs import Attempt, AttemptId, RunInfo
from cauce.model.runtime import TaskRuntime, using
from cauce.model.spec import WorkflowSpec
from cauce.model.targets import Target


class _Here(JobWorkflow):
    keeps_values = True
    entry: Entry

    def __init__(
        self,
        job: JobDefinition,
        config: dict[str, Any],
        run: DagsterRun,
        covered: Slice | None,
        provision: Provision,
        fail_fast: bool,
    ) -> None:
        super().__init__(job)
        self.resolved = self.config.resolve(config)
        self.run = run
        self.fail_fast = fail_fast
        self.provision = provision
        self.covered = covered
        self.originals: list[object] = []
        self.hook_calls: dict[tuple[str, int], list[HookCall]] = {}

    def compile(self) -> WorkflowSpec:
        spec = super().compile()
        # Ops that are ready together run by name, which decides whose error is raised.
        nodes = tuple(sorted(spec.nodes, key=lambda node: node.id))
        self.entry.nodes = nodes
        return replace(spec, nodes=nodes, fail_fast=self.fail_fast)

    def check_config(self, config: dict[str, Any]) -> None:
        """Already done, since resources are built before the run."""

    def settle(self, run: RunInfo) -> tuple[Resolved, DagsterRun, Slice | None]:
        return self.resolved, self.run, self.covered

    def narrowed(self, target: Target | None, node: str | None = None) -> JobWorkflow:
        return self

    @contextmanager
    def resources_for(
        self, keys: list[str], resolved: Resolved, run: DagsterRun, runtime: TaskRuntime
    ) -> Iterator[Provision]:
        yield self.provision

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> OpExecution:
        self._running = attempt.id.node
        return super().open(run, attempt, runtime)

    def note(self, original: object) -> None:
        self.entry.note(original, self._running)
        self.originals.append(original)

    def note_hook(self, attempt: AttemptId, name: str, was_due: bool, fault: Exception | None) -> None:
        self.hook_calls.setdefault((attempt.node, attempt.index), []).append((name, was_due, fault))


def execute(
    job: JobDefinition,
    config: dict[str, Any],
    run: DagsterRun,
    target: Target,
    covered: Slice | None,
    instance: DagsterInstance,
    raise_on_error: bool,
) -> ExecuteInProcessResult:
    workflow = _Here(job, config, run, covered, Provision(instance), fail_fast=raise_on_error)
    entry = workflow.entry = Entry(instance.past, run, target, covered)
    done, fault, level, outer = None, None, log.level, sys.exc_info()[1]
    log.setLevel(workflow.resolved.settings.log_level)
    try:
        with using(instance.runtime), workflow.provision as provision:
            provision.build(workflow.table, workflow.resolved.resources, run)
            # The config stays here: it may hold live objects, which the store could not take.
            done = run_in_process(workflow, run_id=run.run_id, tags=dict(run.tags))
            if raise_on_error and done.errors:
                raise _to_raise(workflow, done)
    except DagsterResourceFunctionError as error:
        if raise_on_error:
            raise
        log.error("%s", error)
        fault = error
    finally:
        log.setLevel(level)
        run = entry.close(done, is_spoilt=fault is not None or sys.exc_info()[1] is not outer)
    return ExecuteInProcessResult(
        job, run, done, history(job.name, done, workflow.originals, workflow.hook_calls, fault)
    )


def _to_raise(workflow: _Here, done: InProcessRun) -> BaseException:
    (node, _), error = next(iter(done.errors.items()))
    if isinstance(error, DagsterTypeCheckError):
        return error.user_exception or error
    has_policy = workflow.job.plan.steps[node].retry_policy or workflow.job.op_retry_policy
    retried = isinstance(error, RetryRequested) or (has_policy and policy_after(error) is None)
    if not (retried and workflow.resolved.settings.retries):
        return error
    exceeded = DagsterMaxRetriesExceededError(f"Op {node!r} has no retries left. {one_line(error)}")
    exceeded.__cause__ = error
    return exceeded
