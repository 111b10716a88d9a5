"""Which tasks of a run may start, and which never will.

The work for one ended task is proportional to its edges. No verdict depends on the order in which tasks
end, so the same records always rebuild the same progress.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from cauce.engine import rules
from cauce.engine.graph import Graph, Links
from cauce.engine.sizes import length, measure, sources_of
from cauce.model.bounds import MOST_COPIES, MOST_TASKS_OF_RUN
from cauce.model.changes import Changes, TaskKey
from cauce.model.runs import UNMAPPED, Extent, TaskRecord
from cauce.model.spec import InputSpec, Source
from cauce.model.states import ACTIVE, Rule, State


@dataclass(slots=True)
class Node:
    links: Links
    upstreams_open: int
    holds_open: int
    tasks: dict[int, TaskRecord] = field(default_factory=dict)
    """By index. A mapped node has one unmapped stand-in, which is replaced only if copies are to run."""
    open: int = 0
    seen: int = 0
    """The states that its own tasks ended in."""
    upstreams_seen: int = 0

    @property
    def expanded(self) -> bool:
        return UNMAPPED not in self.tasks

    def sibling(self, index: int) -> TaskRecord:
        return self.tasks[index if self.expanded else UNMAPPED]


class Progress:
    def __init__(self, graph: Graph, tasks: Iterable[TaskRecord], changes: Changes) -> None:
        self.graph = graph
        self.nodes = {
            name: Node(links, links.outside_upstreams, links.outside_holds)
            for name, links in graph.links.items()
        }
        self.open = 0
        self._total = 0
        self._skipped: set[TaskKey] = set()
        self._producers: dict[Source, list[int]] = {}
        self._to_consider: deque[TaskRecord] = deque()
        for task in tasks:
            if task.node in self.nodes:
                self._add(task)
        for spec in graph.spec.nodes:
            if not self.nodes[spec.id].tasks:
                changes.create(self._add(TaskRecord(spec.id)))
        for task in self.tasks():
            if task.state not in ACTIVE:
                self.count_ended(task)

    def tasks(self) -> list[TaskRecord]:
        return [task for node in self.nodes.values() for task in node.tasks.values()]

    def count_ended(self, task: TaskRecord) -> None:
        """Take in a task's final state."""
        node = self.nodes[task.node]
        self.open -= 1
        node.open -= 1
        news = rules.BIT[task.state] & ~node.seen
        node.seen |= news
        for name in task.skip:
            if name in self.nodes and (task.index == UNMAPPED or self.graph.share_scope(name, task.node)):
                self._skipped.add((name, task.index))
        for name in node.links.inside_followers:
            self._wake(self.nodes[name], task.index)
        if news or not node.open:
            for name in node.links.outside_children:
                child = self.nodes[name]
                child.upstreams_open -= not node.open
                if news & ~child.upstreams_seen or not child.upstreams_open:
                    child.upstreams_seen |= news
                    self._wake(child)
        if not node.open:
            for name in node.links.outside_held:
                held = self.nodes[name]
                held.holds_open -= 1
                if not held.holds_open:
                    self._wake(held)

    def reconsider(self, tasks: Iterable[TaskRecord]) -> None:
        self._to_consider.extend(tasks)

    def verdicts(self, changes: Changes) -> Iterator[tuple[TaskRecord, State]]:
        """Yield each waiting task that can now be decided. The caller applies one before taking the next."""
        while self._to_consider:
            task = self._to_consider.popleft()
            node = self.nodes[task.node]
            if task.state is not State.WAITING or task.is_asleep or task.index not in node.tasks:
                continue
            if node.links.spec.scope is None or node.expanded:
                verdict = self._verdict(node, task.index)
            else:
                verdict = self._stand_in_verdict(node, node.links.spec.scope, changes)
            if verdict is not None:
                yield task, verdict

    def too_many(self, task: TaskRecord) -> str:
        """Explain the one verdict that fails a task which has not run."""
        size = self.graph.spec.scopes[self.nodes[task.node].links.spec.scope or ""]
        copies = length(measure(size, self.extent))
        most = f"{MOST_COPIES:,} is the most"
        if copies <= MOST_COPIES:
            most = f"a run may have {MOST_TASKS_OF_RUN:,} tasks in all"
        return f"{task.node} would have {copies:,} copies, and {most}. Map it over batches"

    def lengths(self, scope: str) -> tuple[tuple[Source, int], ...]:
        sources = dict.fromkeys(sources_of(self.graph.spec.scopes[scope]))
        return tuple((source, length(self.extent(source))) for source in sources)

    def producers(self, source: Source) -> list[int]:
        """Return the indexes of the tasks that produced an output."""
        if source in self._producers:
            return self._producers[source]
        node = self.nodes[source.node]
        found = sorted(index for index, task in node.tasks.items() if source.output in task.produced)
        if not node.open:
            self._producers[source] = found
        return found

    def awaited(self, task: TaskRecord) -> str | None:
        """Name a node that has to end before this waiting task is decided."""
        node = self.nodes[task.node]
        for name in node.links.inside_upstreams + node.links.inside_holds:
            other = self.nodes[name]
            if other.open and (task.index == UNMAPPED or other.sibling(task.index).state in ACTIVE):
                return name
        unfinished = (name for name in node.links.outside_awaited if self.nodes[name].open)
        return max(unfinished, key=lambda name: self.nodes[name].links.position, default=None)

    def _add(self, task: TaskRecord) -> TaskRecord:
        node = self.nodes[task.node]
        node.tasks[task.index] = task
        node.open += 1
        self.open += 1
        self._total += 1
        self._to_consider.append(task)
        return task

    def _wake(self, node: Node, index: int = UNMAPPED) -> None:
        self._to_consider.extend(node.tasks.values() if index == UNMAPPED else [node.sibling(index)])

    def _verdict(self, node: Node, index: int) -> State | None:
        links, spec = node.links, node.links.spec
        if node.holds_open or any(
            self.nodes[name].sibling(index).state in ACTIVE for name in links.inside_holds
        ):
            return None
        if spec.rule is Rule.ALWAYS:
            return rules.RUN
        if (spec.id, UNMAPPED) in self._skipped or (spec.id, index) in self._skipped:
            return State.SKIPPED
        needed = rules.verdict(Rule.ALL_SUCCESS, self._seen(spec.needs, spec.id, index), False)
        if needed is not rules.RUN:
            return needed

        seen, more_to_come = node.upstreams_seen, node.upstreams_open > 0
        for name in links.inside_upstreams:
            state = self.nodes[name].sibling(index).state
            more_to_come |= state in ACTIVE
            seen |= rules.BIT.get(state, 0)
        required = [wanted for wanted in spec.inputs if wanted.required and wanted.sources]
        if required and more_to_come:
            return None
        if any(self._is_withheld(wanted, spec.id, index) for wanted in required):
            return State.SKIPPED
        verdict = rules.verdict(spec.rule, seen, more_to_come)
        if verdict is not rules.RUN:
            return verdict
        if spec.rule is Rule.ALL_DONE_SETUP_SUCCESS:
            setups = [name for name in spec.upstream if self.nodes[name].links.spec.role == "setup"]
            return rules.teardown_verdict(self._seen(setups, spec.id, index))
        return rules.RUN

    def _stand_in_verdict(self, node: Node, scope: str, changes: Changes) -> State | None:
        """Decide a mapped node as a whole, or replace its stand-in with copies and return None."""
        size = self.graph.spec.scopes[scope]
        sized_from = [source.node for source in sources_of(size)]
        relatives = [self.nodes[name] for name in node.links.inside_upstreams + node.links.inside_holds]
        if sized_from:
            if any(other.open and not other.expanded for other in relatives):
                return None
            if not any(other.expanded for other in relatives):
                verdict = self._verdict(node, UNMAPPED)
                if verdict is not rules.RUN:
                    return verdict
        extent = measure(size, self.extent)
        if extent is None and self._seen(sized_from, node.links.spec.id, UNMAPPED) & rules.ANY_FAILURE:
            return State.UPSTREAM_FAILED
        if not extent:
            return State.SKIPPED
        # The one exception to the rule on order: which task meets the run's bound depends on it.
        if length(extent) > min(MOST_COPIES, MOST_TASKS_OF_RUN - self._total + 1):
            return State.FAILED
        stand_in = node.tasks.pop(UNMAPPED)
        changes.drop(stand_in)
        node.open -= 1
        self.open -= 1
        self._total -= 1
        for index, key in enumerate(extent if isinstance(extent, tuple) else [None] * extent):
            changes.create(self._add(replace(stand_in, index=index, key=key)))
        for name in node.links.inside_followers:
            self._wake(self.nodes[name])
        return None

    def _seen(self, names: Iterable[str], viewer: str, index: int) -> int:
        """Return the states of ended nodes, as one of the viewer's copies sees them."""
        seen = 0
        for name in names:
            other = self.nodes[name]
            seen |= (
                rules.BIT[other.sibling(index).state] if self.graph.share_scope(name, viewer) else other.seen
            )
        return seen

    def _is_withheld(self, wanted: InputSpec, viewer: str, index: int) -> bool:
        """No source gave it, and none failed. That skips a task even if another of its inputs failed."""
        seen = self._seen((source.node for source in wanted.sources), viewer, index)
        return not seen & rules.ANY_FAILURE and not self.is_fed(wanted, viewer, index)

    def is_fed(self, wanted: InputSpec, viewer: str, index: int) -> bool:
        for source in wanted.sources:
            other = self.nodes[source.node]
            scope = other.links.spec.scope
            if self.graph.share_scope(source.node, viewer):
                if source.output in other.sibling(index).produced:
                    return True
            elif self.producers(source) or (
                scope is not None and measure(self.graph.spec.scopes[scope], self.extent) in (0, ())
            ):
                return True
        return False

    def extent(self, source: Source) -> Extent:
        node = self.nodes[source.node]
        if node.expanded:
            return len(self.producers(source))
        return node.tasks[UNMAPPED].produced.get(source.output)
