"""What the scheduler gets of a file's schedules and sensors."""

from datetime import UTC, datetime

import pytest
from dagster import (
    DefaultScheduleStatus,
    Definitions,
    Permissive,
    RunRequest,
    ScheduleDefinition,
    job,
    op,
    resource,
    schedule,
    sensor,
)

from cauce.authoring.ops.finder import JobFinder
from cauce.model.problems import Refusal
from cauce.model.starters import Occasion

NOON = datetime(2024, 3, 4, 12, tzinfo=UTC)


@op(config_schema=Permissive({"rows": int}), pool="warehouse")
def load():
    pass


@job
def mart():
    load()


@job
def audit():
    load()


def config(**entries):
    return {"ops": {"load": {"config": {"rows": 1} | entries}}}


def found(**namespace):
    return {workflow.compile().id: workflow for workflow in JobFinder().find(namespace)}


def test_a_job_is_found_through_its_schedule_and_told_its_local_time():
    @schedule(
        "0 7 * * *",
        job=mart,
        execution_timezone="America/New_York",
        default_status=DefaultScheduleStatus.RUNNING,
    )
    def morning(context):
        return config(rows=context.scheduled_execution_time.hour)

    workflow = found(a=morning, b=ScheduleDefinition(job=mart, cron_schedule="@daily"))["mart"]
    spec = workflow.compile()
    assert [(one.name, one.paused_at_first) for one in spec.starters] == [
        ("morning", False),
        ("mart_schedule", True),
    ]
    assert (spec.nodes[0].pool, spec.nodes[0].pool_optional) == ("warehouse", True)
    (request,) = workflow.evaluate(Occasion("morning", NOON)).requests
    assert request.config == config(rows=7)
    assert request.tags[".dagster/scheduled_execution_time"] == "2024-03-04T07:00:00-05:00"


def test_a_sensor_of_several_jobs_or_none_is_a_workflow_of_its_own():
    @sensor(jobs=[mart, audit])
    def both(context):
        return RunRequest("k", config(), job_name="audit")

    workflows = found(a=both, b=sensor(name="idle")(lambda: None))
    assert {id: len(one.compile().nodes) for id, one in workflows.items()} == {
        "mart": 1,
        "audit": 1,
        "both": 0,
        "idle": 0,
    }
    evaluation = workflows["both"].evaluate(Occasion("both", NOON, cursor="kept"))
    assert ([one.workflow for one in evaluation.requests], evaluation.cursor) == (["audit"], "kept")
    with pytest.raises(Refusal, match="is a sensor"):
        workflows["idle"].check_config({})


def test_only_the_resources_that_a_sensor_needs_are_set_up_and_torn_down():
    seen = []

    def noting(name):
        @resource
        def noted():
            seen.append(f"open {name}")
            yield name
            seen.append(f"close {name}")

        return noted

    @sensor(job=mart, required_resource_keys={"inbox"})
    def watch(context):
        seen.append(context.resources.inbox)

    resources = {"inbox": noting("inbox"), "other": noting("other")}
    found(defs=Definitions(sensors=[watch], resources=resources))["mart"].evaluate(Occasion("watch", NOON))
    assert seen == ["open inbox", "inbox", "close inbox"]
    with pytest.raises(Refusal, match=r"'inbox'.*Definitions"):
        found(watch=watch)["mart"].evaluate(Occasion("watch", NOON))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: RunRequest("k", config(rows="many")), r"(?s)'watch'.*key 'k'.*rows"),
        (lambda: RunRequest(run_config=config(at=NOON)), r"ops\.load\.config\.at is a datetime"),
        (lambda: RunRequest(run_config=config(by={1: 2})), "has the key 1"),
        (lambda: RunRequest(run_config=config(x=float("nan"))), "finite"),
        (lambda: RunRequest(run_config=config(rows=2**70)), "cannot be stored"),
        (lambda: RunRequest("\udcff", config()), "cannot be stored"),
        (lambda: RunRequest(run_config=config(), tags={1: "a"}), "cannot be stored"),
        (lambda: RunRequest(run_config=config(), tags={"dagster/max_runtime": 5}), "Put it on the job"),
        (lambda: RunRequest(7), "run_key cannot be of type int"),
        (lambda context: context.update_cursor(7), "cursor cannot be of type int"),
        (lambda context: context.instance.wipe(), "instance has no 'wipe'"),
    ],
)
def test_an_answer_that_cannot_be_run_or_stored_is_the_sensors_error(answer, words):
    with pytest.raises(Refusal, match=words):
        found(watch=sensor(name="watch", job=mart)(answer))["mart"].evaluate(Occasion("watch", NOON))


def test_names_must_be_distinct_and_known():
    with pytest.raises(Refusal, match="Two schedules or sensors are named 'mart_schedule'"):
        Definitions(
            schedules=[ScheduleDefinition(job=mart, cron_schedule=at) for at in ("@daily", "@hourly")]
        )
    misspelt = ScheduleDefinition(job_name="marts", cron_schedule="@daily")
    with pytest.raises(Refusal, match="Did you mean 'mart'"):
        Definitions(jobs=[mart], schedules=[misspelt])
    with pytest.warns(UserWarning, match="no job 'marts'"):
        assert found(mart=mart, misspelt=misspelt)["mart"].compile().starters == ()


def test_a_sensor_of_no_job_does_not_stand_in_the_way_of_a_run(cauce):
    flow = cauce.write("""
        from dagster import job, op, sensor

        @sensor
        def idle(): ...

        @op
        def one():
            return 1

        @job
        def only():
            one()
    """)
    assert cauce.run(flow).task_values == {"one": 1}
