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
    pending, seen = [(value, is_sensitive(name))], set()
    # Without recursion: the worker does this to whatever JSON a variable holds.
    for part, is_secret in pending:
        if isinstance(part, str) and is_secret:
            yield part
        elif isinstance(part, dict | list | tuple) and (id(part), is_secret) not in seen:
            seen.add((id(part), is_secret))
            if isinstance(part, dict):
                pending += ((item, is_secret or is_sensitive(str(key))) for key, item in part.items())
            else:
                pending += ((item, is_secret) for item in part)
