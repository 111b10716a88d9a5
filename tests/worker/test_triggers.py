import os
import signal
from contextlib import suppress

import psutil
import pytest

from cauce.store.execution import runs
from cauce.store.resources import connections, variables
from tests.support.command import until

WAITS = """
import asyncio, ctypes, os, time
from pathlib import Path
from airflow.sdk import BaseHook, BaseOperator, Variable
from airflow.triggers.base import BaseTrigger, TriggerEvent
from gates import mark

VERSION = "first"

class Gate(BaseTrigger):
    def __init__(self, name, word):
        self.name, self.word = name, word

    def serialize(self):
        return "waits.Gate", {"name": self.name, "word": self.word}

    async def until(self, name):
        while not Path(name).exists():
            await asyncio.sleep(0.02)

    async def run(self):
        self.log.info("%s holds %s", self.name, self.word)
        mark(self.name)
        await self.until(f"{self.name}.go")
        if self.name == "blocks":
            while not Path("blocks.done").exists():
                time.sleep(0.02)
        if self.name == "crashes":
            ctypes.string_at(0)
        if self.name == "sly":
            await asyncio.to_thread(os._exit, 7)
        if self.name == "raises":
            print("found", BaseHook.get_connection("db").password, end="")
            raise KeyError(await asyncio.to_thread(Variable.get, "api_token"))
        yield TriggerEvent(VERSION)

    async def on_kill(self):
        print(self.name, "is killed")

    async def cleanup(self):
        print(self.name, "cleans up")

class Waits(BaseOperator):
    template_fields = ("word",)

    def __init__(self, word="", **kwargs):
        super().__init__(**kwargs)
        self.word = word

    def execute(self, context):
        self.defer(trigger=Gate(self.task_id, self.word), method_name="done")

    def done(self, context, event):
        if self.task_id == "slow":
            time.sleep(600)
        return event
"""


def flow(*tasks):
    lines = "".join(f"    {task}\n" for task in tasks)
    return (
        "from datetime import timedelta\nfrom airflow.sdk import DAG\nfrom waits import Waits\n"
        f"with DAG('d'):\n{lines}"
    )


def named(*names):
    return flow(*(f"Waits(task_id={name!r})" for name in names))


def hosts(stage):
    found = []
    for process in stage.alive():
        with suppress(psutil.Error):
            found += [process] * ("cauce.worker.triggers.process" in process.cmdline())
    return found


def log_of(cauce, name):
    return "".join(path.read_text() for path in (cauce.folder / "home/logs").glob(f"*/{name}.*.log"))


def again(stage, name, before):
    return until(lambda: (now := stage.reached(name)) != before and now)


def test_waits_share_a_process_hold_no_slot_and_outlast_the_worker(cauce, stage):
    cauce.write(WAITS, "waits.py")
    process = stage.start("run", cauce.write(named("a", "b", "c")), "--slots", 1, "--json")
    (pid,) = {stage.reached(name) for name in "abc"}
    psutil.Process(pid).parent().kill()
    again(stage, "a", pid)
    stage.open(*"abc")
    run = stage.finish(process)
    assert (run.task_values, set(run.attempts.values())) == (dict.fromkeys("abc", "first"), {1})
    assert log_of(cauce, "a").endswith("INFO a holds \na cleans up\n")
    until(lambda: not stage.alive())


def test_a_trigger_that_blocks_is_moved_away_from_the_others(cauce, stage):
    cauce.write(WAITS, "waits.py")
    process = stage.start("run", cauce.write(named("blocks", "other")), "--json")
    (pid,) = {stage.reached("blocks"), stage.reached("other")}
    stage.open("blocks")
    assert again(stage, "other", pid) != again(stage, "blocks", pid)
    stage.open("other")
    until(lambda: "other cleans up" in log_of(cauce, "other"))
    (cauce.folder / "blocks.done").touch()
    assert stage.finish(process).states == {"blocks": "success", "other": "success"}
    assert "a process of its own" in log_of(cauce, "blocks")


@pytest.mark.parametrize(
    ("name", "how"), [("crashes", "was killed by SIGSEGV"), ("sly", "exited with code 7")]
)
def test_a_trigger_that_ends_its_process_fails_alone(cauce, stage, name, how):
    cauce.write(WAITS, "waits.py")
    process = stage.start("run", cauce.write(named("a", name, "b")), "--json")
    for one in ("a", name, "b"):
        stage.reached(one)
    stage.open(name)
    until(lambda: f"TaskDeferralError: The trigger's process {how}" in log_of(cauce, name))
    stage.open("a", "b")
    assert stage.finish(process).states == {"a": "success", name: "failed", "b": "success"}


