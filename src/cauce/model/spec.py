"""A workflow as plain data: all that the engine, the store and the screens know of a user's file."""

from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from cauce.model.data import Data
from cauce.model.partitions import Partitions
from cauce.model.problems import Place, Refusal
from cauce.model.starters import AnyStarter, Schedule
from cauce.model.states import Rule
from cauce.model.targets import Product


class Source(Data, frozen=True):
    """One output of one node."""

    node: str
    output: str


class InputSpec(Data, frozen=True):
    """A named input and the outputs that feed it. Its sources' nodes are among the node's upstreams."""

    name: str
    sources: tuple[Source, ...] = ()
    type: str | None = None
    required: bool = False
    """Skip the node when none of the sources was produced. A source mapped over nothing counts as one."""
    product: Product | None = None
    """The asset or the check that it waits for, if that is part of the run."""


class OutputSpec(Data, frozen=True):
    name: str
    type: str | None = None
    dynamic: bool = False
    """It is produced in keyed parts, and nodes mapped over it get one part each."""


class Fixed(Data, frozen=True, tag=True):
    """A number of copies known at load time."""

    count: int


class ItemsOf(Data, frozen=True, tag=True):
    """A copy per item or keyed part of an output; if its node is mapped, per copy that produced it."""

    source: Source


class Combined(Data, frozen=True, tag=True):
    how: Literal["product", "shortest", "longest", "sum"]
    parts: "tuple[Fixed | ItemsOf | Combined, ...]"


Size = Fixed | ItemsOf | Combined


class RetryPolicy(Data, frozen=True):
    retries: int = 0
    delay: float = 0.0
    backoff: Literal["none", "linear", "exponential", "cumulative"] = "none"
    """Retry n waits ``delay`` times 1, n, ``factor ** (n - 1)`` or ``factor ** n - 1``."""
    factor: float = 2.0
    jitter: Literal["none", "full", "above", "around"] = "none"
    """A wait w is drawn from [0, w), from [w, 2w) or from [w - delay, w + delay)."""
    max_delay: float | None = None


class DatasetRef(Data, frozen=True):
    """Data that a node declares it reads or writes."""

    kind: Literal["file", "table", "asset"]
    name: str


class NodeSpec(Data, frozen=True):
    id: str
    """With its groups, joined by dots."""
    upstream: tuple[str, ...] = ()
    """Every direct predecessor, whether by an order edge or a data edge."""
    inputs: tuple[InputSpec, ...] = ()
    outputs: tuple[OutputSpec, ...] = ()
    default_output: str | None = None
    rule: Rule = Rule.ALL_SUCCESS
    retry: RetryPolicy = RetryPolicy()
    timeout: float | None = None
    scope: str | None = None
    """A key of ``WorkflowSpec.scopes``. Nodes in one scope are mapped together, and copy n follows copy n."""
    role: Literal["work", "setup", "teardown"] = "work"
    needs: tuple[str, ...] = ()
    """Indirect ancestors that must have succeeded, whatever the rule says."""
    may_skip: Literal["nothing", "children", "descendants"] = "nothing"
    """Which nodes its outcome may name in ``skip``. They are not decided before it ends."""
    decides_run: bool = True
    """The run fails if this node does not succeed or skip."""
    has_callbacks: bool = False
    """``Execution.conclude`` has work to do."""
    priority: int = 0
    """Of the tasks that could start, the highest goes first."""
    max_active: int | None = None
    """How many of its copies may run at once in one run."""
    max_active_across_runs: int | None = None
    pool: str | None = None
    pool_slots: int = 1
    pool_optional: bool = False
    """If there is no such pool, run without one. Otherwise wait for it to be made."""
    queue: str | None = None
    depends_on_past: bool = False
    """It waits until it has succeeded or been skipped in the run before."""
    wait_for_downstream: bool = False
    """With ``depends_on_past``, so must its children have."""
    dependent: tuple[str, str] | None = None
    """Another workflow and its node, which wait for this one in their run of the same logical date."""
    emails: tuple[str, ...] = ()
    """Who is told when it misses a deadline, and as the next two say."""
    email_on_failure: bool = False
    email_on_retry: bool = False
    kind: str = ""
    """What users call it, such as the operator's class."""
    title: str | None = None
    """Shown on the graph in place of its id."""
    group: str | None = None
    doc: str | None = None
    place: Place | None = None
    function: Place | None = None
    """Where the user's function that it calls begins."""
    takes_config: bool = False
    """A run's config has a section of its own for it, which asks for something."""
    owner: str | None = None
    inlets: tuple[DatasetRef, ...] = ()
    outlets: tuple[DatasetRef, ...] = ()
    products: tuple[Product, ...] = ()
    """A run of only some assets has this node if it has one of these."""
    loads: tuple[str, ...] = ()
    """The assets whose latest values it takes as inputs."""


