import pytest

from cauce import DAG, job
from cauce.authoring.ops.workflow import JobWorkflow
from cauce.authoring.tasks.loading.workflow import DagWorkflow
from cauce.model.home import Home
from cauce.worker.children import rehearsal
from cauce.worker.loading.sources import Sources
from cauce.worker.values.storage import Pickles


@pytest.mark.parametrize(
    "make", [lambda: DagWorkflow(DAG("flow")), lambda: JobWorkflow(job(name="flow")(lambda: None))]
)
def test_each_style_can_rehearse_in_silence(make, capfd, tmp_path):
    rehearse = rehearsal.prepare(make(), Sources({}), Pickles(Home(tmp_path / "home"), set()))
    rehearse()
    assert not (tmp_path / "home").exists()
    assert capfd.readouterr() == ("", "")
