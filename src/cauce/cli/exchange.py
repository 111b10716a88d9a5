"""The files that connections, variables and pools are imported from and exported to."""

import json
import os
import stat
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from msgspec.structs import replace
from typer import Argument

from cauce.cli.client import Refused, connect
from cauce.cli.terminal.listing import counted, note
from cauce.cli.terminal.output import show
from cauce.model.env_files import LineReader, entries_in, is_env, key_and_value
from cauce.model.problems import ManyRefusals, Place, Refusal
from cauce.model.text_files import ENCODING, refusing_unreadable

Source = Annotated[Path, Argument(metavar="FILE", help="What Airflow or Cauce exported, or - to read it in.")]
Target = Annotated[Path, Argument(metavar="FILE", help="Only you can read it. - prints it.")]


def read_text(file: Path) -> str:
    with refusing_unreadable(file):
        return (sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()).decode(ENCODING)


def read_entries(file: Path, read_line: LineReader = key_and_value) -> dict[str, Any]:
    if is_env(file.name):
        return entries_in(read_text(file), str(file), read_line)
    return read_mapping(file)


def read_mapping(file: Path) -> dict[str, Any]:
    if file.suffix.lower() in (".yaml", ".yml"):
        from cauce.scheduler.files.configs import Config

        return Config([file]).values
    return json_object(read_text(file), "This", Place(str(file)))


def json_object(text: str, subject: str, place: Place | None = None) -> dict[str, Any]:
    """A refusal never quotes the text, which may hold secrets."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) < len(pairs):
            [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
            raise Refusal(f"{subject} has {name!r} more than once. Keep one of them.", place)
        return entries

    try:
        value = json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        place = place and replace(place, line=place.line or error.lineno)
        raise Refusal(f"{subject} is not valid JSON: {error.msg} (column {error.colno}).", place) from None
    except (ValueError, RecursionError):
        raise Refusal(f"{subject} is nested too deeply, or has too long a number.", place) from None
    if not isinstance(value, dict):
        raise Refusal(f'{subject} must be a JSON object, such as {{"name": ...}}.', place)
    return value


def store_all(noun: str, entries: dict[str, Any], existing: str, file: Path) -> list[str]:
    """Import all of a file's entries or none. Return the names that were taken and left alone."""
    for name in entries:
        if name != name.strip():
            raise Refusal(f"The name {name!r} starts or ends with a space. Remove it.", Place(str(file)))
    try:
        with connect() as api:
            stored = api.post(f"{noun}s", **{f"{noun}s": entries}, existing=existing)
    except Refused as refused:
        if refused.status != 400:
            raise
        raise ManyRefusals(replace(one, place=Place(str(file))) for one in refused.problems) from None
    created, updated = len(stored["created"]), len(stored["updated"])
    show(f"Imported {counted(created + updated, noun)}: {created} new, {updated} overwritten.")
    skipped: list[str] = stored["skipped"]
    return skipped


def export(noun: str, count: int, text: str, file: Path) -> None:
    if str(file) == "-":
        print(text)
        return
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as opened:
            # A file that was there already may be open to others.
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.fchmod(descriptor, 0o600)
                opened.truncate()
            print(text, file=opened)
    except OSError as error:
        raise Refusal(f"This cannot be written: {error.strerror}.", Place(str(file))) from None
    note(f"Exported {counted(count, noun)} to {file}.")