class GroupSpec(Data, frozen=True):
    id: str
    parent: str | None = None
    doc: str | None = None


class EdgeLabel(Data, frozen=True):
    upstream: str
    downstream: str
    text: str


class Deadline(Data, frozen=True):
    """A time by which a task, or the whole run, should have succeeded."""

    seconds: float
    after: Literal["interval_end", "logical_date", "created", "epoch"]
    node: str | None = None
    has_callback: bool = False
    """``Workflow.miss`` has work to do."""
    number: int = 0
    """Tells apart those of one workflow that are otherwise alike."""
    scheduled_only: bool = False
    """A run made by hand may be for an interval that ended long ago."""
    due_at: float | None = None
    """When it passes, once it belongs to a run."""


class ConfigLimit(Data, frozen=True):
    """An entry of a run's config that, if it is there, replaces ``max_active_tasks``."""

    path: tuple[str, ...]
    limit: int | None = None
    """Otherwise the entry's own number, of which zero means no limit."""


class WorkflowSpec(Data, frozen=True):
    id: str
    place: Place
    nodes: tuple[NodeSpec, ...]
    scopes: dict[str, Size] = {}
    groups: tuple[GroupSpec, ...] = ()
    labels: tuple[EdgeLabel, ...] = ()
    starters: tuple[AnyStarter, ...] = ()
    deadlines: tuple[Deadline, ...] = ()
    max_active_tasks: int | None = None
    """How many tasks may run at once in one run."""
    config_limits: tuple[ConfigLimit, ...] = ()
    max_active_tasks_across_runs: int | None = None
    max_active_runs: int | None = None
    pause_after_failures: int | None = None
    """It is paused when this many of its latest runs have all failed."""
    timeout: float | None = None
    fail_fast: bool = False
    """The first failed task stops the others, except teardowns."""
    has_callbacks: bool = False
    """``Workflow.conclude`` has work to do."""
    config_schema: dict[str, Any] | None = None
    """A JSON Schema of a run's config, for forms. ``Workflow.check_config`` has the last word."""
    takes_config: bool = False
    """That schema asks for more than the settings which every run of its style has."""
    partitions: Partitions | None = None
    """Each run is for one of these, or a range of them. An implicit workflow's depend on the run's assets."""
    private_values: bool = False
    """Its tasks ask for no other run's values, and no other run's tasks need theirs."""
    implicit: bool = False
    """No user named it. It has all of a file's assets, so that any selection of them can be run."""
    style: str = ""
    defaults: str | None = None
    """Whose defaults apply and why, in words."""
    description: str | None = None
    doc: str | None = None
    tags: tuple[str, ...] = ()
    run_tags: dict[str, str] = {}
    """User code sees these among the tags of each run."""
    owners: tuple[str, ...] = ()

    @property
    def schedules(self) -> list[Schedule]:
        return [starter for starter in self.starters if isinstance(starter, Schedule)]

    def members(self) -> dict[str, list[str]]:
        """Return the nodes in each group, at any depth."""
        parents = {group.id: group.parent for group in self.groups}
        members: dict[str, list[str]] = {name: [] for name in parents}
        for node in self.nodes:
            group = node.group
            while group in members:
                members[group].append(node.id)
                group = parents[group]
        return members

    def in_order(self) -> list[NodeSpec]:
        """Return the nodes with each after its upstreams, or refuse a cycle."""
        nodes = {node.id: node for node in self.nodes}
        try:
            order = TopologicalSorter({node.id: node.upstream for node in self.nodes}).static_order()
            return [nodes[name] for name in order]
        except CycleError as error:
            cycle = error.args[1]
            raise Refusal(
                f"{self.id!r} has a cycle: {' -> '.join(cycle)}. Remove one of these dependencies.",
                nodes[cycle[0]].place or self.place,
            ) from None
