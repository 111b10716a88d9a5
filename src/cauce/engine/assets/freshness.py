"""When an asset is late."""

from datetime import UTC, datetime
from typing import Literal

from cauce.model.assets import Freshness
from cauce.model.cron import Cron
from cauce.model.runs import within_calendar

Verdict = Literal["fresh", "warning", "late", "unknown"]


def deadline(policy: Freshness, updated_at: float) -> float | None:
    """Return when an asset that was updated then becomes late, if ever."""
    worn = within_calendar(updated_at + policy.seconds)
    if policy.cron is None:
        return worn
    tick = Cron(policy.cron, policy.timezone, gap_end=True).after(datetime.fromtimestamp(worn, UTC))
    return tick.timestamp() if tick else None


def verdict(policy: Freshness, updated_at: float | None, now: float) -> tuple[Verdict, float | None]:
    """Return the deadline too."""
    if updated_at is None:
        return "unknown", None
    if (due_at := deadline(policy, updated_at)) is not None and due_at <= now:
        return "late", due_at
    is_ageing = policy.warn_seconds is not None and updated_at + policy.warn_seconds <= now
    return "warning" if is_ageing else "fresh", due_at
