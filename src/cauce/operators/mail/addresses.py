"""Parts lists of email addresses, for tasks and for the server's alerts."""

import re
from collections.abc import Iterable

Addresses = str | Iterable[str] | None

# Commas and semicolons part addresses, except in a quoted name.
_ENTRIES = re.compile(r'(?:"[^"]*"|[^,;])+')


def entries_of(addresses: Addresses) -> list[str]:
    lines = [addresses] if isinstance(addresses, str) else addresses or ()
    return [entry for line in lines for entry in map(str.strip, _ENTRIES.findall(line)) if entry]
