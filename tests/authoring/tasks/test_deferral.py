import asyncio
from datetime import timedelta

import pytest
from airflow.configuration import conf
from airflow.exceptions import AirflowConfigException
from airflow.sdk import DAG, BaseOperator, BaseSensorOperator, Variable, task
from airflow.sdk.log import mask_secret
from airflow.triggers.base import (
    BaseTrigger,
    StartTriggerArgs,
    TaskFailedEvent,
    TaskSkippedEvent,
    TaskSuccessEvent,
    TriggerEvent,
)

from tests.support.dags import errors, states, values

cleaned = []


class Gives(BaseTrigger):
    def __init__(self, what):
        self.what = what

    def serialize(self):
        return "dags.elsewhere.Gives", {"what": self.what}

    async def run(self):
        match self.what:
            case "never":
                await asyncio.Event().wait()
            case "error":
                raise ValueError("no such job")
            case "exit":
                raise SystemExit(3)
            case "nothing":
                return
            case "variable":
                yield TriggerEvent(await asyncio.to_thread(Variable.get, "colour"))
        self.log.info("Giving %s", self.what)
        yield self.what if isinstance(self.what, TriggerEvent | bool) else TriggerEvent(self.what)

    async def cleanup(self):
        cleaned.append(self.what)


class Defers(BaseOperator):
    def __init__(self, what, limit=None, **kwargs):
        super().__init__(**kwargs)
        self.what, self.limit = what, limit

    def execute(self, context):
        self.defer(trigger=Gives(self.what), method_name="execute_complete", timeout=self.limit)

    def execute_complete(self, context, event=None):
        return event

    def on_kill(self):
        cleaned.append(f"killed {self.task_id}")


class DeferringSensor(Defers, BaseSensorOperator):
    pass


@pytest.fixture(autouse=True)
def forget():
    cleaned.clear()


def test_a_task_defers_again_and_keeps_its_attempt_and_what_it_pushed():
    class Counts(BaseOperator):
        def execute(self, context, event=None, seen=()):
            if event is None:
                context["ti"].xcom_push("return_value", [1, 2])
            if event != 2:
                self.defer(trigger=Gives(len(seen)), method_name="execute", kwargs={"seen": [*seen, event]})
            context["ti"].xcom_push("seen", (seen, context["ti"].try_number))

    ended = []
    with DAG("again") as dag:
        counts = Counts(task_id="counts", on_success_callback=ended.append)
        task(lambda n: n * 10, task_id="each").expand(n=counts.output)
    run = dag.test()
    assert values(run) == {"counts": [1, 2], "each[0]": 10, "each[1]": 20}
    assert run.get_task_instance("counts").xcom_pull("counts", key="seen") == ([None, 0, 1], 1)
    assert (cleaned, len(ended)) == ([0, 1, 2], 1)


def test_an_event_can_end_the_task():
    with DAG("ends", default_args={"retries": 1, "retry_delay": 0}) as dag:
        Defers(task_id="good", what=TaskSuccessEvent(xcoms={"rows": 3}))
        Defers(task_id="bad", what=TaskFailedEvent())
        Defers(task_id="idle", what=TaskSkippedEvent())
    run = dag.test()
    assert states(run) == {"good": "success", "bad": "failed", "idle": "skipped"}
    good = run.get_task_instance("good")
    assert (good.xcom_pull("good", key="rows"), good.xcom_pull("good")) == (3, None)
    assert run.get_task_instance("bad").try_number == 1


def test_a_faulty_trigger_fails_only_its_own_task(capsys):
    with DAG("faults") as dag:
        for name, what in {"error": "error", "exit": "exit", "nothing": "nothing", "bare": True}.items():
            Defers(task_id=name, what=what)
        Defers(task_id="live", what=(n for n in ()))
        Defers(task_id="fine", what=1)
        DeferringSensor(task_id="soft", what="error", soft_fail=True)
    run = dag.test()
    found = errors(run)
    assert "cannot be passed to another process" in found.pop("live")
    assert found == {
        "error": "ValueError: no such job",
        "exit": "SystemExit: 3",
        "nothing": "RuntimeError: Gives.run() ended without yielding an event.",
        "bare": "TypeError: Gives.run() must yield a TriggerEvent, not bool.",
    }
    assert (states(run)["fine"], states(run)["soft"]) == ("success", "skipped")
    assert 'raise ValueError("no such job")' in capsys.readouterr().err
    assert len(cleaned) == 6


def test_every_timeout_ends_a_wait_and_cleans_up():
    with DAG("limits", default_args={"retries": 1, "retry_delay": 0, "what": "never"}) as dag:
        Defers(task_id="own", limit=timedelta(seconds=0.05))
        Defers(task_id="whole", execution_timeout=timedelta(seconds=0.5), retries=0)
        DeferringSensor(task_id="sensor", timeout=0.05)
        DeferringSensor(task_id="soft", limit=0.05, soft_fail=True)
    run = dag.test()
    assert {name: type(error).__name__ for (name, _), error in run.errors.items()} == {
        "own": "TaskDeferralTimeout",
        "whole": "TimedOut",
        "sensor": "AirflowSensorTimeout",
    }
    assert [run.get_task_instance(name).try_number for name in ("own", "sensor")] == [2, 1]
    assert states(run)["soft"] == "skipped"
    assert "killed whole" in cleaned
    assert "never" in cleaned


def test_a_run_that_times_out_cleans_up_its_triggers():
    with DAG("late", dagrun_timeout=timedelta(seconds=1)) as dag:
        Defers(task_id="waits", what="never")
    assert (dag.test().state, cleaned) == ("failed", ["never"])


def test_start_from_trigger_passes_execute_by():
    class Starts(Defers):
        template_fields = ("what",)
        start_from_trigger = True
        start_trigger_args = StartTriggerArgs(
            "airflow.triggers.temporal.TimeDeltaTrigger", "finish", {"delta": timedelta()}, {"word": "done"}
        )

        def finish(self, context, event, word):
            return word, event.tzname()

    with DAG("starts") as dag:
        Starts(task_id="a", what="error")
    assert values(dag.test()) == {"a": ("done", "UTC")}


def test_a_trigger_reads_variables_and_logs_masked_even_inside_a_running_loop(caplog, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_COLOUR", "red")
    mask_secret("open-sesame")
    with DAG("notebook") as dag:
        Defers(task_id="a", what="variable")
        Defers(task_id="b", what="open-sesame")

    async def cell():
        return dag.test()

    assert values(asyncio.run(cell())) == {"a": "red", "b": "open-sesame"}
    assert "Giving ***" in caplog.text


def test_options_come_from_the_environment(monkeypatch):
    assert conf.getboolean("operators", "default_deferrable", fallback=True) is False
    monkeypatch.setenv("AIRFLOW__OPERATORS__DEFAULT_DEFERRABLE", "maybe")
    with pytest.raises(AirflowConfigException, match="must be True or False"):
        conf.getboolean("operators", "default_deferrable")
    assert conf.getint("core", "parallelism", fallback=4) == 4
    with pytest.raises(AirflowConfigException, match="Set AIRFLOW__CORE__PARALLELISM"):
        conf.get("core", "parallelism")
