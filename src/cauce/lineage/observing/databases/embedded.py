"""Databases that are files, and files that statements name."""

import os
import sys

from cauce.lineage.naming import of_path
from cauce.lineage.observing import notebook
from cauce.lineage.observing.files import scratch, sifting
from cauce.lineage.observing.notebook import harmless
from cauce.model.lineage import IN_MEMORY


def namespace(dialect: str, path: str) -> str:
    """A temporary file, or a library's own cache, is as good as memory."""
    if not path or path.startswith(IN_MEMORY):
        return f"{dialect}://{IN_MEMORY}"
    path, noted = of_path(path).name, notebook.current()
    is_data = (
        noted and sifting.is_data(path, noted, writes=True) and sifting.is_for_the_task(path, sys._getframe())
    )
    return (
        f"{dialect}://{path}"
        if is_data and not scratch.is_scratch(path, noted)
        else f"{dialect}://{path}{IN_MEMORY}"
    )


def is_gone(path: str) -> bool:
    # A name with escaped bytes cannot be looked up.
    return "\\udc" not in path and not os.path.exists(path)  # noqa: PTH110


@harmless
def folder() -> str:
    return os.getcwd()  # noqa: PTH109 - pathlib would be one more import for each task
