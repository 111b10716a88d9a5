"""When each workflow next needs attention."""

import heapq
from itertools import count


class Agenda:
    def __init__(self) -> None:
        self._times: dict[str, float] = {}
        self._heap: list[tuple[float, int, str]] = []
        self._tickets = count()

    def plan(self, workflow: str, at: float | None) -> None:
        """Bring a workflow's time forward. It is never put off."""
        if at is not None and at < self._times.get(workflow, float("inf")):
            self._times[workflow] = at
            heapq.heappush(self._heap, (at, next(self._tickets), workflow))
            # A distant tick is planned again after each run of its workflow.
            if len(self._heap) > 2 * len(self._times) + 100:
                self._heap = sorted((at, next(self._tickets), name) for name, at in self._times.items())

    def earliest(self) -> float | None:
        while self._heap and self._times.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take(self, now: float, limit: int) -> list[str]:
        due: list[str] = []
        while len(due) < limit and (at := self.earliest()) is not None and at <= now:
            due.append(heapq.heappop(self._heap)[2])
            del self._times[due[-1]]
        return due
