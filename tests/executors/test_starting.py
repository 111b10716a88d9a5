import pytest

from cauce.executors.starting import start_worker, worker_ahead
from cauce.model.settings import Settings

pytestmark = pytest.mark.cold


def test_the_next_worker_is_the_one_that_was_started_ahead(stage, tmp_path):
    with worker_ahead():
        (ahead,) = stage.alive()
        process, connection = start_worker(Settings(home=str(tmp_path)))
    with process, connection:
        assert stage.alive() == [ahead]
    assert (process.pid, process.returncode) == (ahead.pid, 0)


def test_a_command_that_needs_no_worker_after_all_leaves_none(cauce, stage):
    with cauce.start("run", "absent.py") as process:
        assert process.wait() == 2
        assert stage.alive() == []
