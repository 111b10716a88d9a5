"""Plugins. They are imported only once a template asks for a macro that is not built in."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from cauce.authoring.tasks.services.configuration import conf
from cauce.model.errors import describe
from cauce.model.runtime import current

_log = logging.getLogger("airflow.task")
_defined: list[type["AirflowPlugin"]] = []

_PAGES = "Cauce's UI takes no pages from plugins"
_IDLE = {
    "listeners": "Cauce calls no listeners. Use callbacks, alerts or OpenLineage events",
    "executors": "every task runs in a process on a Cauce worker",
    **dict.fromkeys(("flask_blueprints", "appbuilder_views", "appbuilder_menu_items", "admin_views"), _PAGES),
    **dict.fromkeys(("menu_links", "fastapi_apps", "external_views", "react_apps"), _PAGES),
}


class AirflowPlugin:
    """Its ``macros`` are ``macros.NAME.function`` in templates. Other classes need no registering."""

    name: str | None = None
    macros: Sequence[Any] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _defined.append(cls)
        for name, consequence in _IDLE.items():
            if getattr(cls, name, None):
                current().warn(f"The {name} of plugin {cls.name!r} have no effect: {consequence}.")

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        """Called when the plugins are loaded for a macro."""


def hookimpl(function: Any = None, **options: Any) -> Any:
    """Mark a listener. The plugin that lists it is warned that none is called."""
    return function or hookimpl


@cache
def macros_by_plugin() -> dict[str, SimpleNamespace]:
    from importlib.metadata import entry_points

    for module in _modules(conf.get("core", "plugins_folder")):
        with _left_out_on_error(module):
            import_module(module)
    for entry in entry_points(group="airflow.plugins"):
        with _left_out_on_error(entry.name):
            entry.load()
    found = {}
    for plugin in _defined:
        with _left_out_on_error(plugin.__name__):
            if plugin.name:
                plugin.on_load()
                found[plugin.name] = SimpleNamespace(**{macro.__name__: macro for macro in plugin.macros})
    return found


def _modules(folder: str) -> Iterator[str]:
    from pathlib import Path

    if folder not in sys.path:
        sys.path.append(folder)
    for path in sorted(Path(folder).rglob("*.py")):
        if path.is_file() and b"AirflowPlugin" in path.read_bytes():
            name = str(path.relative_to(folder).with_suffix("")).replace(os.sep, ".")
            # The folder itself may be a package.
            yield name.removesuffix(".__init__")


@contextmanager
def _left_out_on_error(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.error("The plugin %s is left out:\n%s", name, describe(error).trace)
