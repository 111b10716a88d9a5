"""Reads the settings: from ``CAUCE_*``, or else the TOML file, or else other tools' variables."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec

from cauce.model import foreign_variables
from cauce.model.home import Home
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal
from cauce.model.settings import Secret, Settings
from cauce.model.text_files import read_text
from cauce.store.setting_values import TYPES, Given, convert

_VARIABLES = {f"CAUCE_{name.upper()}": name for name in TYPES}
_FILE_VARIABLE = "CAUCE_CONFIG"


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    origins: dict[str, str]
    """For each setting that was given, the variable's name or the file's path."""

    def shown(self) -> list[dict[str, Any]]:
        """Return each setting for people to read, without secrets."""
        return [
            {"name": name, "value": "***" if isinstance(value, Secret) else value}
            | {"source": self.origins.get(name, "default")}
            for name, value in msgspec.structs.asdict(self.settings).items()
        ]


def read_settings() -> Settings:
    return read_configuration().settings


def has_store(settings: Settings) -> bool:
    """Say whether there is one to open, as opposed to a file that opening would make."""
    return settings.database_url is not None or Home(settings.home).database.exists()


def packed(settings: Settings) -> bytes:
    """Return them with their secrets, on one line, for a process of ours that runs no user's code."""
    secrets = {
        name: one.reveal()
        for name, one in msgspec.structs.asdict(settings).items()
        if isinstance(one, Secret)
    }
    return msgspec.json.encode([settings, secrets])


def unpacked(line: bytes | str) -> Settings:
    settings, secrets = msgspec.json.decode(line, type=tuple[Settings, dict[str, str]])
    return msgspec.structs.replace(settings, **{name: Secret.of(text) for name, text in secrets.items()})


def explain(settings: Settings) -> Configuration:
    """Say where settings that have just been read came from. What differs from that is an option's doing."""
    read = read_configuration()
    options = {
        name: "command line"
        for name, value in msgspec.structs.asdict(settings).items()
        if not isinstance(value, Secret) and value != getattr(read.settings, name)
    }
    return Configuration(settings, read.origins | options)


def read_configuration() -> Configuration:
    named = os.environ.get(_FILE_VARIABLE)
    home = os.environ.get("CAUCE_HOME") or Settings().home
    file = Path(_absolute(named)) if named else Home(_absolute(home)).settings
    values, origins, problems = {"home": home}, {}, list(_misspelt_variables())
    others = starmap(Given, foreign_variables.translated(TYPES))
    for given in (*others, *_from_file(file, bool(named)), *_from_variables()):
        try:
            if given.name == "home" and given.place and not named:
                raise ValueError(f"The home's own file cannot move it. Set CAUCE_HOME or {_FILE_VARIABLE}.")
            values[given.name], origins[given.name] = convert(given), given.origin
        except ValueError as error:
            problems.append(Problem(str(error), given.place))
    problems += _lacking_for_oidc(values) if not problems else ()
    if problems:
        raise ManyRefusals(problems)
    values["home"] = _absolute(values["home"], file.parent if origins.get("home") == str(file) else Path())
    return Configuration(msgspec.structs.replace(Settings(), **values), origins)


def _lacking_for_oidc(values: dict[str, Any]) -> Iterator[Problem]:
    if any(name.startswith("oidc_") for name in values):
        for name in ("oidc_issuer", "oidc_client_id", "oidc_roles", "public_url"):
            if not values.get(name):
                yield Problem(f"Signing in through OIDC also needs the setting {name}.")


def _absolute(path: str, start: Path = Path()) -> str:
    return os.path.abspath(start / os.path.expanduser(path))  # noqa: PTH100, PTH111 - links stay as given


def _from_variables() -> Iterator[Given]:
    for variable, name in _VARIABLES.items():
        if text := os.environ.get(variable):
            yield Given(name, text, variable)


def _misspelt_variables() -> Iterator[Problem]:
    """Only near misses: users' own programs, and platforms, also name variables ``CAUCE_*``."""
    known = [variable.removeprefix("CAUCE_") for variable in (*_VARIABLES, _FILE_VARIABLE)]
    for variable in os.environ:
        if variable.startswith("CAUCE_") and (name := variable.removeprefix("CAUCE_")) not in known:
            from difflib import get_close_matches

            for nearest in get_close_matches(name, known, n=1, cutoff=0.85):
                yield Problem(f"{variable} is not a setting. Did you mean CAUCE_{nearest}?")


def _from_file(file: Path, required: bool) -> Iterator[Given]:
    if not required and not os.path.lexists(file):
        return
    import tomllib

    text = read_text(file, "The settings")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"This is not valid TOML: {error}.", Place(str(file))) from None
    for name, value in table.items():
        found = re.search(rf"""^[ \t\["']*{re.escape(name)}["' \t]*[=.\]]""", text, re.MULTILINE)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        yield Given(name, value, str(file), Place(str(file), line))
