"""Imports the big providers, and follows each former path. It runs in the providers' environment."""

import gc
import json
import sys
from importlib import import_module
from pathlib import Path

from cauce.authoring.tasks.services import providers
from cauce.dropin import former_paths

_KINDS = {"operators", "hooks", "sensors", "transfers", "triggers", "decorators", "notifications", "secrets"}


def modules(provider):
    root = Path(import_module(providers.PREFIX + provider).__file__).parent
    for file in sorted(root.rglob("[a-z]*.py")):
        if not _KINDS.isdisjoint(parts := file.relative_to(root).with_suffix("").parts):
            yield ".".join([providers.PREFIX + provider, *parts])


def is_installed(path):
    return providers.is_installed(providers.provider_of(path) or "standard")


def wants_an_extra(error):
    """Another provider or a library is missing, and nothing of ours."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if not isinstance(error, ModuleNotFoundError):
        return False
    return not error.name.startswith("airflow.") or "provider is not installed" in str(error)


gc.disable()
statements = [f"import {module}" for provider in sys.argv[1:] for module in modules(provider)]
statements += [f"import {old}" for old, new in former_paths.MODULES.items() if is_installed(new[0])]
statements += [
    f"from {path} import {name}"
    for path, names in former_paths.NAMES.items()
    for name in names
    if is_installed(path)
]
failures, optional = {}, []
for statement in statements:
    try:
        exec(statement, {})
    except Exception as error:
        if wants_an_extra(error):
            optional.append(statement.split()[1].removeprefix(providers.PREFIX))
        else:
            failures[statement] = f"{type(error).__name__}: {error}"
print(json.dumps({"tried": len(statements), "failures": failures, "optional": optional}))
