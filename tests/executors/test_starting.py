import psutil
import pytest

from cauce.executors.starting import start_worker, worker_ahead
from cauce.model.settings import Settings

pytestmark = pytest.mark.cold


def test_a_worker_that_was_started_ahead_is_used_only_with_the_same_environment(stage, tmp_path):
    with worker_ahead():
        (ahead,) = stage.alive()
        other, to_other = start_worker(Settings(home=str(tmp_path), airflow_defaults=2))
        same, to_same = start_worker(Settings(home=str(tmp_path)))
    with other, to_other, same, to_same:
        assert psutil.Process(other.pid).environ()["CAUCE_AIRFLOW_DEFAULTS"] == "2"
        assert same.pid == ahead.pid
    assert (other.returncode, same.returncode) == (0, 0)


def test_a_command_that_needs_no_worker_after_all_leaves_none(cauce, stage):
    with cauce.start("run", "absent.py") as process:
        assert process.wait() == 2
        assert stage.alive() == []
