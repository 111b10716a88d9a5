import subprocess
import sys

import pytest

from tests.fuzzing.api import ROOT
from tests.support.servers import program


@pytest.fixture
def bubblewrap():
    return program("bwrap")


def test_no_made_up_request_makes_the_server_fail(bubblewrap):
    command = [sys.executable, "-m", "tests.fuzzing.api", "--requests", "2", "--seed", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f'"{status}"' in done.stdout for status in (200, 201, 400, 404))
