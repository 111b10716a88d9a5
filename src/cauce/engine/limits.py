"""Hands scarce places to ready tasks: by priority, then to each run in turn."""

import heapq
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Claim(NamedTuple):
    """Some of the places of one limit."""

    limit: tuple[str, ...]
    """Its kind, then what it belongs to."""
    capacity: int
    places: int = 1


Claims = tuple[Claim, ...]


@dataclass(slots=True)
class _Lane(Generic[T]):
    """One run's tasks that need the same places. They are held up together."""

    key: tuple[str, int, Claims]
    items: deque[T] = field(default_factory=deque)


_Turn = tuple[int, int, _Lane[T]]


class Dispatcher(Generic[T]):
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.running = 0
        self.used: Counter[tuple[str, ...]] = Counter()
        self._lanes: dict[tuple[str, int, Claims], _Lane[T]] = {}
        self._turns: list[_Turn[T]] = []
        self._parked: dict[tuple[str, ...], list[_Turn[T]]] = {}
        self._tickets = count()

    def add(self, item: T, run: str, priority: int, claims: Claims) -> None:
        key = (run, priority, claims)
        if key not in self._lanes:
            self._lanes[key] = _Lane(key)
            heapq.heappush(self._turns, (-priority, next(self._tickets), self._lanes[key]))
        self._lanes[key].items.append(item)

    def startable(self) -> Iterator[tuple[T, Claims]]:
        """Yield items that fit. The caller must ``take`` the places of each one that it starts."""
        while self._turns and self.running < self.slots:
            turn = heapq.heappop(self._turns)
            priority, _, lane = turn
            claims = lane.key[2]
            if blocking := self.blocking(claims):
                self._parked.setdefault(blocking.limit, []).append(turn)
                continue
            item = lane.items.popleft()
            if lane.items:
                heapq.heappush(self._turns, (priority, next(self._tickets), lane))
            else:
                del self._lanes[lane.key]
            yield item, claims

    def blocking(self, claims: Claims) -> Claim | None:
        for claim in claims:
            # Nobody overtakes a parked lane, or small claims would starve a large one.
            if claim.limit in self._parked or self.used[claim.limit] + claim.places > claim.capacity:
                return claim
        return None

    def take(self, claims: Claims) -> None:
        self.running += 1
        for claim in claims:
            self.used[claim.limit] += claim.places

    def release(self, claims: Claims) -> None:
        self.running -= 1
        for claim in claims:
            self.used[claim.limit] -= claim.places
            if not self.used[claim.limit]:
                del self.used[claim.limit]
            for turn in self._parked.pop(claim.limit, ()):
                heapq.heappush(self._turns, turn)
