"""fsspec's file systems, such as S3's. Its local one goes through ``open``."""

import inspect
import weakref
from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType
from typing import Any

from cauce.lineage import naming
from cauce.lineage.naming import Name
from cauce.lineage.observing import notebook
from cauce.lineage.observing.files import ledger
from cauce.lineage.observing.patching import Patches, transparent

# These hold nothing that outlasts the process, or are views of another file system, which is observed itself.
_PASSING = frozenset(
    {
        *("file", "local", "memory", "data", "abstract", "generic", "reference", "dir", "chained"),
        *("cached", "blockcache", "filecache", "simplecache", "zip", "tar", "libarchive"),
        *("asyncwrapper", "async_wrapper"),
    }
)
# What a method does to each of its first arguments. Those for many files call these.
_METHODS = {
    "open": ("open",),
    "cat_file": ("read",),
    "get_file": ("read",),
    "pipe_file": ("write",),
    "put_file": ("", "write"),
    "cp_file": ("read", "write"),
    "rm_file": ("remove",),
    "rm": ("remove",),
}


def watch(spec: ModuleType, patches: Patches) -> None:
    seen: weakref.WeakSet[type] = weakref.WeakSet()

    @notebook.harmless
    def watch_class(kind: type) -> None:
        """Each where it is defined, since fsspec asks whether a method is still the inherited one."""
        for holder in kind.__mro__:
            if holder not in seen:
                seen.add(holder)
                _watch_methods(holder, patches)

    @transparent
    def making(original: Callable[..., Any], kind: type, /, *args: Any, **kwargs: Any) -> Any:
        watch_class(kind)
        return original(kind, *args, **kwargs)

    patches.wrap(type(spec.AbstractFileSystem), "__call__", making)


def is_lasting(protocol: str) -> bool:
    return protocol not in _PASSING


def name_in(filesystem: Any, path: Any) -> Name | None:
    protocols = filesystem.protocol
    protocol = protocols if isinstance(protocols, str) else protocols[0]
    if not is_lasting(protocol):
        return None
    path = filesystem._strip_protocol(path)
    # Such as SFTP's, whose paths say nothing of the server.
    host = getattr(filesystem, "host", "") if path.startswith("/") else ""
    return naming.of_location(path if "://" in path else f"{protocol}://{host}{path}")


def _watch_methods(holder: type, patches: Patches) -> None:
    for name, uses in _METHODS.items():
        if inspect.isfunction(vars(holder).get(name)):
            patches.wrap(holder, name, partial(_around, uses))
        if inspect.iscoroutinefunction(method := vars(holder).get(f"_{name}")):
            patches.replace(holder, f"_{name}", _awaiting(uses, method))


@transparent
def _around(uses: tuple[str, ...], original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    _note(uses, original, args, kwargs)
    return result


def _awaiting(uses: tuple[str, ...], original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    async def around(*args: Any, **kwargs: Any) -> Any:
        result = await original(*args, **kwargs)
        _note(uses, original, args, kwargs)
        return result

    return around


@notebook.harmless
def _note(uses: tuple[str, ...], original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if not (files := ledger.current()):
        return
    filesystem, *given = args
    given += [kwargs.get(name) for name in original.__code__.co_varnames[len(args) : 3]]
    for use, paths in zip(uses, given, strict=False):
        if use == "open":
            mode = (given[1:] and given[1]) or "rb"
            use = "read" if "r" in mode else "append" if "a" in mode else "write"
        for path in paths if isinstance(paths, list | tuple) else [paths]:
            if not use or path is None or not (name := name_in(filesystem, path)):
                continue
            if use == "read":
                files.reading(name)
            elif use == "remove":
                files.remove(name, is_folder=original.__name__.endswith("rm"))
            else:
                files.writing(name, replaces=use == "write")