def test_execution_timeout_covers_the_wait_and_what_follows(cauce, stage):
    cauce.write(WAITS, "waits.py")
    stage.open("slow")
    tasks = (f"Waits(task_id={name!r}, execution_timeout=timedelta(seconds=3))" for name in ("slow", "never"))
    run = cauce.run(cauce.write(flow(*tasks)))
    assert run.states == {"slow": "failed", "never": "failed"}
    for name in run.states:
        assert "longer than its timeout of 3 s" in log_of(cauce, name)


def test_ctrl_c_cleans_up_and_tasks_test_waits_too(cauce, stage):
    cauce.write(WAITS, "waits.py")
    process = stage.start("run", cauce.write(named("a")), "--json")
    stage.reached("a")
    os.killpg(process.pid, signal.SIGINT)
    assert stage.finish(process).states == {"a": "cancelled"}
    assert log_of(cauce, "a").count("a is killed\na cleans up") == 1
    stage.open("a")
    assert 'return_value = "first"' in cauce("tasks", "test", "d", "a").stdout


def test_after_a_restart_a_wait_has_its_own_code_and_its_secrets_stay_masked(cauce, stage, server):
    with server.database.write() as connection:
        connections.put(connection, server.database.sealer, "db", '{"password": "stored-password"}')
        connections.put(connection, server.database.sealer, "api", '{"password": "argument-password"}')
        variables.put(connection, server.database.sealer, "api_token", "stored-token")
    server.write(WAITS, "waits.py")
    server.write(flow("Waits(task_id='a', word='{{ conn.api.password }}')", "Waits(task_id='raises')"))
    run = server.start(env={"CAUCE_TEMPLATE_IDLE": "0.2"}).trigger("d")
    pid = stage.reached("a")
    stage.reached("raises")
    server.stop()
    until(lambda: not stage.alive())
    server.write(WAITS.replace('"first"', '"second"'), "waits.py")
    server.start(env={"CAUCE_TEMPLATE_IDLE": "0.2"})
    again(stage, "a", pid)
    stage.open("a", "raises")
    ended = server.ended(run)
    assert (ended.task_values["a"], ended.states["raises"]) == ("first", "failed")
    assert log_of(cauce, "a").count("a holds ***") == 2
    raised = log_of(cauce, "raises")
    for part in ("found ***", "waits.py:", "raise KeyError(await", "KeyError: '***'"):
        assert part in raised
    events = repr(server.read(runs.events, server.read(runs.find, run).serial))
    for secret in ("stored-password", "argument-password", "stored-token"):
        assert secret not in raised + log_of(cauce, "a") + events + str(ended) + server.log
    until(lambda: not hosts(stage))


def test_an_edit_kills_only_the_triggers_of_the_tasks_that_it_ends(cauce, stage, server):
    server.write(WAITS, "waits.py")
    server.write(named("a", "b"))
    server.start()
    run = server.trigger("d")
    stage.reached("a"), stage.reached("b")
    done = cauce("tasks", "mark", "d", "a", run, "--state", "failed")
    assert done.returncode == 0, done.stderr
    server.until(lambda: "a is killed" in log_of(cauce, "a") and log_of(cauce, "b").count("b holds") == 2)
    assert "killed" not in log_of(cauce, "b")
    assert cauce("runs", "cancel", run).returncode == 0
    server.until(lambda: "b is killed" in log_of(cauce, "b"))


def test_our_triggers_share_one_process_across_files_and_a_new_scheduler_watches_again(cauce, stage, server):
    for name in "ab":
        source = f"""
            import gates
            from cauce import DAG, FileSensor
            with DAG({name!r}):
                FileSensor(task_id="wait", filepath="flag", poke_interval=0.05)
        """
        server.write(source, f"{name}.py")
    server.start(env={"AIRFLOW__OPERATORS__DEFAULT_DEFERRABLE": "True"})
    started = [server.trigger(name) for name in "ab"]

    def is_deferred(run):
        return any(task.deferral for task in server.read(runs.tasks, server.read(runs.find, run).serial))

    server.until(lambda: all(map(is_deferred, started)))
    assert len(until(lambda: hosts(stage))) == 1
    server.stop(signal.SIGKILL)
    (cauce.folder / "flag").touch()
    server.start()
    assert [server.ended(run).attempts for run in started] == [{"wait": 1}] * 2
    assert {server.states(run)["wait"] for run in started} == {"success"}
