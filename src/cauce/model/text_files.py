"""Refuses a user's text file that cannot be read, in the same words wherever that happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cauce.model.problems import Place, Refusal

ENCODING = "utf-8-sig"
"""Editors on Windows begin a file with a byte order mark."""


@contextmanager
def refusing_unreadable(file: Path, subject: str = "This") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"{subject} cannot be read: {error.strerror}.", Place(str(file))) from None
    except UnicodeDecodeError:
        raise Refusal("This is not UTF-8 text. Save it as UTF-8.", Place(str(file))) from None


def read_text(file: Path, subject: str = "This") -> str:
    with refusing_unreadable(file, subject):
        return file.read_text(ENCODING)
