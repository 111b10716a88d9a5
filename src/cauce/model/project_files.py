"""Reads a Dagster project's TOML, for the server that finds its code and for that code itself."""

import re
import tomllib
from pathlib import Path
from typing import Any

from cauce.model.problems import Place, Refusal, suggest
from cauce.model.text_files import ENCODING

DG, PYPROJECT = "dg.toml", "pyproject.toml"


def toml_table(file: Path, *keys: str, within: dict[str, Any] | None = None) -> dict[str, Any]:
    """Return the table that the keys lead to, from the top or from ``within``. A missing one is empty."""
    table = _read(file) if within is None else within
    for key in keys:
        if not isinstance(table := table.get(key, {}), dict):
            raise Refusal(f"{key} must be a table, under a heading in square brackets.", Place(str(file)))
    return table


def dg_settings(file: Path) -> dict[str, Any]:
    return toml_table(file) if file.name == DG else toml_table(file, "tool", "dg")


def text_setting(file: Path, table: dict[str, Any], key: str, default: str | None = None) -> str:
    value = table.get(key, default)
    if value is None:
        near = next((f" There is {other!r}, though." for other in table if suggest(other, [key])), "")
        raise Refusal(f"The setting {key!r} is missing.{near}", Place(str(file)))
    if not isinstance(value, str):
        raise Refusal(f"The setting {key!r} must be text, in quotes.", Place(str(file)))
    return value


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(ENCODING))
    except OSError as error:
        raise Refusal(f"It cannot be read: {error.strerror}.", Place(str(file))) from None
    except UnicodeDecodeError:
        raise Refusal("This is not UTF-8 text. Save it as UTF-8.", Place(str(file))) from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise Refusal(f"This is not valid TOML: {error}.", Place(str(file), line and int(line[1]))) from None
    except (ValueError, RecursionError):
        raise Refusal("This is nested too deeply, or has too long a number.", Place(str(file))) from None
