"""Which modules an import has pulled in."""

import sys
from collections.abc import Set
from typing import Any

from cauce.model.errors import is_users
from cauce.worker.protocol import Modules

# These change what later imports get, at a moment that the file chooses.
_PATCHERS = ("gevent.monkey", "eventlet.patcher", "pysqlite3")


def files(known: Set[str] = frozenset()) -> dict[str, str]:
    """Return the file of each other module that was imported under its own name."""
    # Not by attribute, which would wake a lazy module.
    namespaces = {name: _namespace(sys.modules.get(name)) for name in list(sys.modules) if name not in known}
    return {
        name: namespace["__file__"]
        for name, namespace in namespaces.items()
        if namespace.get("__file__") and getattr(namespace.get("__spec__"), "name", None) == name
    }


def libraries(known: Set[str]) -> Modules | None:
    """Return the new modules that are not the user's, or None if they must not be imported ahead."""
    if any(name in sys.modules for name in _PATCHERS):
        return None
    return tuple((name, file) for name, file in files(known).items() if not is_users(file))


def installed(found: Modules) -> Modules:
    """Leave out the standard library: it is quick to import, and would make most files' sets differ."""
    return tuple(
        (name, file) for name, file in found if name.partition(".")[0] not in sys.stdlib_module_names
    )


def _namespace(module: object) -> Any:
    try:
        return object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
