"""Lists the files around a workflow, for a worker that cannot see them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path

from pathspec import GitIgnoreSpec
from starlette.exceptions import HTTPException

from cauce.model.messages import Code
from cauce.model.problems import Refusal
from cauce.model.remote import FileEntry, Listing
from cauce.model.settings import Settings
from cauce.model.text_files import ENCODING
from cauce.scheduler.files.finding import NEVER, SIGNS_OF_AN_ENVIRONMENT

IGNORE_FILE = ".cauceignore"
_MOST_FILES, _MOST_BYTES = 50_000, 1 << 30


class Folders:
    def __init__(self, settings: Settings) -> None:
        self._private = {
            os.path.realpath(path) for path in (settings.home, os.getenv("CAUCE_CONFIG")) if path
        }
        self._listed: dict[tuple[str, ...], set[str]] = {}
        """The paths in the latest listing of each set of folders."""

    def listing(self, code: Code) -> Listing:
        top, size = code.roots[0], 0
        found: dict[str, os.stat_result | None] = {}
        if not Path(top).is_dir():
            raise HTTPException(503, f"This server has no folder {top}.")
        if os.path.realpath(top) in self._private:
            raise Refusal(
                f"The workflow folder {top} is the server's home, which no worker may have. Move one."
            )
        # Any other folder above the served one may be anything, even a user's home.
        above = {code.workdir, *(str(one) for one in Path(top).parents if one.name != "dags")}
        for root in (top, *(root for root in (*code.roots, f"{code.workdir}/include") if root not in above)):
            if not (found and Path(root).is_relative_to(top)):
                for path, status in self._walk(root, root, _ignored(root), ()):
                    found[path], size = status, size + (status.st_size if status else 0)
                    if len(found) > _MOST_FILES or size > _MOST_BYTES:
                        raise Refusal(
                            f"{root} has over {_MOST_FILES:,} files or 1 GB, which is too much to copy to "
                            f"workers. Name what they can do without in {root}/{IGNORE_FILE}."
                        )
        listing: Listing = {}
        for path, status in found.items():
            with suppress(OSError):
                listing[path] = status and _entry(path, status.st_ino, status.st_size, status.st_ctime_ns)
        self._listed[code.workdir, *code.roots] = set(listing)
        return listing

    def has(self, code: Code, path: str) -> bool:
        listed = self._listed.get((code.workdir, *code.roots), ())
        return (path in listed or path in self.listing(code)) and Path(path).is_file()

    def _walk(
        self, folder: str, top: str, ignored: GitIgnoreSpec, above: tuple[str, ...]
    ) -> Iterator[tuple[str, os.stat_result | None]]:
        """Follow links, and leave out what is hidden or ignored, environments, the home and the settings."""
        real = os.path.realpath(folder)
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            return
        if real in above or real in self._private or (above and SIGNS_OF_AN_ENVIRONMENT & entries.keys()):
            return
        yield folder, None
        for name, entry in entries.items():
            with suppress(OSError):
                relative = entry.path[len(top) + 1 :] + "/" * entry.is_dir()
                if (
                    name.startswith(".")
                    or name in NEVER
                    or not name.isprintable()
                    or ignored.match_file(relative)
                    or (entry.is_symlink() and self._leads_into_private(entry, top))
                ):
                    continue
                if entry.is_dir():
                    yield from self._walk(entry.path, top, ignored, (*above, real))
                elif entry.is_file() and f"{real}/{name}" not in self._private:
                    yield entry.path, entry.stat()

    def _leads_into_private(self, link: os.DirEntry[str], top: str) -> bool:
        """The listed folder may itself lie in the home."""
        target, real_top = Path(os.path.realpath(link)), Path(os.path.realpath(top))
        return any(
            target.is_relative_to(private)
            and not (real_top.is_relative_to(private) and target.is_relative_to(real_top))
            for private in self._private
        )


def _ignored(root: str) -> GitIgnoreSpec:
    path = Path(root, IGNORE_FILE)
    try:
        lines = path.read_text(ENCODING, errors="replace").splitlines() if path.exists() else []
        return GitIgnoreSpec.from_lines(lines)
    except (OSError, ValueError) as error:
        raise Refusal(f"{path} cannot be used: {error}.") from None


@lru_cache(2 * _MOST_FILES)
def _entry(path: str, *_: int) -> FileEntry:
    """The other arguments tell one state of the file from another."""
    with Path(path).open("rb") as file:
        return FileEntry(
            file_digest(file, "sha256").hexdigest(), bool(os.fstat(file.fileno()).st_mode & 0o100)
        )
