import os

import psutil
import pytest

from cauce.executors.local import LocalExecutor
from cauce.model.messages import CheckConfig, Load, Loaded, Release, Returned, Start, Stop
from tests.support.command import until
from tests.support.driving import attempt, code_of, collect, opening, result, settings_in, shown, start

FLOW = """
    import os
    from airflow import DAG
    from airflow.decorators import task
    from gates import gate

    with open("imports", "a") as imports:
        print(os.getpid(), file=imports)
    {top}

    with DAG("flow"):
        @task
        def word():
            return {word}

        @task
        def held():
            gate("held")
            return {word}

        word(), held()
"""


@pytest.fixture
def flow(cauce, stage):
    return lambda word=1, top="": cauce.write(FLOW.format(word=word, top=top))


def importers(folder):
    return [int(pid) for pid in (folder / "imports").read_text().split()]


def test_a_lazy_load_has_processes_only_around_its_jobs(flow, tmp_path):
    with LocalExecutor(settings_in(tmp_path, template_idle=0.1)) as executor:
        executor.send([*opening("unused", flow()), *opening("a", flow()), start("a", "word")])
        assert [shown(message) for message in collect(executor, kind=object)] == ["1"]
        (template,) = importers(tmp_path)
        until(lambda: not psutil.pid_exists(template))
        flow(word=2)
        assert result(executor, start("a", "word", 2)) == "1"
        assert len(importers(tmp_path)) == 2


def test_loading_a_name_again(flow, stage, tmp_path):
    with LocalExecutor(settings_in(tmp_path, template_idle=600)) as executor:
        first = opening("a", flow())
        executor.send([Release("unknown"), Stop(attempt("unknown", "word")), *first, start("a", "held")])
        stage.reached("held")
        assert result(executor, *first, start("a", "word")) == "1"
        assert len(importers(tmp_path)) == 1
        assert result(executor, *opening("a", flow(word=2)), start("a", "word", 2)) == "2"
        stage.open("held")
        assert result(executor) == "1"
        executor.send([Load("a", code_of(flow(word=2)))])
        assert [spec.id for spec in collect(executor, kind=Loaded)[0].workflows] == ["flow"]


def test_every_job_is_reported_whatever_became_of_its_name(flow, tmp_path):
    with LocalExecutor(settings_in(tmp_path)) as executor:
        assert result(executor, *opening("a", flow()), start("a", "word"), Release("a")) == "1"
        executor.send([Start("never", CheckConfig("flow", {}), 7)])
        (returned,) = collect(executor, kind=Returned)
        assert (returned.call, "not loaded" in returned.problems[0].message) == (7, True)


def test_runs_that_start_together_take_turns_and_few_stay(flow, tmp_path):
    count = """
    import psutil
    alive = sum(map(psutil.pid_exists, map(int, open("imports").read().split())))
    """
    path = flow(word="alive", top=count)
    runs = [f"run{number}" for number in range(30)]
    with LocalExecutor(settings_in(tmp_path, slots=2, idle_templates=1, template_idle=600)) as executor:
        executor.send([message for run in runs for message in (*opening(run, path), start(run, "word"))])
        # Those that are on their way out count too.
        assert max(int(shown(ended)) for ended in collect(executor, len(runs))) <= 10
        until(lambda: sum(map(psutil.pid_exists, importers(tmp_path))) == 1)


def test_a_file_that_cannot_be_shared_is_found_out_once(flow, tmp_path):
    path = flow(top="import socket; kept = socket.socketpair()")
    with LocalExecutor(settings_in(tmp_path)) as executor:
        assert result(executor, *opening("a", path), start("a", "word")) == "1"
        assert len(importers(tmp_path)) == 2
        assert result(executor, *opening("b", path), start("b", "word")) == "1"
        assert len(importers(tmp_path)) == 3


def test_the_bell_ends_a_wait_and_is_drained(tmp_path):
    bell, rope = os.pipe()
    os.set_blocking(bell, False)
    with LocalExecutor(settings_in(tmp_path), bell=bell) as executor:
        os.write(rope, b"...")
        assert executor.receive(None) == []
    with pytest.raises(BlockingIOError):
        os.read(bell, 1)
    os.close(bell)
    os.close(rope)
