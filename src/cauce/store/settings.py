"""Reads the settings: from ``CAUCE_*``, or else the TOML file, or else Airflow's variables."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin
from urllib.parse import urlsplit

import msgspec

from cauce.model.home import Home
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal, suggest
from cauce.model.settings import Secret, Settings

_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}
_VARIABLES = {f"CAUCE_{name.upper()}": name for name in _TYPES}
_AIRFLOWS = {f"AIRFLOW__SMTP__{name.upper()}": name for name in _TYPES if name.startswith("smtp_")}
# The later of two for one setting is the stronger.
_AIRFLOWS |= {
    "OPENLINEAGE_NAMESPACE": "lineage_namespace",
    "AIRFLOW__OPENLINEAGE__NAMESPACE": "lineage_namespace",
    "AIRFLOW__OPENLINEAGE__TRANSPORT": "lineage_transport",
}
_SWITCHES_OFF = {
    "OPENLINEAGE_DISABLED": "lineage",
    "AIRFLOW__OPENLINEAGE__DISABLED": "lineage",
    "OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE": "lineage_source_code",
    "AIRFLOW__OPENLINEAGE__DISABLE_SOURCE_CODE": "lineage_source_code",
}
_FILE_VARIABLE = "CAUCE_CONFIG"
_KEY = r"[A-Za-z0-9+/_-]{43}="
_ORIGIN = r"https?://[^/?#@]+/?"
_BROKER = r"(redis|amqp)s?://"
_PRIVATE = r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)"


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


@dataclass(frozen=True)
class _Given:
    name: str
    value: Any
    origin: str
    place: Place | None = None
    """Where it is in the file. None for a variable."""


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
    # To Airflow, an empty transport is none.
    others = (*_from_openlineage(), *(one for one in _from_variables(_AIRFLOWS) if one.value.strip() != "{}"))
    for given in (*others, *_from_file(file, bool(named)), *_from_variables(_VARIABLES)):
        try:
            if given.name == "home" and given.place and not named:
                raise ValueError(f"The home's own file cannot move it. Set CAUCE_HOME or {_FILE_VARIABLE}.")
            values[given.name], origins[given.name] = _convert(given), given.origin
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


def _from_variables(names: dict[str, str]) -> Iterator[_Given]:
    for variable, name in names.items():
        if text := os.environ.get(variable):
            yield _Given(name, text, variable)


def _from_openlineage() -> Iterator[_Given]:
    for given in _from_variables(_SWITCHES_OFF):
        word = given.value.strip().lower()
        if word not in ("false", "f", "0"):
            # Any other word is refused as it was written.
            yield _Given(given.name, False if word in ("true", "t", "1") else given.value, given.origin)
    if url := os.environ.get("OPENLINEAGE_URL"):
        transport: dict[str, Any] = {"type": "http", "url": url}
        if endpoint := os.environ.get("OPENLINEAGE_ENDPOINT"):
            transport["endpoint"] = endpoint
        if key := os.environ.get("OPENLINEAGE_API_KEY"):
            transport["auth"] = {"type": "api_key", "apiKey": key}
        yield _Given("lineage_transport", transport, "OPENLINEAGE_URL")


def _misspelt_variables() -> Iterator[Problem]:
    """Only near misses: users' own programs, and platforms, also name variables ``CAUCE_*``."""
    known = [variable.removeprefix("CAUCE_") for variable in (*_VARIABLES, _FILE_VARIABLE)]
    for variable in os.environ:
        if variable.startswith("CAUCE_") and (name := variable.removeprefix("CAUCE_")) not in known:
            from difflib import get_close_matches

            for nearest in get_close_matches(name, known, n=1, cutoff=0.85):
                yield Problem(f"{variable} is not a setting. Did you mean CAUCE_{nearest}?")


