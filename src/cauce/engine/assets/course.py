"""How far a plan has got, and which of its runs can start."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from cauce.engine.assets.ledger import Key, Ledger, covered, needed
from cauce.model.asset_plans import AssetPlan
from cauce.model.targets import Target

# A batch's state is one byte. One that is "cut" lacks some of its assets.
_WAITING, _STARTED, _STARTED_CUT, _DONE, _SHORT, _LEFT_OUT = b"wsc.!-"
_LOOK_AHEAD = 500
"""How many waiting batches are looked at. The first of them can only be held by runs that are under way."""


class Course:
    def __init__(self, plan: AssetPlan, began_at: float, progress: bytes | None = None) -> None:
        self.plan = plan
        self.progress = bytearray(progress or bytes([_WAITING]) * len(plan.batches))
        self._began_at = began_at

    @property
    def reached(self) -> int:
        return len(self.progress) - self.progress.count(_WAITING)

    @property
    def left_out(self) -> int:
        """Count the runs that were never made, because what they need has failed."""
        return self.progress.count(_LEFT_OUT)

    @property
    def is_over(self) -> bool:
        return _WAITING not in self.progress and not self.started()

    @property
    def is_complete(self) -> bool:
        return self.progress.count(_DONE) == len(self.progress)

    def started(self) -> list[int]:
        return [*self._where(_STARTED), *self._where(_STARTED_CUT)]

    def waiting(self) -> Iterator[int]:
        return self._where(_WAITING)

    def end(self, index: int, *, succeeded: bool) -> None:
        self.progress[index] = _DONE if succeeded and self.progress[index] == _STARTED else _SHORT

    def start(self, ledger: Ledger, room: int) -> list[tuple[int, str, Target]]:
        """Return the next runs. Each is without those of its assets that follow one which was not made."""
        runs: list[tuple[int, str, Target]] = []
        for index in islice(self.waiting(), _LOOK_AHEAD):
            if len(runs) >= room:
                break
            after = self.plan.batches[index].after
            before = b"".join(self.progress[start:stop] for start, stop in after)
            if any(state in before for state in (_WAITING, _STARTED, _STARTED_CUT)):
                continue
            troubled = [
                at for start, stop in after if before.strip(b".") for at in range(start, stop)
                if self.progress[at] != _DONE
            ]  # fmt: skip
            workflow, whole = self.plan.run(index)
            if (target := self._possible(ledger, workflow, whole, troubled)) is None:
                self.progress[index] = _LEFT_OUT
            else:
                self.progress[index] = _STARTED if target == whole else _STARTED_CUT
                runs.append((index, workflow, target))
        return runs

    def _possible(self, ledger: Ledger, workflow: str, target: Target, troubled: list[int]) -> Target | None:
        if not target.assets:
            return None if troubled else target
        graph, unmade = ledger.graph, self._unmade(ledger, troubled)
        # The files may have changed since the plan was made.
        kept = {key for key in target.assets if key in graph.assets and graph[key].workflow == workflow}
        for unit in graph.units_in_order(kept) if unmade else ():
            if any(self._lacks(ledger, key, target, unmade) for key in unit):
                kept -= set(unit)
                for key in unit:
                    unmade[key].update(_covered(ledger, key, target))
        return replace(target, assets=tuple(sorted(kept))) if kept else None

    def _lacks(self, ledger: Ledger, asset: str, target: Target, unmade: dict[str, set[Key]]) -> bool:
        parents = (one.asset for one in ledger.graph[asset].upstream if one.asset in unmade)
        keys = _covered(ledger, asset, target)
        return any(not unmade[one].isdisjoint(needed(ledger, one, asset, keys)) for one in parents)

    def _unmade(self, ledger: Ledger, troubled: list[int]) -> dict[str, set[Key]]:
        """A run that failed may well have made some of its assets."""
        unmade = defaultdict(set)
        for _, target in map(self.plan.run, troubled):
            for asset in (one for one in target.assets or () if one in ledger.graph.assets):
                keys = _covered(ledger, asset, target)
                standings = ledger.standings(asset, keys)
                blocking = [check.name for check in ledger.graph[asset].checks if check.blocking]
                for key in keys:
                    # The check of a range has no partition.
                    results = ledger.latest(asset).checks if keys[1:] else standings[key].checks
                    notes = [standings[key].updated, *map(results.get, blocking)]
                    if not all(
                        note and note.at >= self._began_at and (note.passed is not False or note.warns)
                        for note in notes
                    ):
                        unmade[asset].add(key)
        return unmade

    def _where(self, state: int) -> Iterator[int]:
        index = -1
        while (index := self.progress.find(state, index + 1)) >= 0:
            yield index


def _covered(ledger: Ledger, asset: str, target: Target) -> Sequence[Key]:
    return covered(ledger.graph[asset], target.partition, ledger.present)
