import logging
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from cauce import DAG, job, op, task


def test_what_tasks_print_and_log_is_masked(monkeypatch, capsys, caplog):
    monkeypatch.setenv("AIRFLOW_VAR_API_TOKEN", "env-variable-1")

    @op(config_schema={"password": str})
    def leak(context):
        both = f"{context.op_config['password']} env-variable-1"
        print("printed", both)
        try:
            raise ValueError(f"refused {both}")
        except ValueError:
            logging.getLogger("own").exception("logged %s", both)
            raise

    @job
    def flow():
        leak()

    streams = sys.stdout, sys.stderr
    config = {"ops": {"leak": {"config": {"password": "from-config-2"}}}}
    assert not flow.execute_in_process(run_config=config, raise_on_error=False).success
    out, err = capsys.readouterr()
    assert "printed *** ***" in out
    assert "ValueError: refused *** ***" in err
    assert "logged *** ***" in caplog.text
    assert "ValueError: refused *** ***" in caplog.text
    assert (sys.stdout, sys.stderr) == streams
    assert not any(handler.filters for handler in logging.getLogger().handlers)


def slow_dag(work):
    with DAG("slow") as dag:
        task(work, task_id="slow", execution_timeout=timedelta(seconds=0.05))()
    return dag


def test_a_timeout_interrupts_the_task_and_gives_the_alarm_back(capsys):
    before = signal.getsignal(signal.SIGALRM)
    assert slow_dag(lambda: time.sleep(600)).test().state == "failed"
    assert "timeout of 0.05 s" in capsys.readouterr().err
    assert signal.getsignal(signal.SIGALRM) is before


def test_a_timeout_counts_on_a_thread_that_cannot_be_interrupted():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(slow_dag(lambda: time.sleep(0.1)).test).result().state == "failed"


def test_ctrl_c_reaches_the_caller_and_nothing_else_starts():
    started = []
    with DAG("flow") as dag:
        first = task(lambda: signal.default_int_handler(signal.SIGINT, None), task_id="first")()
        first >> task(lambda: started.append(1), task_id="second", trigger_rule="all_done")()
    with pytest.raises(KeyboardInterrupt):
        dag.test()
    assert started == []
