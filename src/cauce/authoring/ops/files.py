"""Finding the files beside a job."""

from pathlib import Path


def file_relative_path(dunderfile: str, relative_path: str) -> str:
    return str(Path(dunderfile).parent / relative_path)
