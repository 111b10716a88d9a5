"""A task that is taken out of its workflow never runs again, so no event would end its edges."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from cauce.store.lineage.tables import job
from cauce.store.prepared import Prepared

_TASKS = Prepared(
    select(job.c.id, job.c.task).where(job.c.workflow == bindparam("workflow"), job.c.task.is_not(None))
)
_RETIRE = Prepared(job.update().where(job.c.id == bindparam("retired")), ["since"])


def keep_only(connection: Connection, workflow: str, tasks: Collection[str], now: float) -> None:
    """Make the edges of the workflow's other tasks past."""
    known = _TASKS.all(connection, {"workflow": workflow})
    _RETIRE.each(connection, [{"retired": id, "since": now} for id, task in known if task not in tasks])
