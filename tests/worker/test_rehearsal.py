import pytest

from cauce import DAG, job
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.authoring.tasks.workflow import DagWorkflow
from cauce.executors.inline import LiveValues
from cauce.worker import rehearsal
from cauce.worker.sources import Sources


@pytest.mark.parametrize(
    "make", [lambda: DagWorkflow(DAG("flow")), lambda: JobWorkflow(job(name="flow")(lambda: None))]
)
def test_each_style_can_rehearse_in_silence(make, capfd):
    assert rehearsal.prepare(make(), Sources({}), LiveValues())()
    assert capfd.readouterr() == ("", "")
