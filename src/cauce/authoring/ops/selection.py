"""``op_selection``: a part of a job, such as ``["*load", "check+"]``."""

import re
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from cauce.authoring.ops.errors import DagsterInvalidSubsetError
from cauce.authoring.ops.plan import Feed, Open, Plan, Step, Tap, members
from cauce.model.problems import suggest

_CLAUSE = re.compile(r"^(\*|\+*)(.*?)(\*|\+*)$", re.DOTALL)


def select(plan: Plan, clauses: Sequence[str]) -> Plan:
    """Keep the selected steps. Inputs from the others are left open, for the run's config."""
    above: dict[str, set[str]] = defaultdict(set)
    below: dict[str, set[str]] = defaultdict(set)
    for step in plan.steps.values():
        for tap in step.taps():
            above[_top(step.id)].add(_top(tap.source.node))
            below[_top(tap.source.node)].add(_top(step.id))
    known = plan.steps.keys() | {group.id for group in plan.groups}
    names: set[str] = set()
    for clause in clauses:
        up, name, down = _CLAUSE.findall(clause)[0]
        if clause == "*":
            names |= known
        elif name in known:
            names |= {name} | _reach(_top(name), up, above) | _reach(_top(name), down, below)
        else:
            raise DagsterInvalidSubsetError(
                f"op_selection has {name!r}, but no op does.{suggest(name, known)}"
            )
    kept = {path for path in plan.steps if names.intersection(_lineage(path))}
    part = copy(plan)
    part.steps = {path: _cut(step, kept) for path, step in plan.steps.items() if path in kept}
    groups = {group for path in kept for group in _lineage(path)}
    part.groups = [group for group in plan.groups if group.id in groups]
    return part


def _top(path: str) -> str:
    return path.partition(".")[0]


def _lineage(path: str) -> list[str]:
    return [path.rsplit(".", up)[0] for up in range(path.count(".") + 1)]


def _reach(start: str, marks: str, edges: dict[str, set[str]]) -> set[str]:
    found, frontier = {start}, {start}
    for _ in range(len(edges) if marks == "*" else len(marks)):
        frontier = {other for name in frontier for other in edges.get(name, ())} - found
        found |= frontier
    return found - {start}


def _cut(step: Step, kept: set[str]) -> Step:
    if step.scope and any(tap.scope and not {tap.source.node, tap.scope.node} <= kept for tap in step.taps()):
        raise DagsterInvalidSubsetError(
            f"op_selection has {step.id!r} without all that it is mapped over. Select '*{step.id}' instead."
        )
    feeds: dict[str, Feed] = {}
    for name, feed in step.feeds.items():
        left = [
            member for member in members(feed) if not isinstance(member, Tap) or member.source.node in kept
        ]
        if left or feed == []:
            feeds[name] = left if isinstance(feed, list) else feed
        else:
            feeds[name] = Open((*step.key, "inputs", name), step.definition.ins[name])
    return replace(step, feeds=feeds)
