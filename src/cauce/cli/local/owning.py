"""What a command needs to own a run in a shared store, where others cannot see its lock or its files."""

from contextlib import ExitStack, closing

from cauce.executors import Executor
from cauce.model.home import Home
from cauce.model.settings import Settings
from cauce.scheduler.cluster.ferry import RunFerry, lease_from
from cauce.scheduler.cluster.spool import Spool
from cauce.store.coordination import leases
from cauce.store.database import Database
from cauce.store.shared.hearing import hearing
from cauce.store.shared.holding import Holding


def own(stack: ExitStack, database: Database, local: Settings, owner: str, executor: Executor) -> Executor:
    """``local`` are the worker's settings."""
    holding = Holding(database, leases.PROCESS + owner, local.worker_lease)
    holding.take()
    # Its tasks may still be dying. If it leaves a run unfinished, that is failed once the lease has run out.
    stack.callback(holding.drop)
    stack.enter_context(hearing(database, [owner]))
    spool = Spool(Home(local.home), database.files)
    return stack.enter_context(
        closing(RunFerry(executor, spool, lambda: lease_from(holding.renewed_at, local)))
    )
