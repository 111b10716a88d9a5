"""What a worker's jobs have written and reported, until a request takes it to the server."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import msgpack

from cauce.model.messages import Ended, Recorded
from cauce.model.remote import LogPiece, Offer

_BATCH = 1 << 20


@dataclass(eq=False)
class Job:
    id: str
    offer: Offer
    log: Path
    logged: int
    """How long the server's log was before this job."""
    sent: int = 0
    log_end: int | None = None
    """Set when it ends. A process that it left behind may write on for ever."""
    reports: deque[Recorded | Ended] = field(default_factory=deque)
    has_begun: bool = False
    is_stopping: bool = False

    @property
    def has_ended(self) -> bool:
        return self.log_end is not None

    @property
    def unsent(self) -> int:
        return (self._log_size() if self.log_end is None else self.log_end) - self.sent

    def end(self, ended: Ended) -> None:
        self.reports.append(ended)
        self.log_end = self._log_size()

    def _log_size(self) -> int:
        with suppress(FileNotFoundError):
            return self.log.stat().st_size
        return 0


def gather(jobs: Iterable[Job]) -> tuple[list[LogPiece], list[tuple[str, Recorded | Ended]]]:
    """Take about a batch. A job's end follows all of its log."""
    pieces, reports, room = [], [], _BATCH
    # The quiet first, so that one job's flood holds up no other.
    for unsent, job in sorted(((job.unsent, job) for job in jobs), key=lambda pair: pair[0]):
        if unsent > 0 and room > 0:
            data, wanted = b"", min(unsent, room)
            with suppress(FileNotFoundError), job.log.open("rb") as file:
                file.seek(job.sent)
                data = file.read(wanted)
            pieces.append(LogPiece(job.id, job.logged + job.sent, data))
            job.sent, room, unsent = job.sent + wanted, room - wanted, unsent - wanted
        while job.reports and room > 0 and not (unsent > 0 and isinstance(job.reports[0], Ended)):
            reports.append((job.id, job.reports.popleft()))
            room -= len(msgpack.encode(reports[-1]))
    return pieces, reports
