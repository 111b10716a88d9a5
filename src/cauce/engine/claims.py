"""Which limits a task counts against."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from cauce.model.pools import Pool
from cauce.model.remote import DEFAULT_QUEUE
from cauce.model.spec import NodeSpec, WorkflowSpec

DEFAULT_POOL = "default_pool"
"""If someone makes it, it holds the tasks that name no pool."""


class Limit(NamedTuple):
    kind: Literal["no pool", "small pool", "copies", "task", "run", "workflow", "queue", "pool"]
    holder: str
    """A pool's or a queue's name, a run's id or a workflow's id."""
    node: str = ""


class Claim(NamedTuple):
    """Some of the places of one limit."""

    limit: Limit
    capacity: int
    places: int = 1


Claims = tuple[Claim, ...]
Pools = Mapping[str, Pool] | None
"""None for a run outside the server, to which pools do not apply."""
LocalQueues = Collection[str] | None
"""None where there are no workers on other machines, so that queues mean nothing."""

HERE = Limit("queue", "")
"""The scheduler's own slots, when there are others too."""


def remote_queue(node: NodeSpec, local: LocalQueues) -> str | None:
    name = node.queue or DEFAULT_QUEUE
    return None if local is None or name in local else name


def configured(spec: WorkflowSpec, config: dict[str, Any]) -> WorkflowSpec:
    """Return the spec with the limit that a run's config sets."""
    for path, limit in ((one.path, one.limit) for one in spec.config_limits):
        entry: Any = config
        for key in path[:-1]:
            entry = entry.get(key) if isinstance(entry, Mapping) else None
        if isinstance(entry, Mapping) and path[-1] in entry:
            given = limit or entry[path[-1]]
            return replace(spec, max_active_tasks=given if isinstance(given, int) and given > 0 else None)
    return spec


def claims_of(
    run: str,
    spec: WorkflowSpec,
    node: NodeSpec,
    pools: Pools,
    local: LocalQueues = None,
    *,
    begun: bool = False,
) -> Claims:
    """Return them with the pool last, so that a task that waits for its own limits holds up no pool."""
    limits = (
        (Limit("copies", run, node.id), node.max_active),
        (Limit("task", spec.id, node.id), node.max_active_across_runs),
        (Limit("run", run), spec.max_active_tasks),
        (Limit("workflow", spec.id), spec.max_active_tasks_across_runs),
    )
    own = tuple(Claim(limit, capacity) for limit, capacity in limits if capacity is not None)
    if local is not None:
        # Its size changes as workers come and go, so the allotter keeps that.
        own += (Claim(Limit("queue", remote_queue(node, local) or HERE.holder), 0),)
    if pools is None:
        return own
    name = node.pool or DEFAULT_POOL
    if (pool := pools.get(name)) is None:
        return own if name == DEFAULT_POOL or node.pool_optional else (*own, Claim(Limit("no pool", name), 0))
    if pool.slots is None:
        return own
    # One that can never fit waits apart, or it would block the pool for all. If it began before the pool
    # shrank, it fills the pool.
    limit = Limit("small pool" if node.pool_slots > pool.slots and not begun else "pool", name)
    return (*own, Claim(limit, pool.slots, node.pool_slots))


def kept_while_deferred(claims: Claims, pools: Pools) -> Claims:
    return tuple(
        claim
        for claim in claims
        if pools and claim.limit.kind == "pool" and pools[claim.limit.holder].include_deferred
    )
