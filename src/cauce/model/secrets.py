"""Which names suggest that their value is a secret, and the secrets that this process knows."""

import re
from collections.abc import Iterator

_SENSITIVE = re.compile(
    r"passw(or)?d|passphrase|secret|token|api[-_]?key|(access|private)[-_]?key|authorization"
    r"|credential|keyfile_dict|service_account|(^|_)pwd?($|_)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[a-z]{,8}")

known_secrets: set[str] = set()
"""Those that the worker masks for this process, or for the template that it was forked from."""


def is_sensitive(name: str) -> bool:
    return _SENSITIVE.search(name) is not None


def is_word(secret: str) -> bool:
    """Masking one such as "postgres" in names would rename tables and folders, and the gap give it away."""
    return _WORD.fullmatch(secret) is not None


def secrets_in(value: object, name: str = "") -> Iterator[str]:
    """Yield the text found under sensitive names, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, name if is_sensitive(name) else str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, name)
    elif isinstance(value, str) and is_sensitive(name):
        yield value
