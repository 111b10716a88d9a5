"""Drivers and other libraries that only some users install."""

from importlib import import_module
from typing import Any


def require(module: str, package: str) -> Any:
    """Import a module, or say which package brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name not in (module, module.partition(".")[0]):
            raise
        message = f"This needs {module}, which is not installed. Install {package} in Cauce's environment."
        raise ModuleNotFoundError(message, name=module) from None
