"""Tells data from the other files that a process opens: code, settings, caches and the system's."""

import os
import sys
from types import FrameType

from cauce.lineage.observing.notebook import Notebook
from cauce.model.errors import is_ours, is_standard, is_users

_SYSTEM = (
    *("/proc/", "/sys/", "/etc/", "/private/etc/", "/run/secrets/", "/var/run/", "/System/"),
    *(
        f"{prefix}/{folder}/"
        for prefix in {"/usr", "/usr/local", sys.prefix, sys.base_prefix}
        for folder in ("bin", "etc", "lib", "lib64", "share", "ssl")
    ),
)
_PYTHON = (".py", ".pyc", ".pyi")
_SCRIPTS = (".sql", ".hql", ".sh", ".bash", ".j2", ".jinja", ".jinja2")
_WORKERS = ("cauce.operators.sql.", "cauce.authoring.tasks.running.calling")
_HOUSEKEEPERS = {"logging", "dbm", "jinja2", "importlib", "linecache", "zoneinfo", "dotenv", "coverage"}


def is_data(path: str, noted: Notebook, *, writes: bool) -> bool:
    if path.startswith(_SYSTEM) or path.endswith(_PYTHON) or not is_users(f"{os.path.dirname(path)}/"):
        return False
    if any(_is_in(path, root) for root in noted.roots):
        # A home that holds the workflows holds their data too.
        if path.endswith(_SCRIPTS) and not writes:
            return False
        return not _is_in(path, noted.home) or any(_is_in(f"{root}/", noted.home) for root in noted.roots)
    return not _is_in(path, noted.home)


def is_for_the_task(path: str, frame: FrameType | None) -> bool:
    """Say whether the code that opens a file does so as the task's work, going outwards from ``frame``."""
    by_library = False
    while frame is not None and not is_users(file := frame.f_code.co_filename):
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] in _HOUSEKEEPERS or frame.f_code.co_name == "<module>":
            return False
        if is_ours(file) and not module.startswith("cauce.lineage."):
            # Templates, values and virtualenvs are ours. What a hook or a library opens is the task's.
            if not by_library and not module.startswith(_WORKERS):
                return False
            break
        by_library = by_library or not (is_standard(file) or is_ours(file))
        frame = frame.f_back
    return not (by_library and _is_hidden(path))


def _is_hidden(path: str) -> bool:
    """That is where libraries keep their settings, credentials and caches."""
    if os.path.basename(path).startswith("."):
        return True
    home = os.path.expanduser("~/.")
    return path.startswith(home) and not os.getcwd().startswith(home)


def _is_in(path: str, folder: str) -> bool:
    return bool(folder) and path.startswith(f"{folder}/")
