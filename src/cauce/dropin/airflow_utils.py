"""The small functions of ``airflow.utils`` that providers use."""

import hashlib
import os
import pkgutil
import re
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.loading.policies import local_settings
from cauce.authoring.tasks.templating.fields import NOTSET
from cauce.model.errors import TimedOut
from cauce.model.problems import Refusal
from cauce.model.secrets import is_sensitive, known_secrets

ArgNotSet = type(NOTSET)
SET_DURING_EXECUTION = "(set by the task's function)"

md5 = partial(hashlib.md5, usedforsecurity=False)


def is_arg_set(value: object) -> bool:
    return not isinstance(value, ArgNotSet)


def exactly_one(*flags: object) -> bool:
    return sum(map(bool, flags)) == 1


def at_most_one(*values: object) -> bool:
    return sum(is_arg_set(value) and bool(value) for value in values) <= 1


def to_boolean(text: str | None) -> bool:
    return text is not None and text.strip().lower() in ("true", "t", "yes", "y", "on", "1")


def convert_camel_to_snake(text: str) -> str:
    return re.sub(r"(?<!^)([A-Z]+)", r"_\1", text).lower()


def validate_key(key: str, max_length: int = 250) -> None:
    if len(key) > max_length or not re.fullmatch(r"[\w.-]+", key):
        raise AirflowException(f"{key!r} must be at most {max_length} letters, digits, '-', '.' and '_'.")


def chunks(items: Sequence[Any], chunk_size: int) -> Iterator[Sequence[Any]]:
    if chunk_size < 1:
        raise ValueError(f"chunk_size must be at least 1, not {chunk_size}.")
    return (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))


def merge_dicts(dict1: dict[Any, Any], dict2: dict[Any, Any]) -> dict[Any, Any]:
    """Merge at every depth. The second wins."""
    return dict1 | {
        key: merge_dicts(dict1[key], value)
        if isinstance(value, dict) and isinstance(dict1.get(key), dict)
        else value
        for key, value in dict2.items()
    }


def prune_dict(val: Any, mode: str = "strict") -> Any:
    """Drop each None at any depth, or with ``"truthy"``, all that is false."""
    if mode not in ("strict", "truthy"):
        raise ValueError(f"mode is 'strict' or 'truthy', not {mode!r}.")

    def stays(item: object) -> bool:
        return item is not None if mode == "strict" else bool(item)

    if isinstance(val, dict):
        pruned = ((key, prune_dict(item, mode)) for key, item in val.items())
        return {key: item for key, item in pruned if stays(item)}
    if isinstance(val, list):
        return [item for item in (prune_dict(each, mode) for each in val) if stays(item)]
    return val


def context_merge(context: MutableMapping[str, Any], *more: Any, **entries: Any) -> None:
    context.update(*more, **entries)


def redact(item: Any, name: str | None = None, max_depth: int | None = None) -> Any:
    """Return a copy with ``***`` for each known secret, and for all text under a sensitive name."""
    hides = is_sensitive(name or "")
    if isinstance(item, dict):
        return {key: redact(value, name if hides else str(key)) for key, value in item.items()}
    if isinstance(item, list | tuple | set):
        return (list if isinstance(item, list) else tuple)(redact(each, name) for each in item)
    if isinstance(item, str):
        for secret in [item] if hides else sorted(known_secrets, key=len, reverse=True):
            item = item.replace(secret, "***") if secret else item
    return item


@contextmanager
def patch_environ(new_env_variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in new_env_variables if name in os.environ}
    os.environ.update(new_env_variables)
    try:
        yield
    finally:
        for name in new_env_variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def timeout(seconds: float = 1, error_message: str = "Timeout") -> Iterator[None]:
    def give_up(*_: object) -> NoReturn:
        raise TimedOut(error_message)

    handler = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def import_string(dotted_path: str) -> Any:
    try:
        return pkgutil.resolve_name(":".join(dotted_path.rsplit(".", 1)))
    except (AttributeError, ValueError) as error:
        raise ImportError(f"{dotted_path!r} cannot be imported: {error}") from error


def qualname(thing: Any, use_qualname: bool = False) -> str:
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    name: str = named.__qualname__ if use_qualname else named.__name__
    return name if named.__module__ == "builtins" else f"{named.__module__}.{name}"


def iter_namespace(package: ModuleType) -> Iterator[pkgutil.ModuleInfo]:
    return pkgutil.iter_modules(package.__path__, f"{package.__name__}.")


def add_deprecated_classes(module_imports: Mapping[str, Mapping[str, str]], package: str) -> None:
    """Keep a provider's former modules importable, given where each of their names went."""

    def forwarding(moved: Mapping[str, str]) -> Callable[[str], Any]:
        def resolve(name: str) -> Any:
            if name in moved:
                return import_string(moved[name])
            if "*" in moved and not name.startswith("__"):
                return import_string(f"{moved['*']}.{name}")
            raise AttributeError(name)

        return resolve

    for name, moved in module_imports.items():
        path = package if name == package else f"{package}.{name}"
        vars(sys.modules.setdefault(path, ModuleType(path)))["__getattr__"] = forwarding(moved)


def clear_task_instances(*_: object, **__: object) -> NoReturn:
    raise Refusal("A task cannot clear others. Use `cauce tasks clear`, or the API.")


def pod_mutation_hook(pod: object) -> None:
    """Apply the cluster policy of this name, if there is one."""
    if policy := getattr(local_settings(), "pod_mutation_hook", None):
        policy(pod)
