"""Keeps hold of every process that a task starts, and ends them."""

import os
import resource
import signal
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

OUT_OF_MEMORY = 204
"""The exit code of a task that has too little memory left to say so."""

_MOST_DESCRIPTORS = 10_240
_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "linux":
    import ctypes

    _prctl = ctypes.CDLL(None).prctl
else:

    def _prctl(*_: int) -> int:
        return 0


def allow_many_descriptors() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_DESCRIPTORS)), hard))


def adopt_orphans() -> None:
    """Make descendants stay in this process's tree, even those that fork twice or start a session."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent(enabled: bool = True) -> None:
    _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL) if enabled else 0, 0, 0, 0)


def go_first_when_memory_runs_out() -> None:
    """Have the kernel kill the largest process of users' code, and not the worker or the scheduler.

    Children inherit it. It counts as if the process held half of all memory more than it does.
    """
    with suppress(OSError), open("/proc/self/oom_score_adj", "r+b", buffering=0) as file:  # noqa: PTH123
        file.write(b"%d" % min(int(file.read()) + 500, 1000))


def keep_private() -> None:
    """Keep other processes of this user from reading this one's memory and environment."""
    _prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def die_at(moment: float) -> None:
    """Have the kernel end this process at a reading of ``time.monotonic``, in place of any earlier one."""
    left = max(moment - time.monotonic(), 1e-6)
    if sys.platform == "linux":
        # A stopped process acts on no signal but SIGKILL, which only such a timer can send.
        timers, timer = _deadly_timer()
        timers.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, int(left), int(left % 1 * 1e9)), None)
    else:
        signal.setitimer(signal.ITIMER_REAL, left)


if sys.platform == "linux":

    @cache
    def _deadly_timer() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
        """It counts the time that the machine is suspended, and no child inherits it."""
        timers, timer = ctypes.CDLL("librt.so.1", use_errno=True), ctypes.c_void_p()
        # A `struct sigevent` begins with a pointer, and then has the signal.
        event = (ctypes.c_int * 16)()
        event[ctypes.sizeof(timer) // ctypes.sizeof(ctypes.c_int)] = signal.SIGKILL
        if timers.timer_create(time.CLOCK_BOOTTIME, event, ctypes.byref(timer)):
            raise OSError(ctypes.get_errno(), "No timer can be made")
        return timers, timer


def give_way() -> None:
    """Taking a process apart is a millisecond's work, which the next task should not have to wait behind."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def descendants(pid: int) -> list["psutil.Process"]:
    """Return those that are alive."""
    import psutil

    try:
        return [process for process in psutil.Process(pid).children(recursive=True) if _is_alive(process)]
    except psutil.Error:
        return []


def exists(pid: int) -> bool:
    """A process that has exited does, until it is reaped."""
    return _group(pid) is not None


def signal_group(pid: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def terminate(pid: int) -> None:
    """Send one SIGTERM to each process in the tree of a group's leader."""
    others = descendants(pid)
    signal_group(pid, signal.SIGTERM)
    for process in others:
        with suppress(OSError):
            if os.getpgid(process.pid) != pid:
                os.kill(process.pid, signal.SIGTERM)


def kill_descendants(pid: int, sparing: Collection[int] = ()) -> None:
    """Kill all below a process, except children that are spared or in the group of one, and their trees."""
    import psutil

    seen: set[psutil.Process] = set()
    # Again until none is new: one may fork between the listing and the signal.
    while True:
        try:
            children = psutil.Process(pid).children()
        except psutil.Error:
            return
        roots = [child for child in children if child.pid not in sparing and _group(child.pid) not in sparing]
        found = {process for root in roots for process in (root, *descendants(root.pid))} - seen
        if not found:
            return
        _kill(found)
        seen |= found


def exit_text(code: int) -> str:
    if code == OUT_OF_MEMORY:
        return "ran out of memory"
    if code >= 0:
        return f"exited with code {code}"
    if code == -signal.SIGKILL:
        return "was killed by SIGKILL, which often means that memory ran out"
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')}"


def _group(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except ProcessLookupError:
        return None


def _kill(processes: Iterable["psutil.Process"]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
