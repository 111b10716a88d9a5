"""What an import did, or would do."""

from dataclasses import dataclass, field

from cauce.cli.terminal.listing import counted
from cauce.cli.terminal.output import show, show_problems, show_table
from cauce.model.problems import Problem

_NAMED = 10


@dataclass
class Tally:
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    kept: list[str] = field(default_factory=list)
    """Those that are different here, and stay so."""


@dataclass
class Report:
    airflow: int
    dry_run: bool
    scheduler_running: bool
    connections: Tally = field(default_factory=Tally)
    variables: Tally = field(default_factory=Tally)
    pools: Tally = field(default_factory=Tally)
    pause_states: Tally = field(default_factory=Tally)
    runs: Tally = field(default_factory=Tally)
    switched_on: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    left_to_schedule: list[str] = field(default_factory=list)
    without_conf: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def tallies(self) -> dict[str, Tally]:
        names = ("connections", "variables", "pools", "pause_states", "runs")
        return {name.replace("_", " "): getattr(self, name) for name in names}

    def explain(self) -> None:
        """Add a warning for each list that calls for a look."""
        for noun, tally in self.tallies().items():
            way = "" if tally is self.runs else " --overwrite takes Airflow's."
            self._warn(tally.kept, f"These {noun} are different here, and stay as they are", way)
        self._warn(
            self.unfinished,
            "Airflow had not finished these runs, so they arrive cancelled",
            " Import again once it has, or go on here with `cauce runs retry`.",
        )
        self._warn(self.without_conf, "These runs arrive without their conf, which is not plain data")

    def _warn(self, names: list[str], what: str, way: str = "") -> None:
        if names:
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            self.warnings.append(f"{what}: {', '.join(names[:_NAMED])}{more}.{way}")

    def show(self) -> None:
        show(f"{'This would import' if self.dry_run else 'Imported'} from Airflow {self.airflow}:")
        show_table(
            ["", "NEW", "UPDATED", "UNCHANGED", "KEPT AS HERE"],
            (
                (noun, one.new, one.updated, one.unchanged, len(one.kept))
                for noun, one in self.tallies().items()
            ),
        )
        show(f"Switched on: {counted(len(self.switched_on), 'DAG')}.")
        if self.left_to_schedule:
            show(f"Not begun, and left to their schedules: {counted(len(self.left_to_schedule), 'run')}.")
        show_problems("warning", map(Problem, self.warnings))
