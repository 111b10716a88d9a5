"""The runs that it takes to make some assets' partitions, in order."""

from collections.abc import Iterator

from msgspec.structs import replace

from cauce.model.data import Data
from cauce.model.partitions import KeyRange
from cauce.model.targets import Target


class Batch(Data, frozen=True, array_like=True):
    """One run."""

    selection: int
    partition: str | KeyRange | None = None
    after: tuple[tuple[int, int], ...] = ()
    """The earlier batches that must have ended, as slices."""


class AssetPlan(Data, frozen=True):
    selections: tuple[tuple[str, Target], ...] = ()
    """Each is a workflow and a target without a partition. Thousands of batches may share one."""
    batches: tuple[Batch, ...] = ()

    def run(self, index: int) -> tuple[str, Target]:
        batch = self.batches[index]
        workflow, target = self.selections[batch.selection]
        return workflow, replace(target, partition=batch.partition)

    def samples(self) -> Iterator[tuple[str, Target]]:
        """Yield a few runs that between them have every asset and check."""
        seen: set[object] = set()
        firsts = {batch.selection: index for index, batch in reversed(list(enumerate(self.batches)))}
        for workflow, target in map(self.run, sorted(firsts.values())):
            if not seen >= (own := {*(target.assets or ()), *(target.checks or ()), (workflow,)}):
                seen |= own
                yield workflow, target

    @property
    def workflows(self) -> list[str]:
        return list(dict.fromkeys(workflow for workflow, _ in self.selections))

    @property
    def assets(self) -> list[str]:
        return sorted({key for _, target in self.selections for key in target.assets or ()})
