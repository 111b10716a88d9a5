"""What a run is for: which assets and checks, and which partition."""

from typing import NamedTuple

from cauce.model.data import Data
from cauce.model.partitions import KeyRange


class CheckKey(NamedTuple):
    asset: str
    name: str

    def __str__(self) -> str:
        return f"{self.asset}:{self.name}"


class Target(Data, frozen=True):
    assets: tuple[str, ...] | None = None
    """None is all that the workflow has."""
    checks: tuple[CheckKey, ...] | None = None
    """None is all that the workflow has of those assets."""
    partition: str | KeyRange | None = None

    @property
    def is_whole(self) -> bool:
        return self.assets is None and self.checks is None


def read_choice(text: str) -> str | KeyRange:
    """Read a partition's key, or a range written as ``FIRST...LAST``."""
    first, dots, last = text.partition("...")
    return KeyRange(first, last) if dots and first != last else first


class Product(Data, frozen=True):
    """An asset, or one of its checks, that a node helps to make."""

    asset: str
    check: str | None = None
