"""What an attempt read and wrote, from its footprints, its SQL and the values that it loaded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from cauce.lineage.sql import Name, Source, Unparsed, analyse
from cauce.lineage.sql.results import Change
from cauce.model.data import Data
from cauce.model.lineage import Column, Footprint, Origin, Session

MOST_CARRIED = 100
"""Of a value's sources. Without a limit, events in a long chain or a wide map would grow with its square."""


class Sources(Data, frozen=True):
    """What a task's values may have been made from, the nearest first."""

    datasets: tuple[tuple[Name, tuple[Origin, ...]], ...] = ()
    partial: bool = False


@dataclass
class Use:
    """All that is known of the reading, or of the writing, of one dataset."""

    origins: set[Origin] = field(default_factory=set)
    via: set[str] = field(default_factory=set)
    columns: tuple[Column, ...] = ()
    rows: int | None = None
    facets: dict[str, Any] = field(default_factory=dict)
    lineage: dict[str, dict[Source, None]] = field(default_factory=dict)
    influences: dict[Source, None] = field(default_factory=dict)
    change: Change | None = None
    previous: Name | None = None


class Findings:
    def __init__(self) -> None:
        self.inputs: dict[Name, Use] = {}
        self.outputs: dict[Name, Use] = {}
        self.statements: dict[str, str] = {}
        """The dialect of each."""
        self.unparsed: list[Unparsed] = []
        self.gaps: dict[str, None] = {}
        self.job_facets: dict[str, Any] = {}
        self.run_facets: dict[str, Any] = {}
        self.partial = False
        """A value had more sources than it could carry."""

    def add(self, footprint: Footprint, *, succeeded: bool) -> None:
        for session in footprint.sessions:
            self._add_session(session, succeeded)
        for touch in footprint.touches:
            name = Name(touch.namespace, touch.name)
            promised = touch.origin == "declared" and not touch.is_report
            # An outlet is a promise, which only success keeps.
            if succeeded or not (touch.writes and promised):
                use = self._use(name, touch.writes, touch.origin)
                use.columns = use.columns or touch.columns
                use.rows = _sum(use.rows, touch.rows)
                use.facets |= touch.facets
        self.gaps |= dict.fromkeys(footprint.gaps)
        self.job_facets |= footprint.job_facets
        self.run_facets |= footprint.run_facets

    def add_value(self, task: str, sources: Sources) -> None:
        self.partial |= sources.partial
        for name, origins in sources.datasets:
            use = self._use(name, False, *origins)
            use.via.add(task)

    def sources(self) -> Sources:
        nearest = islice(self.inputs.items(), MOST_CARRIED)
        datasets = tuple((name, tuple(sorted(use.origins))) for name, use in nearest)
        return Sources(datasets, self.partial or len(self.inputs) > MOST_CARRIED)

    def _add_session(self, session: Session, succeeded: bool) -> None:
        analysis = analyse(session)
        shown = (one for one in session.statements if not (one.failed and succeeded))
        self.statements |= {statement.sql: session.dialect for statement in shown}
        self.unparsed += analysis.unparsed
        for writes, datasets in ((False, analysis.inputs), (True, analysis.outputs)):
            for dataset in datasets:
                use = self._use(Name(dataset.namespace, dataset.name), writes, dataset.origin)
                use.columns = dataset.columns or use.columns
                use.rows = _sum(use.rows, dataset.rows)
                use.change, use.previous = dataset.change or use.change, dataset.previous or use.previous
                use.influences |= dict.fromkeys(dataset.influences)
                for column, sources in dataset.lineage.items():
                    use.lineage.setdefault(column, {}).update(dict.fromkeys(sources))

    def _use(self, name: Name, writes: bool, *origins: Origin) -> Use:
        uses = self.outputs if writes else self.inputs
        use = uses.get(name) or uses.setdefault(name, Use())
        use.origins.update(origins)
        return use


def _sum(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None and count >= 0]
    return sum(known) if known else None


def loaded_values(footprints: Iterable[Footprint]) -> Iterable[tuple[str, int]]:
    return dict.fromkeys(task for footprint in footprints for task in footprint.values_from)
