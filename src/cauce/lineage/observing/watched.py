"""Which modules are observed, and by which of our functions."""

from collections.abc import Iterator
from contextlib import contextmanager

from cauce.lineage.observing.notebook import Notebook, noting
from cauce.lineage.observing.patching import Patches

_HERE = "cauce.lineage.observing"

WATCHED: dict[str, str] = {}


def watch() -> None:
    """Call once in a process that will run tasks or be forked for them, before it imports any library."""
    Patches(WATCHED).apply()


@contextmanager
def observed() -> Iterator[Notebook]:
    """Observe a block in this process, and leave nothing patched. Ask for the footprint after it."""
    patches, notebook = Patches(WATCHED), Notebook()
    try:
        with noting(notebook):
            patches.apply()
            yield notebook
    finally:
        patches.undo()
