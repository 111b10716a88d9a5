"""Slows the guessing of passwords. It knows nothing of which names exist."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network

from starlette.exceptions import HTTPException

_FREE = {"pair": 5, "name": 10, "address": 20}
_LONGEST_WAIT, _MEMORY, _MOST_KEYS = 60, 900, 50_000


class Throttle:
    """After its free tries, each one doubles the wait for the next.

    An address that a name has signed in from is spared that name's wait, so others cannot keep its user out.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._tries: dict[tuple[str, ...], tuple[int, float]] = {}
        """How many, and when the last was. Oldest first."""
        self._familiar: set[tuple[str, str]] = set()

    def admit(self, name: str | None, address: str | None) -> None:
        """Count a try before it is checked, so that many at once gain nothing."""
        place = _place(address)
        with self._lock:
            now = self._clock()
            keys: list[tuple[str, ...]] = [("address", place)]
            if name is not None:
                keys += [("pair", name, place)] + [("name", name)] * ((name, place) not in self._familiar)
            self._forget(now)
            if (wait := math.ceil(max(self._free_at(key) for key in keys) - now)) > 0:
                raise HTTPException(429, f"Too many tries. Wait {wait} s.", {"Retry-After": str(wait)})
            for key in keys:
                self._tries[key] = self._tries.pop(key, (0, 0))[0] + 1, now

    def succeeded(self, name: str, address: str | None) -> None:
        place = _place(address)
        with self._lock:
            self._familiar.add((name, place))
            self._tries.pop(("pair", name, place), None)
            # Only this try is taken back: an account of one's own must not buy guesses at others.
            if found := self._tries.get(("address", place)):
                self._tries["address", place] = found[0] - 1, found[1]

    def _free_at(self, key: tuple[str, ...]) -> float:
        count, last = self._tries.get(key, (0, 0))
        over = count - _FREE[key[0]]
        return -1 if over < 0 else last + min(2 << min(over, 8), _LONGEST_WAIT)

    def _forget(self, now: float) -> None:
        while self._tries:
            key, (_, last) = next(iter(self._tries.items()))
            if last > now - _MEMORY and len(self._tries) < _MOST_KEYS:
                return
            del self._tries[key]


def _place(address: str | None) -> str:
    """One machine may have a whole /64."""
    with suppress(ValueError):
        parsed = IPv6Address(address)
        return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return address or ""
