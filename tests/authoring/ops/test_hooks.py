"""Hooks and executors where each op has a process, and what is refused of them."""

import dagster as dg
import pytest

from cauce.authoring.ops.workflow import JobWorkflow
from cauce.engine.claims import configured
from tests.authoring.ops.helpers import job_of, one


def test_a_failure_hook_runs_after_a_death_and_after_a_resource_that_could_not_start(cauce):
    path = cauce.write("""
        import os
        import dagster as dg

        @dg.resource
        def database():
            raise OSError("no route")

        @dg.failure_hook(required_resource_keys={"pager"})
        def page(context):
            with open(f"{context.op.name}.{context.resources.pager}", "a") as file:
                file.write(f"{context.op_exception}")

        @dg.op(required_resource_keys={"database"})
        def query():
            pass

        @dg.op
        def die():
            os._exit(3)

        pager = dg.ResourceDefinition.string_resource()

        @dg.job(hooks={page}, resource_defs={"database": database, "pager": pager})
        def flow():
            query(), die()
    """)
    assert "pager:" in cauce("run", path).stderr
    run = cauce.run(path, "-c", cauce.write("resources: {pager: {config: page}}", "config.yaml"))
    assert run.states == {"query": "failed", "die": "failed"}
    assert (cauce.folder / "query.page").read_text().count("no route") == 1
    assert "3" in (cauce.folder / "die.page").read_text()


def test_a_hook_without_its_resource_is_refused_before_anything_runs():
    hook = dg.success_hook(name="tell", required_resource_keys={"slack"})(lambda context: None)
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="Hook 'tell' needs the resource 'slack'"):
        job_of(one, hooks={hook}).execute_in_process()


@pytest.mark.parametrize(
    ("define", "words"),
    [
        (lambda: dg.success_hook(name="late")(lambda context, slack: None), "must take one parameter"),
        (lambda: job_of(one, hooks=dg.success_hook(name="lone")(lambda _: None)), "come in a set"),
        (lambda: job_of(one, executor_def="celery"), "not an executor"),
    ],
)
def test_a_faulty_definition_is_refused(define, words):
    with pytest.raises(dg.DagsterInvalidDefinitionError, match=words):
        define()


def execution(**config):
    return {"execution": {"config": config}}


THREE = dg.multiprocess_executor.configured({"max_concurrent": 3})


@pytest.mark.parametrize(
    ("own", "shared", "config", "limit"),
    [
        (None, THREE, {}, 3),
        (dg.in_process_executor, THREE, {}, 1),
        (dg.multiprocess_executor, None, {}, None),
        (dg.multiprocess_executor, None, execution(max_concurrent=2), 2),
        (dg.multi_or_in_process_executor.configured({"in_process": {}}), None, {}, 1),
    ],
)
def test_an_executor_limits_the_ops_that_run_at_once(own, shared, config, limit):
    defs = dg.Definitions(jobs=[job_of(one, executor_def=own)], executor=shared)
    workflow = JobWorkflow(defs.resolve_job_def("flow"))
    workflow.check_config(config)
    assert configured(workflow.compile(), config).max_active_tasks == limit


def test_the_executor_of_definitions_applies_to_their_assets():
    defs = dg.Definitions(
        [dg.asset(name="made")(lambda: 1)], jobs=[dg.define_asset_job("all")], executor=THREE
    )
    assert [JobWorkflow(job).compile().max_active_tasks for job in defs.resolve_all_job_defs()] == [3, 3]


@pytest.mark.parametrize(
    ("executor", "config", "words"),
    [
        (THREE, execution(max_concurrent=9), "max_concurrent"),
        (dg.in_process_executor, execution(max_concurrent=9), "max_concurrent"),
        (dg.multiprocess_executor.configured({"max_concurrent": -1}), {}, "negative"),
        (
            dg.multiprocess_executor.configured(
                lambda given: {"max_concurrent": given["n"]}, config_schema={"n": int}
            ),
            execution(n=2),
            "through a function",
        ),
    ],
)
def test_a_limit_that_would_be_dropped_is_refused(executor, config, words):
    with pytest.raises(dg.DagsterInvalidConfigError, match=words):
        JobWorkflow(job_of(one, executor_def=executor)).check_config(config)
