"""Ids in the graph. Each follows from a name, so nothing is looked up to find one."""

from functools import lru_cache
from hashlib import blake2b

NOBODY = 0
"""In place of a job, for what a dataset's own event said."""
EVERY_COLUMN = "*"
"""The target of a column that decides which rows there are, as in a filter or a join."""


def digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1


@lru_cache(8192)
def of(*parts: object) -> int:
    return digest("\0".join(map(str, parts)).encode())


def dataset(namespace: str, name: str) -> int:
    return of(namespace, name)


def column(dataset: int, field: str) -> int:
    return of(dataset, field)


def outside_job(namespace: str, name: str) -> int:
    return of(namespace, name)


def own_job(workflow: str, task: str | None) -> int:
    """Below zero, where no name that comes from outside can lead."""
    return -1 - of(workflow, task or "")
