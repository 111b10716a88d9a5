"""When an asset is materialized without being asked for, and how fresh it should be. Both are only data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, refusing_as
from cauce.authoring.ops.metadata import AssetKey
from cauce.model.asset_selections import Selection
from cauce.model.assets import Automation, Freshness
from cauce.model.cron import Cron

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.selection import AssetSelection

Narrow = Callable[[Selection], set[str]]
"""Gives the keys that a selection comes to."""


def _checked_cron(expression: str, timezone: str) -> str:
    with refusing_as(DagsterInvalidDefinitionError):
        Cron(expression, timezone)
    return expression


def _leaf(kind: str) -> Any:
    return staticmethod(lambda: AutomationCondition(kind))


def _over(kind: str) -> Any:
    return staticmethod(lambda condition: AutomationCondition(kind, (condition,)))


@dataclass(frozen=True)
class AutomationCondition:
    kind: str
    children: "tuple[AutomationCondition, ...]" = ()
    label: str | None = None
    details: tuple[tuple[str, Any], ...] = ()
    """Other fields of ``Automation``."""
    allowed: "tuple[AssetSelection, ...]" = ()
    ignored: "tuple[AssetSelection, ...]" = ()

    def __init_subclass__(cls) -> None:
        raise DagsterInvalidDefinitionError(
            "Cauce evaluates automation conditions without running your code, so they cannot be subclassed. "
            "Combine the built-in ones, or use a sensor."
        )

    missing, execution_failed = _leaf("missing"), _leaf("execution_failed")
    run_in_progress, backfill_in_progress = _leaf("run_in_progress"), _leaf("backfill_in_progress")
    newly_updated, newly_requested = _leaf("newly_updated"), _leaf("newly_requested")
    will_be_requested, initial_evaluation = _leaf("will_be_requested"), _leaf("initial_evaluation")
    code_version_changed, data_version_changed = _leaf("code_version_changed"), _leaf("data_version_changed")
    check_passed, check_failed = _leaf("check_passed"), _leaf("check_failed")
    executed_with_root_target = _leaf("executed_with_root_target")
    any_deps_match, all_deps_match = _over("any_deps"), _over("all_deps")

    @staticmethod
    def any_checks_match(
        condition: "AutomationCondition", blocking_only: bool = False
    ) -> "AutomationCondition":
        return Condition("any_checks", (condition,), details=(("blocking_only", blocking_only),))

    @staticmethod
    def all_checks_match(
        condition: "AutomationCondition", blocking_only: bool = False
    ) -> "AutomationCondition":
        return replace(Condition.any_checks_match(condition, blocking_only), kind="all_checks")

    @staticmethod
    def asset_matches(key: Any, condition: "AutomationCondition") -> "AutomationCondition":
        assets = (AssetKey.from_coercible(key).to_user_string(),)
        return Condition("of_asset", (condition,), details=(("assets", assets),))

    @staticmethod
    def cron_tick_passed(cron_schedule: str, cron_timezone: str = "UTC") -> "AutomationCondition":
        details = ("cron", _checked_cron(cron_schedule, cron_timezone)), ("timezone", cron_timezone)
        return Condition("cron_tick_passed", details=details)

    @staticmethod
    def in_latest_time_window(lookback_delta: timedelta | None = None) -> "AutomationCondition":
        seconds = None if lookback_delta is None else lookback_delta.total_seconds()
        return Condition("in_latest_time_window", details=(("seconds", seconds),))

    @staticmethod
    def in_progress() -> "AutomationCondition":
        return (Condition("run_in_progress") | Condition("backfill_in_progress")).with_label("in_progress")

    @staticmethod
    def newly_missing() -> "AutomationCondition":
        return Condition("missing").newly_true().with_label("newly_missing")

    @staticmethod
    def any_deps_updated() -> "AutomationCondition":
        updated = Condition("newly_updated") & ~Condition("executed_with_root_target")
        return Condition("any_deps", (updated | _COMING,), "any_deps_updated")

    @staticmethod
    def any_deps_missing() -> "AutomationCondition":
        return Condition("any_deps", (Condition("missing") & ~_COMING,), "any_deps_missing")

    @staticmethod
    def any_deps_in_progress() -> "AutomationCondition":
        return Condition("any_deps", (Condition.in_progress(),), "any_deps_in_progress")

    @staticmethod
    def all_deps_blocking_checks_passed() -> "AutomationCondition":
        passed = Condition.all_checks_match(Condition("check_passed") | _COMING, blocking_only=True)
        return Condition("all_deps", (passed,), "all_deps_blocking_checks_passed")

    @staticmethod
    def all_deps_updated_since_cron(cron_schedule: str, cron_timezone: str = "UTC") -> "AutomationCondition":
        updated = Condition("newly_updated").since(Condition.cron_tick_passed(cron_schedule, cron_timezone))
        return Condition("all_deps", (updated | _COMING,), "all_deps_updated_since_cron")

    @staticmethod
    def eager() -> "AutomationCondition":
        due = (Condition.newly_missing() | Condition.any_deps_updated()).since_last_handled()
        free = ~Condition.any_deps_missing(), ~Condition.any_deps_in_progress(), ~Condition.in_progress()
        return Condition("and", (Condition.in_latest_time_window(), due, *free), "eager")

    @staticmethod
    def on_cron(cron_schedule: str, cron_timezone: str = "UTC") -> "AutomationCondition":
        due = Condition.cron_tick_passed(cron_schedule, cron_timezone).since_last_handled()
        ready = Condition.all_deps_updated_since_cron(cron_schedule, cron_timezone)
        return Condition("and", (Condition.in_latest_time_window(), due, ready), "on_cron")

    @staticmethod
    def on_missing() -> "AutomationCondition":
        due = Condition.newly_missing().since_last_handled()
        return Condition(
            "and", (Condition.in_latest_time_window(), due, ~Condition.any_deps_missing()), "on_missing"
        )

    def __and__(self, other: "AutomationCondition") -> "AutomationCondition":
        return self._joined("and", other)

    def __or__(self, other: "AutomationCondition") -> "AutomationCondition":
        return self._joined("or", other)

    def _joined(self, kind: str, other: object) -> "AutomationCondition":
        if not isinstance(other, AutomationCondition):
            raise DagsterInvalidDefinitionError(f"An automation condition cannot be joined with {other!r}.")
        return Condition(kind, (*(self.children if self.kind == kind else (self,)), other))

    def __invert__(self) -> "AutomationCondition":
        return Condition("not", (self,))

    def since(self, reset_condition: "AutomationCondition") -> "AutomationCondition":
        return Condition("since", (self, reset_condition))

    def since_last_handled(self) -> "AutomationCondition":
        handled = map(Condition, ("newly_requested", "newly_updated", "initial_evaluation"))
        return self.since(Condition("or", tuple(handled), "handled"))

    def newly_true(self) -> "AutomationCondition":
        return Condition("newly_true", (self,))

    def with_label(self, label: str | None) -> "AutomationCondition":
        return replace(self, label=label)

    def get_label(self) -> str | None:
        return self.label

    def without(self, condition: "AutomationCondition") -> "AutomationCondition":
        if self.kind != "and" or condition not in self.children:
            raise DagsterInvalidDefinitionError("without() takes one of the conditions that are joined by &.")
        return Condition("and", tuple(one for one in self.children if one != condition))

    def replace(self, old: "AutomationCondition | str", new: "AutomationCondition") -> "AutomationCondition":
        if old in (self, self.label, self.kind):
            return new
        return self._with_children(lambda child: child.replace(old, new))

    def allow(self, selection: "AssetSelection") -> "AutomationCondition":
        if self.kind in ("any_deps", "all_deps"):
            return replace(self, allowed=(*self.allowed, selection))
        return self._with_children(lambda child: child.allow(selection))

    def ignore(self, selection: "AssetSelection") -> "AutomationCondition":
        if self.kind in ("any_deps", "all_deps"):
            return replace(self, ignored=(*self.ignored, selection))
        return self._with_children(lambda child: child.ignore(selection))

    def _with_children(
        self, change: Callable[["AutomationCondition"], "AutomationCondition"]
    ) -> "AutomationCondition":
        """Once a part has changed, its label no longer says what it is."""
        children = tuple(map(change, self.children))
        return self if children == self.children else replace(self, children=children, label=None)

    def compile(self, upstream: set[str], narrow: Narrow) -> Automation:
        details: dict[str, Any] = dict(self.details, kind=self.kind)
        if self.allowed or self.ignored:
            allowed = (
                upstream & set().union(*(narrow(one.tree) for one in self.allowed))
                if self.allowed
                else upstream
            )
            details["assets"] = tuple(sorted(allowed.difference(*(narrow(one.tree) for one in self.ignored))))
        parts = tuple(child.compile(upstream, narrow) for child in self.children)
        return Automation(parts=parts, label=self.label, **details)


Condition = AutomationCondition
_COMING = Condition("will_be_requested")


@dataclass(frozen=True)
class AutoMaterializeRule:
    condition: AutomationCondition
    skips: bool = False

    @staticmethod
    def materialize_on_missing() -> "AutoMaterializeRule":
        return AutoMaterializeRule(Condition.newly_missing())

    @staticmethod
    def materialize_on_parent_updated() -> "AutoMaterializeRule":
        return AutoMaterializeRule(Condition.any_deps_updated())

    @staticmethod
    def materialize_on_cron(cron_schedule: str, timezone: str = "UTC") -> "AutoMaterializeRule":
        return AutoMaterializeRule(Condition.cron_tick_passed(cron_schedule, timezone))

    @staticmethod
    def skip_on_parent_missing() -> "AutoMaterializeRule":
        return AutoMaterializeRule(Condition.any_deps_missing(), skips=True)

    @staticmethod
    def skip_on_parent_outdated() -> "AutoMaterializeRule":
        """An outdated parent that is about to be made again is one in progress."""
        return AutoMaterializeRule(Condition.any_deps_in_progress(), skips=True)

    @staticmethod
    def skip_on_run_in_progress() -> "AutoMaterializeRule":
        return AutoMaterializeRule(Condition("run_in_progress"), skips=True)

    @staticmethod
    def skip_on_backfill_in_progress() -> "AutoMaterializeRule":
        return AutoMaterializeRule(Condition("backfill_in_progress"), skips=True)

    @staticmethod
    def skip_on_not_all_parents_updated_since_cron(
        cron_schedule: str, timezone: str = "UTC"
    ) -> "AutoMaterializeRule":
        return AutoMaterializeRule(
            ~Condition.all_deps_updated_since_cron(cron_schedule, timezone), skips=True
        )


Rule = AutoMaterializeRule


@dataclass(frozen=True)
class AutoMaterializePolicy:
    """The older way to say it. Of time partitions it takes only the latest, as it does by default."""

    rules: tuple[AutoMaterializeRule, ...]

    @staticmethod
    def eager(max_materializations_per_minute: int | None = 1) -> "AutoMaterializePolicy":
        if max_materializations_per_minute != 1:
            raise DagsterInvalidDefinitionError(
                "Cauce has no max_materializations_per_minute. Use AutomationCondition.eager(), with "
                "in_latest_time_window(...) for how far back it goes."
            )
        starts = Rule.materialize_on_missing(), Rule.materialize_on_parent_updated()
        skips = (
            Rule.skip_on_parent_missing(),
            Rule.skip_on_parent_outdated(),
            Rule.skip_on_backfill_in_progress(),
        )
        return AutoMaterializePolicy((*starts, *skips))

    def with_rules(self, *rules: AutoMaterializeRule) -> "AutoMaterializePolicy":
        return AutoMaterializePolicy(tuple(dict.fromkeys((*self.rules, *rules))))

    def without_rules(self, *rules: AutoMaterializeRule) -> "AutoMaterializePolicy":
        return AutoMaterializePolicy(tuple(rule for rule in self.rules if rule not in rules))

    def to_automation_condition(self) -> AutomationCondition | None:
        if not (starts := [rule.condition for rule in self.rules if not rule.skips]):
            return None
        due = reduce(or_, starts).since_last_handled()
        free = (~rule.condition for rule in self.rules if rule.skips)
        return Condition("and", (Condition.in_latest_time_window(), due, *free), "auto_materialize")


def condition_of(given: object, policy: object = None) -> AutomationCondition | None:
    if given is not None and policy is not None:
        raise DagsterInvalidDefinitionError("Give automation_condition or auto_materialize_policy, not both.")
    given = given or policy
    if isinstance(given, AutoMaterializePolicy):
        return given.to_automation_condition()
    if not isinstance(given, AutomationCondition | None):
        raise DagsterInvalidDefinitionError(
            f"{given!r} is not an automation condition. Give one such as AutomationCondition.eager()."
        )
    return given


class FreshnessPolicy:
    def __init__(
        self,
        *,
        maximum_lag_minutes: float,
        cron_schedule: str | None = None,
        cron_schedule_timezone: str | None = None,
    ) -> None:
        """These are the older arguments."""
        zone = cron_schedule_timezone or "UTC"
        if maximum_lag_minutes < 0:
            raise DagsterInvalidDefinitionError("A freshness policy's time cannot be negative.")
        self.spec = Freshness(
            maximum_lag_minutes * 60.0, None, cron_schedule and _checked_cron(cron_schedule, zone), zone
        )

    @staticmethod
    def time_window(fail_window: timedelta, warn_window: timedelta | None = None) -> "FreshnessPolicy":
        if warn_window is not None and warn_window >= fail_window:
            raise DagsterInvalidDefinitionError("A warn_window must be shorter than its fail_window.")
        policy = FreshnessPolicy(maximum_lag_minutes=fail_window.total_seconds() / 60)
        policy.spec = Freshness(
            fail_window.total_seconds(), warn_window.total_seconds() if warn_window else None
        )
        return policy

    @staticmethod
    def cron(deadline_cron: str, lower_bound_delta: timedelta, timezone: str = "UTC") -> "FreshnessPolicy":
        minutes = lower_bound_delta.total_seconds() / 60
        return FreshnessPolicy(
            maximum_lag_minutes=minutes, cron_schedule=deadline_cron, cron_schedule_timezone=timezone
        )
