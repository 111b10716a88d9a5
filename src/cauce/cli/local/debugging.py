"""The debugger, for a task that runs in this process."""

import pdb
import signal
import sys
import traceback
from types import FrameType, TracebackType

from cauce.model.errors import is_ours, is_users


def lift_timeouts_at_breakpoints() -> None:
    """A task's timeout would otherwise strike at the debugger's prompt."""

    def lift(event: str, _: object) -> None:
        if event == "pdb.Pdb":
            signal.setitimer(signal.ITIMER_REAL, 0)

    sys.addaudithook(lift)


def post_mortem(error: BaseException) -> None:
    """Open at the user's innermost frame. ``down`` leads on into the library that raised."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    users = (
        one for one in chain if any(_is_users(frame) for frame, _ in traceback.walk_tb(one.__traceback__))
    )
    debugger = _Debugger()
    debugger.reset()
    debugger.interaction(None, next(users, error).__traceback__)


class _Debugger(pdb.Pdb):
    def get_stack(
        self, f: FrameType | None, t: TracebackType | None
    ) -> tuple[list[tuple[FrameType, int]], int]:
        whole, _ = super().get_stack(f, t)
        stack = [entry for entry in whole if not is_ours(entry[0].f_code.co_filename)] or whole
        users = (position for position, (frame, _) in enumerate(stack) if _is_users(frame))
        return stack, max(users, default=len(stack) - 1)


def _is_users(frame: FrameType) -> bool:
    return is_users(frame.f_code.co_filename)
