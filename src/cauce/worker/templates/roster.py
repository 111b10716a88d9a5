"""Keeps the number of templates bounded, however many files are loaded."""

from dataclasses import dataclass, field
from typing import Protocol

from cauce.model.settings import Settings
from cauce.worker.loop import Loop, Timer

_SEATS_FOR_CALLS = 32


class Member(Protocol):
    def dispatch(self) -> None:
        """Ask for a seat again, or give it up."""

    def expire(self) -> None: ...


@dataclass
class _Bench:
    seats: int
    seated: set[Member] = field(default_factory=set)
    queue: dict[Member, None] = field(default_factory=dict)

    def call_next(self) -> None:
        while self.queue and len(self.seated) < self.seats:
            member = next(iter(self.queue))
            del self.queue[member]
            self.seated.add(member)
            member.dispatch()


class Roster:
    """A dispatcher needs a seat to work. Calls and imports have their own, so they never hold up a task."""

    def __init__(self, loop: Loop, settings: Settings) -> None:
        self._loop = loop
        self._settings = settings
        self._tasks, self._calls = _Bench(settings.slots), _Bench(_SEATS_FOR_CALLS)
        self._idle: dict[Member, Timer] = {}

    def admit(self, member: Member, *, has_tasks: bool) -> bool:
        """Say whether it may work now. If not, it is dispatched when its turn comes."""
        bench, other = (self._tasks, self._calls) if has_tasks else (self._calls, self._tasks)
        # What is already at work goes on.
        at_work = self._leave(other, member) or member in bench.seated
        if not at_work and (bench.queue or len(bench.seated) >= bench.seats):
            bench.queue[member] = None
            return False
        self._forget_idle(member)
        bench.seated.add(member)
        return True

    def rest(self, member: Member, *, expiring: bool) -> None:
        """Take note that it has no work, and whether it has a template that must not stay for ever."""
        self._leave(self._tasks, member)
        self._leave(self._calls, member)
        if not expiring:
            self._forget_idle(member)
        elif member not in self._idle:
            self._idle[member] = self._loop.after(self._settings.template_idle, lambda: self._expire(member))
            if len(self._idle) > self._settings.idle_templates:
                self._expire(next(iter(self._idle)))

    def _leave(self, bench: _Bench, member: Member) -> bool:
        bench.queue.pop(member, None)
        if member not in bench.seated:
            return False
        bench.seated.remove(member)
        if bench.queue:
            self._loop.after(0, bench.call_next)
        return True

    def _expire(self, member: Member) -> None:
        self._forget_idle(member)
        member.expire()

    def _forget_idle(self, member: Member) -> None:
        if timer := self._idle.pop(member, None):
            timer.cancel()
