"""Which files and folders ``tempfile`` has made."""

import os
import re
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from cauce.lineage.observing.notebook import Notebook, harmless
from cauce.lineage.observing.patching import Patches

# Not in the notebook: a folder made while the workflow's file is imported is just as temporary.
_made: set[str] = set()
_DEFAULT_NAME = re.compile(r"tmp[a-z0-9_]{8}(\.[\w.]+)?")


def watch(tempfile: ModuleType, patches: Patches) -> None:
    for name in ("_mkstemp_inner", "mkdtemp", "mktemp"):
        patches.wrap(tempfile, name, _making)


def is_scratch(path: str, noted: Notebook | None) -> bool:
    if path in _made or not _made.isdisjoint(folders(path)):
        return True
    # Another task may have made it, or its folder.
    top = os.environ.get("TMPDIR", "/tmp").rstrip("/") + "/"
    name, is_within, _ = path.removeprefix(top).partition("/")
    if not _DEFAULT_NAME.fullmatch(name):
        return False
    # A project may itself lie in such a folder.
    places = (*noted.roots, noted.home) if noted and is_within else ()
    return not any(f"{place}/".startswith(f"{top}{name}/") for place in places)


def folders(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _making(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    made = original(*args, **kwargs)
    _remember(made[1] if isinstance(made, tuple) else made)
    return made


@harmless
def _remember(path: str | bytes) -> None:
    _made.add(os.path.abspath(os.fsdecode(path)))