def _from_file(file: Path, required: bool) -> Iterator[_Given]:
    if not required and not os.path.lexists(file):
        return
    import tomllib

    try:
        text = file.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise Refusal(f"The settings cannot be read: {error.strerror}.", Place(str(file))) from None
    except UnicodeDecodeError:
        raise Refusal("This is not UTF-8 text. Save it as UTF-8.", Place(str(file))) from None
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"This is not valid TOML: {error}.", Place(str(file))) from None
    for name, value in table.items():
        found = re.search(rf"""^[ \t\["']*{re.escape(name)}["' \t]*[=.\]]""", text, re.MULTILINE)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        yield _Given(name, value, str(file), Place(str(file), line))


def _convert(given: _Given) -> Any:
    label = given.name if given.place else given.origin
    if given.name not in _TYPES:
        if isinstance(given.value, dict):
            hint = suggest(f"{label}_{next(iter(given.value), '')}", _TYPES)
            raise ValueError(f"Settings have no sections such as [{label}].{hint}")
        raise ValueError(f"There is no setting {label!r}.{suggest(label, _TYPES)}")
    if _TYPES[given.name] == Secret | None:
        if given.name == "lineage_transport" and isinstance(given.value, dict):
            return Secret.of(json.dumps(given.value, default=str))
        # No message here may repeat the value.
        if not isinstance(given.value, str):
            raise ValueError(f"{label} must be text, in quotes.")
        if given.name == "alert_webhook" and given.value and not _is_web_address(given.value):
            raise ValueError(f"{label} must be a URL that starts with https:// or http://, with no spaces.")
        if given.name == "secret_key" and given.value and not re.fullmatch(_KEY, given.value.strip()):
            raise ValueError(
                f"{label} must be 32 bytes in base64. `openssl rand -base64 32` makes such a key."
            )
        if given.name == "broker_url" and given.value and not re.match(_BROKER, given.value):
            raise ValueError(f"{label} must start with redis://, rediss://, amqp:// or amqps://.")
        if given.name == "broker_url" and given.value and not _has_clear_host(given.value):
            raise ValueError(f"{label} cannot be read. In a password, write / as %2F, ? as %3F and # as %23.")
        return Secret.of(given.value) if given.value else None
    if given.value == "" or (isinstance(given.value, str) and not given.value.isprintable()):
        raise ValueError(f"{label} cannot be {given.value!r}: Expected one line of text.")
    value = given.value
    if given.name == "value_store" and not re.fullmatch(r"[a-z][a-z0-9+]*://[^@?]+", str(value)):
        raise ValueError(f"{label} must be a URL with no credentials in it, such as s3://bucket/cauce.")
    if given.name == "public_url" and not (_is_web_address(str(value)) and re.fullmatch(_ORIGIN, value)):
        raise ValueError(f"{label} must be a URL with no path, such as https://cauce.example.com.")
    if given.name == "oidc_issuer" and not (_is_web_address(str(value)) and re.match(_PRIVATE, value)):
        raise ValueError(f"{label} must be a URL that starts with https://, unless it is on this machine.")
    if get_origin(_TYPES[given.name]) is tuple and not given.place:
        value = [part.strip() for part in value.split(",")]
    try:
        return msgspec.convert(value, _TYPES[given.name], strict=given.place is not None)
    except msgspec.ValidationError as error:
        choices = re.search(r"Literal\[(.*?)\]", str(_TYPES[given.name]))
        reason = f"Choose from {choices[1]}" if choices else str(error).replace(" | null", "")
        raise ValueError(f"{label} cannot be {given.value!r}: {reason}.") from None


def _has_clear_host(text: str) -> bool:
    """Or else a part of the password is taken for the host or the port, and shown in errors."""
    try:
        url = urlsplit(text)
        return url.port != 0 and text.count("@") == url.netloc.count("@")
    except ValueError:
        return False


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return bool(re.fullmatch(r"https?://[!-~]+", text) and url.hostname and url.port != 0)
    except ValueError:
        return False
