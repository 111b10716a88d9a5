"""What one run read, for the tasks that take its value."""

from sqlalchemy import Connection, bindparam, false, select

from cauce.store.lineage import keys
from cauce.store.lineage.tables import dataset, touch
from cauce.store.prepared import Prepared

_INPUTS = Prepared(
    select(dataset.c.namespace, dataset.c.name)
    .join_from(touch, dataset, dataset.c.id == touch.c.dataset)
    .where(touch.c.run == bindparam("run"), touch.c.job == bindparam("job"), touch.c.writes == false())
)


def of_run(connection: Connection, workflow: str, task: str, run: str) -> list[tuple[str, str]]:
    """Return the namespace and name of each input of an attempt, given its OpenLineage run id."""
    return sorted(map(tuple, _INPUTS.all(connection, {"run": run, "job": keys.own_job(workflow, task)})))
