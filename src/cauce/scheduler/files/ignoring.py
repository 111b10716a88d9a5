"""``.airflowignore``: regular expressions as in Airflow 2, or globs as in 3."""

import os
import re
from pathlib import Path

from cauce.model.problems import Place, Problem, Refusal
from cauce.model.text_files import ENCODING

NAME = ".airflowignore"
_VARIABLE = "AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX"
_SIGNS_OF_GLOB = re.compile(r"^[!/?]|\*\*|(?<![.\])])(?<!\\[dwsDWS])\*")
_SIGNS_OF_REGEXP = re.compile(r"\.\*|[\\^$|(+{]")


def chosen_syntax() -> str | None:
    syntax = os.environ.get(_VARIABLE) or None
    if syntax not in (None, "regexp", "glob"):
        raise Refusal(f"{_VARIABLE} is {syntax!r}. Set it to regexp or glob.")
    return syntax


class IgnoreFile:
    def __init__(self, folder: str, top: str, airflow_defaults: int | None, warnings: list[Problem]) -> None:
        from pathspec import GitIgnoreSpec

        self._file = f"{folder}/{NAME}"
        self._folder, self._top, self._warnings = folder, top, warnings
        text = Path(self._file).read_text(ENCODING, errors="replace")
        lines = [line.partition("#")[0].strip() for line in text.split("\n")]
        syntax = chosen_syntax() or _apparent_syntax(lines)
        self._guessed = not (syntax or airflow_defaults)
        self._is_glob = syntax == "glob" if syntax else airflow_defaults == 3
        self._expressions: list[re.Pattern[str]] = []
        globs: list[str] = []
        for number, line in enumerate(lines, 1):
            try:
                if line and not self._is_glob:
                    self._expressions.append(re.compile(line))
                if line and (self._is_glob or self._guessed):
                    GitIgnoreSpec.from_lines([line])
                    globs.append(line)
            except (re.error, ValueError, OverflowError, RecursionError) as error:
                kind = "glob" if self._is_glob else "regular expression"
                message = f"{line!r} is not a valid {kind}, so it ignores nothing: {error}."
                warnings.append(Problem(message, Place(self._file, number)))
        self._globs = GitIgnoreSpec.from_lines(globs)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Return True to ignore a path, False to take it back, or None if no line is about it."""
        as_glob = self._globs.check_file(path[len(self._folder) + 1 :] + "/" * is_folder).include
        if self._is_glob:
            return as_glob
        # Also in a nested file, an expression is tried on the path from the top.
        relative = path[len(self._top) + 1 :]
        found = next((one.pattern for one in self._expressions if one.search(relative)), None)
        if found and self._guessed and not as_glob:
            message = (
                f"{relative} is ignored because {found!r} is read as a regular expression, as in Airflow 2. "
                f"As a glob it would not match. Set {_VARIABLE} to regexp or glob."
            )
            self._warnings.append(Problem(message, Place(self._file)))
        return True if found else None


def _apparent_syntax(lines: list[str]) -> str | None:
    if any(map(_SIGNS_OF_GLOB.search, lines)):
        return "glob"
    return "regexp" if any(map(_SIGNS_OF_REGEXP.search, lines)) else None
