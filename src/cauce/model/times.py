"""Clock readings, as messages spell them."""

from datetime import UTC, datetime


def to_the_second(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
