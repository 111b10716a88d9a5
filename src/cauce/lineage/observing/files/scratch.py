"""Which files and folders ``tempfile`` has made."""

import os
import re
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from cauce.lineage.observing.notebook import harmless
from cauce.lineage.observing.patching import Patches

# Not in the notebook: a folder made while the workflow's file is imported is just as temporary.
_made: set[str] = set()
_DEFAULT_NAME = re.compile(r"tmp[a-z0-9_]{8}(\.[\w.]+)?")


def watch(tempfile: ModuleType, patches: Patches) -> None:
    for name in ("_mkstemp_inner", "mkdtemp", "mktemp"):
        patches.wrap(tempfile, name, _making)


def is_scratch(path: str) -> bool:
    if path in _made or not _made.isdisjoint(folders(path)):
        return True
    # Another task may have made it.
    folder, name = os.path.split(path)
    return bool(_DEFAULT_NAME.fullmatch(name)) and folder == os.environ.get("TMPDIR", "/tmp").rstrip("/")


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
