"""Hands scarce places to ready tasks.

A run with nothing running goes first, so that none is starved. Then the highest priority does, and runs
that are level take turns.
"""

import heapq
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, TypeVar

from cauce.engine.claims import Claims, Limit

T = TypeVar("T")


@dataclass(slots=True)
class _Lane(Generic[T]):
    """One run's tasks that need the same places. They are held up together."""

    run: str
    priority: int
    claims: Claims
    items: deque[T] = field(default_factory=deque)


_Turn = tuple[int, int, _Lane[T]]


@dataclass(slots=True)
class _Queue(Generic[T]):
    lanes: dict[tuple[int, Claims], _Lane[T]] = field(default_factory=dict)
    turns: list[_Turn[T]] = field(default_factory=list)
    """A heap of the lanes that are not parked."""
    running: int = 0
    rank: tuple[bool, int, int, str] | None = None
    """Its one valid entry among the allotter's ranks."""


class Allotter(Generic[T]):
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.running = 0
        self._used: Counter[Limit] = Counter()
        self.sizes: dict[Limit, int] = {}
        """These take the place of the capacities in claims."""
        self._queues: dict[str, _Queue[T]] = {}
        self._ranks: list[tuple[bool, int, int, str]] = []
        self._parked: dict[Limit, list[_Turn[T]]] = {}
        self._tickets = count()

    def open(self, run: str) -> None:
        self._queues[run] = _Queue()

    def close(self, run: str) -> None:
        """Forget a run whose places have been released."""
        for lane in self._queues.pop(run).lanes.values():
            for claim in lane.claims:
                self._unpark(claim.limit)

    def resize(self, limit: Limit, size: int) -> None:
        if size != self.sizes.get(limit):
            self.sizes[limit] = size
            self._unpark(limit)

    def is_idle(self, run: str) -> bool:
        return not (self._queues[run].running or self._queues[run].lanes)

    def add(self, item: T, run: str, priority: int, claims: Claims) -> None:
        lanes = self._queues[run].lanes
        if (priority, claims) not in lanes:
            lane = lanes[priority, claims] = _Lane(run, priority, claims)
            self._line_up((-priority, next(self._tickets), lane))
        lanes[priority, claims].items.append(item)

    def startable(self) -> Iterator[tuple[T, Claims]]:
        """Yield items that fit. The caller must ``take`` the places of each one that it starts."""
        while self._ranks and self.running < self.slots:
            rank = heapq.heappop(self._ranks)
            queue = self._queues.get(run := rank[-1])
            if queue is None or queue.rank is not rank:
                continue
            queue.rank = None
            turn = priority, _, lane = heapq.heappop(queue.turns)
            if blocking := self._blocking(lane.claims):
                self._parked.setdefault(blocking, []).append(turn)
            else:
                item = lane.items.popleft()
                if lane.items:
                    heapq.heappush(queue.turns, (priority, next(self._tickets), lane))
                else:
                    del queue.lanes[lane.priority, lane.claims]
                yield item, lane.claims
            self._rank(run)

    def take(self, run: str, claims: Claims, *, slots: int = 1) -> None:
        self._count(run, claims, slots, 1)

    def release(self, run: str, claims: Claims, *, slots: int = 1) -> None:
        self._count(run, claims, slots, -1)
        for claim in claims:
            if not self._used[claim.limit]:
                del self._used[claim.limit]
            self._unpark(claim.limit)

    def _count(self, run: str, claims: Claims, slots: int, sign: int) -> None:
        self.running += sign * slots
        self._queues[run].running += sign * slots
        for claim in claims:
            self._used[claim.limit] += sign * claim.places
        self._rank(run)

    def _blocking(self, claims: Claims) -> Limit | None:
        for claim in claims:
            # Nobody overtakes a parked lane, or small claims would starve a large one.
            capacity = self.sizes.get(claim.limit, claim.capacity)
            if claim.limit in self._parked or self._used[claim.limit] + claim.places > capacity:
                return claim.limit
        return None

    def _unpark(self, limit: Limit) -> None:
        for turn in self._parked.pop(limit, ()):
            lane = turn[2]
            queue = self._queues.get(lane.run)
            if queue and queue.lanes.get((lane.priority, lane.claims)) is lane:
                self._line_up(turn)

    def _line_up(self, turn: _Turn[T]) -> None:
        heapq.heappush(self._queues[turn[2].run].turns, turn)
        self._rank(turn[2].run)

    def _rank(self, run: str) -> None:
        queue = self._queues[run]
        if queue.turns and (rank := (queue.running > 0, *queue.turns[0][:2], run)) != queue.rank:
            queue.rank = rank
            heapq.heappush(self._ranks, rank)
