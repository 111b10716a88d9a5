"""Inputs that no op feeds, and that a run's config gives instead."""

import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cauce.authoring.ops.config.reading import Key, Reading
from cauce.authoring.ops.config.scalars import ConfigType
from cauce.authoring.ops.config.schema import Array, Field, Selector, as_type
from cauce.authoring.ops.errors import one_line

_FORMATS: dict[str, Callable[[bytes], Any]] = {
    "json": lambda data: json.loads(data)["value"],
    "pickle": pickle.loads,
}


class InputValue(ConfigType):
    """The value itself, ``{value: ...}``, or a JSON or pickle file that holds it."""

    def __init__(self, schema: Any) -> None:
        self.bare = as_type(schema)
        self.wrapped = Selector({"value": Field(self.bare)} | {name: {"path": str} for name in _FORMATS})

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        if not isinstance(value, dict):
            return self.bare.read(value, key, reading)
        faults = reading.faults
        chosen = self.wrapped.read(value, key, reading)
        if reading.faults > faults:
            return None
        ((how, detail),) = chosen.items()
        if how == "value":
            return detail
        try:
            return _FORMATS[how](Path(detail["path"]).read_bytes())
        except Exception as error:
            return reading.fault((*key, how, "path"), f"cannot be read as {how}: {one_line(error)}")

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.bare.json_schema(), self.wrapped.json_schema()]}

    def example(self) -> Any:
        return self.wrapped.example()


class Gathered(Array):
    """A list in the config, for an input that is a set or a tuple."""

    def __init__(self, inner_type: Any, container: type) -> None:
        super().__init__(inner_type)
        self.container = container

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        faults = reading.faults
        items = super().read(value, key, reading)
        return self.container(items) if reading.faults == faults else None
