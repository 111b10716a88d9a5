"""Where a file would not do what it does in Airflow. Each rule looks at its workflows or at its text."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from cauce.cli.migration.reading import last_name
from cauce.engine.starting import backlog, coming_ticks
from cauce.model.problems import Place
from cauce.model.settings import Settings
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import Sensor

_AIRFLOWS_TASK_LIMIT = 16

EXPLANATIONS = {
    "catch-up": "The DAG does not say catchup=, and Airflow 2 would run every interval since its start_date. "
    "Cauce asks first: `cauce dags unpause ID --catch-up` or `--no-catch-up`. "
    "After `cauce db import-airflow`, only the intervals that Airflow has not run are left.",
    "moving start": "A start_date such as days_ago(2) or now() moves at each import in Airflow. "
    "Cauce keeps the one that it saw first, so the schedule does fire.",
    "delta": "Steps of a timedelta are counted from start_date. Without catch-up, Airflow 2 counts them "
    "from 1970, and Airflow 3 from when the DAG was unpaused. `--upcoming 3` shows the times.",
    "timetable": "A DAG with a timetable of its own cannot be backfilled.",
    "task limit": "Airflow runs at most 16 tasks of a DAG at once. Cauce's only limit is the server's slots, "
    "unless the DAG sets max_active_tasks.",
    "pool": "A task waits until its pool exists. `cauce db import-airflow` or `cauce pools set` makes it.",
    "email": "Emails about failures and retries are sent by the server, and its setting smtp_host is empty.",
    "sla": "A missed sla sends its alerts and calls sla_miss_callback. Airflow 3 ignores it.",
    "tables": "Cauce does not have Airflow's tables, so a query through its session fails the task. "
    "DagRun.find(), get_task_instances() and `cauce db clean` cover the usual cases.",
    "command": "There is no `airflow` program. `cauce` has its usual commands, with their flags.",
    "settings": "airflow.cfg is not read. conf answers from AIRFLOW__SECTION__KEY variables.",
    "log_url": "ti.log_url is the command that shows the log, and not a web address.",
    "next_ds": "In a manual run, next_ds and prev_ds follow the schedule. In Airflow both are ds.",
    "sub-DAG": "A sub-DAG runs as a workflow of its own, under a server. A retry runs all of it again.",
}

_IN_TEXT = {
    "command": (
        r"(^|[;&|])\s*airflow (dags|tasks|db|variables|connections|pools|users|backfill|trigger_dag)\b",
        "calls the airflow program",
    ),
    "log_url": (r"\{\{[^{}]*\.log_url", "uses log_url"),
    "next_ds": (r"\{\{[^{}]*\b(next|prev)_ds|^(next|prev)_ds(_nodash)?$", "uses next_ds or prev_ds"),
}
_MOVING = {"days_ago", "now", "utcnow", "today", "yesterday"}
_SESSIONS = {"Session", "create_session", "provide_session"}


class Difference(NamedTuple):
    topic: str
    """A key of ``EXPLANATIONS``."""
    message: str
    place: Place


def differences(
    workflows: Sequence[WorkflowSpec], trees: Mapping[str, ast.Module], settings: Settings, now: datetime
) -> list[Difference]:
    dags = [spec for spec in workflows if spec.style == "airflow"]
    if workflows and not dags:
        return []
    found = [each for spec in dags for each in _of_workflow(spec, settings, now)]
    is_scheduled = any(spec.schedules for spec in dags)
    in_text: dict[str, Difference] = {}
    for each in (each for file, tree in trees.items() for each in _of_text(file, tree)):
        if is_scheduled or each.topic not in ("moving start", "next_ds"):
            in_text.setdefault(each.topic, each)
    return [*found, *in_text.values()]


def _of_workflow(spec: WorkflowSpec, settings: Settings, now: datetime) -> Iterator[Difference]:
    def said(topic: str, message: str, place: Place | None = None) -> Difference:
        return Difference(topic, f"{spec.id} {message}", place or spec.place)

    for schedule in spec.schedules:
        if schedule.catchup_guessed:
            overdue = backlog(coming_ticks(schedule, None, now, now), now, schedule.end)
            if overdue.runs > 1:
                yield said("catch-up", f"waits for a confirmation before it catches up on {overdue}")
        elif schedule.kind == "delta" and schedule.start and not schedule.catchup:
            yield said("delta", "may fire at other times")
    if any(isinstance(one, Sensor) and one.timetable for one in spec.starters):
        yield said("timetable", "cannot be backfilled")
    if not (spec.max_active_tasks or spec.max_active_tasks_across_runs) and _is_wide(spec):
        yield said("task limit", f"may run more than {_AIRFLOWS_TASK_LIMIT} tasks at once")
    for pool, place in {node.pool: node.place for node in reversed(spec.nodes) if node.pool}.items():
        yield said("pool", f"needs the pool {pool!r}", place)
    if not settings.smtp_host and any(node.email_on_failure or node.email_on_retry for node in spec.nodes):
        yield said("email", "sends no email until smtp_host is set")
    if (spec.defaults or "").startswith("Airflow 3") and any(one.node for one in spec.deadlines):
        yield said("sla", "has an sla, which is enforced")


def _is_wide(spec: WorkflowSpec) -> bool:
    """Tasks that are equally far from the start never wait for each other."""
    depths: dict[str, int] = {}
    for node in spec.in_order():
        depths[node.id] = 1 + max((depths[one] for one in node.upstream), default=0)
    is_mapped = any(
        node.scope and not (node.max_active or node.max_active_across_runs) for node in spec.nodes
    )
    return is_mapped or max(Counter(depths.values()).values(), default=0) > _AIRFLOWS_TASK_LIMIT


@cache
def _of_text(file: str, tree: ast.Module) -> list[Difference]:
    nodes = list(ast.walk(tree))
    airflows = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "airflow"
        for alias in node.names
    }
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    found = (
        Difference(*said, Place(file, node.lineno))
        for node in nodes
        if isinstance(node, ast.expr | ast.keyword) and not (node in prose and isinstance(node, ast.Constant))
        for said in _of_node(node, airflows)
    )
    return sorted(found, key=lambda each: each.place.line or 0)


def _of_node(node: ast.AST, airflows: set[str]) -> Iterator[tuple[str, str]]:
    """``airflows`` are the names that the module imports from Airflow."""
    match node:
        case ast.keyword("start_date", value) if _moves(value):
            yield "moving start", "its start_date moves, and is pinned"
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                if isinstance(key, ast.Constant) and key.value == "start_date" and _moves(value):
                    yield "moving start", "its start_date moves, and is pinned"
        case ast.Name(name) if name in airflows & _SESSIONS:
            yield "tables", "opens a session on Airflow's tables"
        case ast.Attribute(ast.Name("settings"), "Session") if "settings" in airflows:
            yield "tables", "opens a session on Airflow's tables"
        case ast.Call(ast.Attribute(ast.Name("conf" | "configuration" as name), method)) if (
            name in airflows and method.startswith("get") and len(node.args) > 1
        ):
            yield "settings", "reads Airflow's settings"
        case ast.Attribute(attr="log_url"):
            yield "log_url", _IN_TEXT["log_url"][1]
        case ast.Call() if last_name(node) == "SubDagOperator":
            yield "sub-DAG", "has a sub-DAG"
        case ast.Constant(str(text)):
            yield from (
                (topic, said) for topic, (sign, said) in _IN_TEXT.items() if re.search(sign, text, re.M)
            )


def _moves(value: ast.expr) -> bool:
    return any(isinstance(node, ast.Call) and last_name(node) in _MOVING for node in ast.walk(value))
