"""Argon2. It is imported when a password is first used."""

import threading
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import StringConstraints

if TYPE_CHECKING:
    from argon2 import PasswordHasher

NewPassword = Annotated[str, StringConstraints(min_length=10, max_length=1000)]

_one_at_a_time = threading.Lock()
"""Each hash takes 64 MiB."""


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    return PasswordHasher()


def hashed(password: str) -> str:
    with _one_at_a_time:
        return _hasher().hash(password)


def matches(stored: str | None, password: str) -> bool:
    """It takes as long with nothing stored, so the time does not tell which names exist."""
    from argon2.exceptions import VerificationError

    if stored is None:
        hashed(password)
        return False
    try:
        with _one_at_a_time:
            return _hasher().verify(stored, password)
    except VerificationError:
        return False
