"""Finds a process for each deferred task's trigger, and keeps one trigger's faults from the others.

Ours and installed ones share one process. Users' own share one for each version of a file.
"""

from collections.abc import Hashable, Sequence
from itertools import count

from msgspec import msgpack

from cauce.model.errors import ErrorInfo
from cauce.model.messages import Code, Fired, Watch
from cauce.model.runs import AttemptId, Outcome
from cauce.model.states import State
from cauce.model.waiting import Verdict, Waiter
from cauce.worker.context import Context
from cauce.worker.triggers.host import LONGEST_STEP, TriggerHost, Wait


class Watches:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._numbers = count(1)
        self._waits: dict[AttemptId, tuple[Wait, TriggerHost]] = {}
        self._shared: dict[Hashable, TriggerHost] = {}
        self._apart: list[TriggerHost] = []
        """Those that hold suspects, and take no others."""

    def watch(self, watch: Watch, code: Code) -> None:
        if watch.attempt not in self._waits:
            waiter = msgpack.decode(watch.waiter, type=Waiter)
            wait = Wait(next(self._numbers), watch.attempt, waiter.trigger)
            self._place([wait], code if waiter.needs_file else None)

    def unwatch(self, attempt: AttemptId, *, killed: bool = False) -> None:
        if attempt in self._waits:
            wait, host = self._waits.pop(attempt)
            host.abandon(wait, killed)

    def clear(self) -> None:
        for attempt in list(self._waits):
            self.unwatch(attempt)
        for host in (*self._shared.values(), *self._apart):
            host.dismiss()

    def finished(self, wait: Wait, verdict: Verdict) -> None:
        self._waits.pop(wait.attempt, None)
        # The worker that runs the next round may not know these secrets.
        error = self._context.masker.outcome(Outcome(State.FAILED, error=verdict.error)).error
        self._context.report(Fired(wait.attempt, msgpack.encode(Verdict(verdict.event, error))))

    def unfit(self, host: TriggerHost, why: str) -> None:
        what = "import the workflow's file" if host.code else "start"
        self._fail(self._evacuate(host), f"The trigger's process could not {what}. {why}")

    def blocked(self, host: TriggerHost, culprit: Wait | None) -> None:
        self._place(self._evacuate(host, but=culprit), host.code)
        if culprit is None:
            return
        fault = f"The trigger kept others from running for over {LONGEST_STEP:g} s"
        advice = "Use `await asyncio.sleep()`, and `asyncio.to_thread()` for calls that block."
        # Each of them costs what a running task costs.
        if sum(other.is_open for other in self._apart) >= self._context.settings.slots:
            self._fail([culprit], f"{fault}, and too many already have a process of their own. {advice}")
        else:
            host.note(culprit.attempt, f"{fault}, so it starts again in a process of its own. {advice}\n")
            self._place([culprit], host.code, apart=True)

    def crashed(self, host: TriggerHost, culprit: Wait | None, how: str) -> None:
        """Only a trigger that was alone is failed. Until then, suspects are set apart."""
        others = self._evacuate(host, but=culprit)
        suspects = [culprit] if culprit else others
        if len(others) + bool(culprit) == 1 and suspects[0].has_crashed:
            self._fail(suspects, f"The trigger's process {how}.")
            return
        if culprit:
            self._place(others, host.code, apart=host in self._apart)
        # A crash in a thread, or a kill from outside, names nobody. Halving finds whoever does it again.
        is_known = culprit is not None or any(wait.has_crashed for wait in suspects)
        for wait in suspects:
            wait.has_crashed = True
            host.note(wait.attempt, f"The trigger's process {how}. The trigger starts again.\n")
        for group in (suspects[::2], suspects[1::2]) if is_known else (suspects,):
            self._place(group, host.code, apart=is_known)

    def _evacuate(self, host: TriggerHost, but: Wait | None = None) -> list[Wait]:
        waits = [wait for wait in host.waits.values() if wait is not but]
        host.kill()
        return waits

    def _place(self, waits: Sequence[Wait], code: Code | None, *, apart: bool = False) -> None:
        if not waits:
            return
        try:
            host = self._host_for(code, apart=apart)
        except OSError as error:
            self._fail(waits, f"No process could be started for the trigger: {error.strerror}.")
            return
        for wait in waits:
            self._waits[wait.attempt] = (wait, host)
            host.add(wait)

    def _host_for(self, code: Code | None, *, apart: bool) -> TriggerHost:
        key = code and (code.file, code.workdir, code.roots, code.attributes, frozenset(code.sources.items()))
        if not apart and key in self._shared and self._shared[key].is_open:
            return self._shared[key]
        host = TriggerHost(self._context, code, self)
        if apart:
            self._apart = [other for other in (*self._apart, host) if other.is_open]
        else:
            self._shared = {name: other for name, other in self._shared.items() if other.is_open} | {
                key: host
            }
        return host

    def _fail(self, waits: Sequence[Wait], why: str) -> None:
        for wait in waits:
            self.finished(wait, Verdict(error=ErrorInfo(why)))
