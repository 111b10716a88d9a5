"""Reading the files that a workflow is made of."""

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.model.problems import Place
from cauce.model.runtime import current


def read_bytes(path: str) -> bytes | None:
    try:
        return current().read_source(path)
    except (OSError, ValueError):  # Any text may be tried as a name: one too long, or with a NUL in it.
        return None


def read_text(path: str) -> str | None:
    """Return a file's text without any BOM or carriage returns, or None if there is no such file."""
    if (data := read_bytes(path)) is None:
        return None
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadDefinition("This is not UTF-8 text. Save the file as UTF-8.", Place(path, line)) from None
