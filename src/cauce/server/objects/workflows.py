"""The parts of a workflow that the API and ``cauce inspect`` show alike."""

from datetime import timedelta

from typing_extensions import TypedDict

from cauce.engine.ticks import Tick
from cauce.model.spec import NodeSpec
from cauce.model.starters import AnyStarter, Automated, OnAssets, Schedule, Sensor, assets_of
from cauce.model.states import Rule
from cauce.server.objects.common import Time, iso


class Node(TypedDict):
    """A task as its file defines it."""

    id: str
    upstream: list[str]
    trigger_rule: Rule
    retries: int
    kind: str
    mapped: bool


class Upcoming(TypedDict):
    fires_at: Time
    interval_start: Time
    interval_end: Time


def node_object(node: NodeSpec) -> Node:
    return {
        "id": node.id,
        "upstream": sorted(node.upstream),
        "trigger_rule": node.rule,
        "retries": node.retry.retries,
        "kind": node.kind,
        "mapped": node.scope is not None,
    }


def tick_object(tick: Tick) -> Upcoming:
    return {"fires_at": iso(tick.end), "interval_start": iso(tick.start), "interval_end": iso(tick.end)}


def described(spec: AnyStarter) -> tuple[str, str]:
    match spec:
        case Sensor(timetable=str(timetable)):
            return "timetable", timetable
        case Sensor():
            return "sensor", f"a sensor, every {spec.interval:g} s"
        case OnAssets():
            return "assets", f"updates to {', '.join(assets_of(spec.condition))}"
        case Automated():
            return "automation", "its assets' automation conditions"
        case Schedule(kind="cron"):
            return "cron", f"{' or '.join(spec.crons)} in {spec.timezone}"
        case Schedule(kind="delta"):
            months = spec.months and f"{spec.months} month{'s' * (spec.months > 1)}"
            rest = str(timedelta(seconds=spec.seconds)).removesuffix(", 0:00:00") if spec.seconds else ""
            return "delta", f"every {' and '.join(part for part in (months, rest) if part)}"
    return spec.kind, f"@{spec.kind}"
