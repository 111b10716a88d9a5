"""What templates know as ``macros``."""

import json
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from importlib import import_module
from random import random
from typing import Any

__all__ = ["datetime", "json", "random", "time", "timedelta", "uuid"]

DATE_FORMATS: dict[str, Callable[[Any], str]] = {
    "ds": lambda moment: moment.strftime("%Y-%m-%d"),
    "ds_nodash": lambda moment: moment.strftime("%Y%m%d"),
    "ts": lambda moment: moment.isoformat(),
    "ts_nodash": lambda moment: moment.strftime("%Y%m%dT%H%M%S"),
    "ts_nodash_with_tz": lambda moment: moment.isoformat().replace("-", "").replace(":", ""),
}
"""Each is both a filter and, applied to the logical date, an entry of the context."""


def ds_add(ds: str, days: int) -> str:
    return (
        (datetime.strptime(str(ds), "%Y-%m-%d") + timedelta(days=days)).strftime("%Y-%m-%d")
        if days
        else str(ds)
    )


def ds_format(ds: str, input_format: str, output_format: str) -> str:
    return datetime.strptime(str(ds), input_format).strftime(output_format)


def datetime_diff_for_humans(dt: datetime, since: datetime | None = None) -> str:
    import pendulum

    return pendulum.instance(dt).diff_for_humans(pendulum.instance(since) if since else None)


def __getattr__(name: str) -> object:
    if name in ("dateutil", "yaml"):
        return import_module(name)
    # Jinja probes what it is given for the first of these.
    if not name.startswith(("jinja_", "_")):
        from cauce.authoring.tasks.templating.plugins import macros_by_plugin

        if name in macros_by_plugin():
            return macros_by_plugin()[name]
    raise AttributeError(f"There is no macro {name!r}, and no plugin of that name.")
