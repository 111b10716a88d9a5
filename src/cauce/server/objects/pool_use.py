"""How much of each pool is in use."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import Connection, func, select

from cauce.engine.claims import DEFAULT_POOL
from cauce.model.pools import Pool
from cauce.model.states import State
from cauce.scheduler.graphs import graph_of
from cauce.store.execution import runs
from cauce.store.tables import run, task


def pool_use(connection: Connection, pools: Collection[Pool]) -> tuple[Counter[str], Counter[str]]:
    """Return the slots that tasks hold, and those that queued tasks ask for, by pool."""
    known = {pool.name: pool for pool in pools}
    used, queued = Counter[str](), Counter[str]()
    resting = (task.c.state == State.WAITING) & (task.c.round > 0)
    alike = (run.c.serial, run.c.version, task.c.node, task.c.state)
    query = select(*alike, func.count()).join_from(run, task, task.c.run == run.c.serial)
    query = query.where(run.c.state == State.RUNNING, runs.SERVED)
    query = query.where(task.c.state.in_([State.QUEUED, State.RUNNING]) | resting).group_by(*alike)
    for serial, version, name, state, count in connection.execute(query).all() if known else ():
        node = graph_of(connection, version).links[name].spec
        if (pool := known.get(node.pool or DEFAULT_POOL)) is None:
            continue
        if state == State.WAITING:
            asleep = (
                runs.tasks(connection, serial, task.c.node == name, resting) if pool.include_deferred else []
            )
            count = sum(one.is_asleep and one.deferral is not None for one in asleep)
        (queued if state == State.QUEUED else used)[pool.name] += count * node.pool_slots
    return used, queued
