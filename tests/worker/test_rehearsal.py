import subprocess
import sys

import pytest

# In a process of its own: what other tests have imported or patched here would rightly prevent a rehearsal.
REHEARSE = """
import sqlite3
from pathlib import Path

from cauce import DAG, job
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.authoring.tasks.loading.workflow import DagWorkflow
from cauce.model.home import Home
from cauce.worker.children import rehearsal
from cauce.worker.loading.sources import Sources
from cauce.worker.values.storage import Pickles

rehearse = rehearsal.prepare({workflow}, Sources({{}}), Pickles(Home(Path("home")), set()))
rehearse()
"""


@pytest.mark.parametrize("workflow", ["DagWorkflow(DAG('a'))", "JobWorkflow(job(name='a')(lambda: None))"])
def test_each_style_can_rehearse_in_silence(workflow, tmp_path):
    command = [sys.executable, "-c", REHEARSE.format(workflow=workflow)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == []
