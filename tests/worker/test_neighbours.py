"""A task that floods its log or takes all the memory that it can get harms no other."""

import os
import re
import sys

import pytest

from cauce.worker import logs

linux = pytest.mark.skipif(sys.platform != "linux", reason="It is about Linux's handling of memory.")


def test_others_run_while_a_task_floods_its_log_which_keeps_its_start_and_its_end(cauce, stage):
    flow = cauce.write("""
        import os
        from pathlib import Path
        from airflow.sdk import DAG, Variable, chain, task
        from gates import gate, mark

        with DAG("flow"):
            @task
            def flood():
                print("the start")
                written, secret = 0, Variable.get("api_token").encode()
                while not Path("last.pid").exists():
                    # One line, without an end.
                    written += os.write(1, (b"x" * 1000 + secret) * 1000)
                    if written > 8 << 20:
                        Path("flooding.go").touch()
                raise ValueError("the end")

            flood()
            steps = [task(task_id=f"step{n}")(lambda: print("quiet"))() for n in range(10)]
            chain(task(task_id="first")(gate)("flooding"), *steps, task(task_id="last")(mark)("last"))
    """)
    run = cauce.run(flow, env={"CAUCE_LOG_LIMIT": "2", "AIRFLOW_VAR_API_TOKEN": "open-sesame"})
    assert [name for name, state in run.states.items() if state != "success"] == ["flood"]
    assert run.output.count("| quiet") == 10
    [log] = [path.read_text() for path in (cauce.folder / "home/logs").rglob("flood*")]
    assert 2 << 20 < len(log) < 3 << 20
    assert log.startswith("the start\nxxx") and log.endswith("ValueError: the end\n")
    assert "This log has reached 2 MiB" in log and " bytes left out ...\n" in log
    assert "sesame" not in log


def test_the_rounds_of_a_sensor_share_one_limit(tmp_path):
    for _ in range(50):
        log = logs.Log(tmp_path / "log", 1)
        log.write(b"x" * 300_000)
        log.close()
    assert (tmp_path / "log").stat().st_size < 3 << 20
    assert (tmp_path / "log").read_bytes().count(b"This log has reached") == 1


def test_a_large_log_leaves_room_on_the_disk(tmp_path, monkeypatch):
    disk = os.statvfs(tmp_path)
    monkeypatch.setattr(logs, "_DISK_SPARED", 2 * disk.f_blocks * disk.f_frsize)
    log = logs.Log(tmp_path / "log", 256)
    for _ in range(20):
        log.write(b"x" * (1 << 20))
    assert (tmp_path / "log").stat().st_size < 10 << 20
    assert b"The disk is nearly full" in (tmp_path / "log").read_bytes()


@linux
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_task_that_exhausts_memory_fails_alone_and_is_the_kernels_first_choice(cauce, method):
    flow = cauce.write("""
        import os, resource
        from pathlib import Path
        import psutil
        from airflow.sdk import DAG, task

        held = None

        def cap():
            most = psutil.Process().memory_info().data + (30 << 20)
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))

        with DAG("flow"):
            @task
            def hog():
                cap()
                rows = []
                while True:
                    rows.append(str(len(rows)) * 100)

            @task
            def hoarder():
                global held
                cap()
                while True:
                    held = held, "x" * id(held).bit_count()

            @task
            def killed():
                os.kill(os.getpid(), 9)

            @task(trigger_rule="all_done")
            def scores():
                large = b"x" * (50 << 20)
                family = [psutil.Process(), *psutil.Process().parents()[:3]]
                return [int(Path(f"/proc/{one.pid}/oom_score").read_text()) for one in family]

            [hog(), hoarder(), killed()] >> scores()
    """)
    run = cauce.run(flow, env={"CAUCE_START_METHOD": method})
    assert run.states == {"hog": "failed", "hoarder": "failed", "killed": "failed", "scores": "success"}
    assert "hog | MemoryError: The process ran out of memory" in run.output
    assert re.search(r"hoarder \| .*process ran out of memory", run.output)
    assert (
        "killed | The task's process was killed by SIGKILL, which often means that memory ran" in run.output
    )
    task, template, worker, scheduler = run.task_values["scores"]
    assert task >= template > max(worker, scheduler)
