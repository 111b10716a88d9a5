"""Settings, each read from the variable ``CAUCE_`` + its name."""

import os
import sys
from typing import Annotated, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from cauce.model.problems import Refusal

Seconds = Annotated[float, Meta(gt=0)]


class Settings(Struct, frozen=True):
    home: str = "~/.cauce"
    slots: Annotated[int, Meta(gt=0)] = 32
    """How many tasks may run at once."""
    # On macOS, system libraries crash in a child that was forked and did not exec.
    start_method: Literal["fork", "reimport", "spawn"] = "spawn" if sys.platform == "darwin" else "fork"
    import_timeout: Seconds = 60.0
    callback_timeout: Seconds = 300.0
    stop_grace: Seconds = 5.0
    """How long a task has between SIGTERM and SIGKILL."""


def read_settings() -> Settings:
    given = {}
    for field in msgspec.structs.fields(Settings):
        variable = f"CAUCE_{field.name.upper()}"
        if text := os.environ.get(variable):
            try:
                given[field.name] = msgspec.convert(text, field.type, strict=False)
            except msgspec.ValidationError as error:
                choices = get_args(field.type) if get_origin(field.type) is Literal else ()
                why = f"Choose from {', '.join(choices)}" if choices else error
                raise Refusal(f"{variable} cannot be {text!r}. {why}.") from None
    settings = Settings(**given)
    return msgspec.structs.replace(settings, home=os.path.abspath(os.path.expanduser(settings.home)))  # noqa: PTH100, PTH111
