"""A named limit that the server's runs share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pool:
    name: str
    slots: int | None
    """None is no limit."""
    description: str | None = None
    include_deferred: bool = False
    """A deferred task keeps its places."""
