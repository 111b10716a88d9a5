"""``open``, which pathlib, gzip, shutil and most libraries go through, and renaming.

These are replaced, and not audited: a hook could not be removed, would slow every ``id()``, and is called
before anybody knows whether the file opens.
"""

import io
import os
import stat
import sys
from collections.abc import Callable
from functools import update_wrapper
from types import FrameType, ModuleType
from typing import Any
from weakref import ref

from cauce.lineage.naming import of_path
from cauce.lineage.observing import notebook
from cauce.lineage.observing.files import ledger, sifting
from cauce.lineage.observing.patching import Patches, transparent

_BOUND_EARLY = {"bz2": "_builtin_open", "tarfile": "bltn_open"}


class _Builtin:
    """Like the function that it stands for, it pickles by name, and is no method when a class holds it."""

    def __init__(self, original: Callable[..., Any], module: str, note: Callable[..., None]) -> None:
        update_wrapper(self, original)
        self.__module__ = module
        self._original = original
        self._note = note

    @transparent
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        result = self._original(*args, **kwargs)
        if notebook.current():
            self._note(sys._getframe().f_back, result, *args, **kwargs)
        return result

    def __reduce__(self) -> str:
        return self._original.__name__

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._original

    def __hash__(self) -> int:
        return hash(self._original)

    def __repr__(self) -> str:
        return repr(self._original)


def watch(builtins: ModuleType, patches: Patches) -> None:
    opening = _Builtin(io.open, "io", _opened)
    patches.replace(builtins, "open", opening)
    patches.replace(io, "open", opening)
    for module in _BOUND_EARLY.keys() & sys.modules.keys():
        patches.replace(sys.modules[module], _BOUND_EARLY[module], opening)
    for name in ("rename", "replace", "link"):
        patches.replace(os, name, _Builtin(getattr(os, name), "os", _moved))


@notebook.harmless
def _opened(
    caller: FrameType | None, opened: Any, file: Any, mode: str = "r", *_: Any, **options: Any
) -> None:
    status = os.fstat(opened.fileno())
    if not stat.S_ISREG(status.st_mode) or not status.st_nlink or not (files := ledger.current()):
        return
    if isinstance(file, int) or options.get("opener"):
        if not os.path.islink(link := f"/proc/self/fd/{opened.fileno()}"):
            return
        file = os.readlink(link)
    name, writes = of_path(os.fsdecode(file)), "r" not in mode or "+" in mode
    if name.name.startswith(("/dev/std", "/dev/fd/")):
        return
    if sifting.is_data(name.name, files.notebook, writes=writes) and sifting.is_for_the_task(
        name.name, caller
    ):
        if "r" in mode or ("a" in mode and "+" in mode and status.st_size):
            files.reading(name, status.st_mtime)
        if writes:
            entry = files.writing(name, replaces="r" not in mode and not status.st_size, found=status)
            if entry and entry.found_as:
                entry.opened = (*(one for one in entry.opened if one()), ref(opened))


@notebook.harmless
def _moved(caller: FrameType | None, _: None, src: Any, dst: Any, **options: Any) -> None:
    if options.get("src_dir_fd") or options.get("dst_dir_fd") or not (files := ledger.current()):
        return
    source, target, status = of_path(os.fsdecode(src)), of_path(os.fsdecode(dst)), os.lstat(dst)
    is_folder = stat.S_ISDIR(status.st_mode)
    if not sifting.is_data(target.name, files.notebook, writes=True):
        return
    if not sifting.is_for_the_task(target.name, caller) or not (is_folder or stat.S_ISREG(status.st_mode)):
        return
    if not files.move(source, target, is_folder=is_folder):
        if sifting.is_data(source.name, files.notebook, writes=False):
            files.reading(source, status.st_mtime)
        files.writing(target, replaces=True)
