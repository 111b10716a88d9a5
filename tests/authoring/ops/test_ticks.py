"""Schedules and sensors, as their users test them."""

from datetime import UTC, datetime

import pytest
from dagster import (
    Config,
    ConfigurableResource,
    DagsterInvalidDefinitionError,
    Definitions,
    RunConfig,
    RunRequest,
    ScheduleDefinition,
    SensorResult,
    SkipReason,
    build_schedule_context,
    build_sensor_context,
    job,
    op,
    schedule,
    sensor,
    validate_run_config,
)

MONDAY = datetime(2024, 3, 4, 6, tzinfo=UTC)


class Day(Config):
    day: str


class Inbox(ConfigurableResource):
    names: list[str]


@op
def load(config: Day):
    return config.day


@job
def mart():
    load()


@job
def audit():
    load()


def config_for(day):
    return {"ops": {"load": {"config": {"day": day}}}}


def on_monday(definition):
    return definition.evaluate_tick(build_schedule_context(scheduled_execution_time=MONDAY))


def test_a_plain_schedule_gives_its_config_and_tags():
    plain = ScheduleDefinition(job=mart, cron_schedule="@daily", run_config=config_for("x"), tags={"a": "b"})
    (request,) = on_monday(plain).run_requests
    assert (plain.name, plain.job_name) == ("mart_schedule", "mart")
    assert request.run_config == config_for("x")
    assert request.tags == {"a": "b", "dagster/schedule_name": "mart_schedule"}


def test_a_schedules_functions_get_the_time():
    def weekday(context):
        return f"{context.scheduled_execution_time:%a}"

    options = {"job": mart, "cron_schedule": "0 6 * * *"}
    computed = ScheduleDefinition(
        run_config_fn=lambda context: config_for(weekday(context)),
        tags_fn=lambda context: {"day": weekday(context)},
        **options,
    )
    (request,) = on_monday(computed).run_requests
    assert (request.run_config, request.tags["day"]) == (config_for("Mon"), "Mon")
    skipped = on_monday(ScheduleDefinition(should_execute=lambda c: weekday(c) == "Sun", **options))
    assert skipped.run_requests == []
    assert "should_execute" in skipped.skip_message


def test_a_decorated_schedule_is_called_or_evaluated():
    @schedule(cron_schedule="0 6 * * *", job=mart, tags={"a": "b"})
    def as_config(context):
        return config_for(f"{context.scheduled_execution_time:%F}")

    @schedule(cron_schedule=["0 6 * * *", "0 18 * * *"], job=mart, tags={"a": "b"})
    def as_requests():
        for day in "xy":
            yield RunRequest(day, RunConfig(ops={"load": Day(day=day)}))

    config = as_config(build_schedule_context(scheduled_execution_time=MONDAY))
    assert validate_run_config(mart, config)["ops"]["load"]["config"] == {"day": "2024-03-04"}
    assert on_monday(as_config).run_requests[0].tags["a"] == "b"
    requests = on_monday(as_requests).run_requests
    assert [one.run_key for one in requests] == ["x", "y"]
    assert requests[1].run_config["ops"] == config_for("y")["ops"]
    assert requests[0].tags == {"dagster/schedule_name": "as_requests"}


def test_a_sensor_has_a_cursor_and_resources():
    @sensor(job=mart)
    def arrivals(ctx, inbox: Inbox):
        for name in inbox.names[int(ctx.cursor or 0) :]:
            yield RunRequest(name, config_for(name))
        ctx.update_cursor(str(len(inbox.names)))

    inbox = Inbox(names=["a", "b", "c"])
    result = arrivals.evaluate_tick(build_sensor_context(cursor="1", resources={"inbox": inbox}))
    assert ([one.run_key for one in result.run_requests], result.cursor) == (["b", "c"], "3")
    assert result.run_requests[0].tags == {"dagster/sensor_name": "arrivals"}
    context = build_sensor_context(cursor="2", resources={"inbox": inbox})
    assert [one.run_key for one in arrivals(context)] == ["c"]
    assert context.cursor == "3"
    assert len(list(arrivals(build_sensor_context(), inbox=inbox))) == 3


def evaluated(answer, **options):
    return sensor(name="watch", **options)(lambda: answer).evaluate_tick(build_sensor_context(cursor="old"))


def test_a_sensor_is_named_as_a_job_is():
    with pytest.raises(DagsterInvalidDefinitionError, match="'s3/inbox' cannot be the name of a sensor"):
        sensor(name="s3/inbox")(lambda: None)


def test_a_sensor_may_skip_and_keep_or_move_its_cursor():
    skipped = evaluated(SkipReason("quiet"))
    assert (skipped.run_requests, skipped.skip_message, skipped.cursor) == ([], "quiet", "old")
    moved = evaluated(SensorResult(skip_reason="quiet", cursor="new"))
    assert (moved.skip_message, moved.cursor) == ("quiet", "new")
    assert evaluated(None).run_requests == []
    asked = evaluated(SensorResult([RunRequest(job_name="audit")]), jobs=[mart, audit])
    assert ([one.job_name for one in asked.run_requests], asked.cursor) == (["audit"], "old")


@pytest.mark.parametrize(
    ("answer", "options", "words"),
    [
        (RunRequest(), {}, "job"),
        (RunRequest(), {"jobs": [mart, audit]}, "job_name"),
        (RunRequest(job_name="other"), {"job": mart}, "other"),
        ([RunRequest(), SkipReason("no")], {"job": mart}, "SkipReason"),
        ("text", {"job": mart}, "str"),
    ],
)
def test_a_sensors_wrong_answer_is_an_error(answer, options, words):
    with pytest.raises(Exception, match=words):
        evaluated(answer, **options)


def test_definitions_have_the_jobs_of_their_schedules_and_sensors():
    definitions = Definitions(
        schedules=[ScheduleDefinition(job=mart, cron_schedule="@daily")],
        sensors=[sensor(name="watch", job=audit)(lambda: None)],
    )
    assert [definitions.resolve_job_def(name).name for name in ("mart", "audit")] == ["mart", "audit"]
    assert definitions.resolve_schedule_def("mart_schedule").cron_schedule == "@daily"
    assert definitions.resolve_sensor_def("watch").minimum_interval_seconds == 30


@pytest.mark.parametrize(
    "options",
    [
        {"cron_schedule": "0 6 * *"},
        {"execution_timezone": "Mars/Olympus"},
        {"run_config": config_for("x"), "run_config_fn": lambda _: {}},
        {"tags": {"a": "b"}, "tags_fn": lambda _: {}},
    ],
)
def test_a_wrong_schedule_is_refused(options):
    with pytest.raises(DagsterInvalidDefinitionError):
        ScheduleDefinition(**{"job": mart, "cron_schedule": "@daily"} | options)
