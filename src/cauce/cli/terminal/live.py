"""A run's progress on a terminal: output scrolls above a bar and the tasks that are running."""

import time
from collections import Counter
from itertools import islice
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from cauce.cli.terminal.output import duration, printable, tally
from cauce.model.states import ACTIVE, State

_MARKS = {
    "success": ("✓", "green"),
    "failed": ("✗", "bold red"),
    "upstream_failed": ("⊘", "red"),
    "skipped": ("↷", "yellow"),
    "retrying": ("↻", "yellow"),
    "cancelled": ("■", "yellow"),
}
_RUNNING_SHOWN = 8


class LiveScreen:
    most_output: int | None = 32 * 1024

    def __init__(self, stream: TextIO) -> None:
        console = Console(file=stream, highlight=False, markup=False, emoji=False)
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._spinner = Spinner("dots", style="cyan")
        self._lines = Text()
        self._live.start()

    def status(self, at: float, label: str, state: str, detail: str) -> None:
        # The list of running tasks already shows a task's start.
        if state != "started" or detail:
            mark, style = _MARKS.get(state, ("·", "cyan"))
            self._lines.append(printable(" ".join(filter(None, [mark, label, state]))), style)
            self._lines.append(f" {detail}\n", "dim" if label else "yellow")

    def output(self, label: str, lines: list[str]) -> None:
        for line in lines:
            self._lines.append(f"  {printable(label)} │ ", "dim")
            self._lines.append(f"{printable(line)}\n")

    def refresh(self, counts: Counter[State], running: dict[str, float]) -> None:
        total, now = counts.total(), time.time()
        ended = total - sum(counts[state] for state in ACTIVE)
        bar = Table.grid(padding=(0, 1))
        bar.add_row(
            ProgressBar(total or 1, ended, width=24),
            Text(f"{ended}/{total}", "bold"),
            Text(tally(counts), "dim"),
        )
        tasks = Table.grid(padding=(0, 1))
        for label, started_at in islice(running.items(), _RUNNING_SHOWN):
            tasks.add_row(self._spinner, Text(printable(label)), Text(duration(started_at, now), "dim"))
        self._live.update(Group(tasks, bar))
        self._print()
        self._live.refresh()

    def close(self) -> None:
        self._live.stop()
        self._print()

    def _print(self) -> None:
        lines, self._lines = self._lines, Text()
        if lines:
            self._live.console.print(lines, end="", soft_wrap=True)
