"""Times, as users give them and as messages spell them."""

from datetime import UTC, datetime


def to_the_second(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def aware(moment: datetime) -> datetime:
    """One without a zone is in UTC."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
