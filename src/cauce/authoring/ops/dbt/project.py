"""``DbtProject``: where a project is, and keeping its manifest up to date."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml

from cauce.authoring.ops.dbt.process import PARTIAL_PARSE, Dbt
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.model.problems import Place

AnyPath = str | os.PathLike[str]

_PROJECT = "dbt_project.yml"
_PACKAGES = ("packages.yml", "dependencies.yml")
_FOLDERS = {
    "model-paths": "models",
    "seed-paths": "seeds",
    "snapshot-paths": "snapshots",
    "test-paths": "tests",
    "macro-paths": "macros",
    "function-paths": "functions",
}
_SOURCES = (".sql", ".py", ".yml", ".yaml", ".csv", ".md")
_PARSED = "cauce-parsed"
"""Beside the manifest: the project's folder, and a digest of what was parsed."""


def project_folder(given: AnyPath) -> Path:
    folder = Path(given).absolute()
    folder = folder.resolve() if ".." in folder.parts else folder
    if not (folder / _PROJECT).is_file():
        raise DagsterInvalidDefinitionError(f"There is no {_PROJECT} in {folder}. Check project_dir.")
    return folder


def reuse_parse(project_dir: Path, parsed: Path, target_path: Path) -> None:
    """Spare dbt most of its parsing. Its notes hold absolute paths, so not if the project has moved."""
    with suppress(OSError):
        if (parsed / _PARSED).read_text().startswith(f"{project_dir}\n"):
            target_path.mkdir(parents=True, exist_ok=True)
            shutil.copy(parsed / PARTIAL_PARSE, target_path)


class DbtProject:
    def __init__(
        self,
        project_dir: AnyPath,
        *,
        target_path: AnyPath = "target",
        profiles_dir: AnyPath | None = None,
        profile: str | None = None,
        target: str | None = None,
        packaged_project_dir: AnyPath | None = None,
        state_path: AnyPath | None = None,
        prepare_project_cli_args: Sequence[str] | None = None,
    ) -> None:
        self.packaged_project_dir = Path(packaged_project_dir) if packaged_project_dir else None
        is_there = Path(project_dir, _PROJECT).is_file()
        self.project_dir = project_folder(project_dir if is_there else packaged_project_dir or project_dir)
        self.target_path = Path(target_path)
        self.manifest_path = self.project_dir / target_path / "manifest.json"
        beside = self.project_dir if (self.project_dir / "profiles.yml").exists() else None
        self.profiles_dir = Path(profiles_dir).absolute() if profiles_dir else beside
        self.profile, self.target = profile, target
        self.state_path = self.project_dir / state_path if state_path else None
        self._parse = list(prepare_project_cli_args or ["parse"])
        self._settings = self._read_settings()
        self.name = self._settings.get("name")

    def _read_settings(self) -> dict[str, Any]:
        file = self.project_dir / _PROJECT
        try:
            settings = yaml.safe_load(file.read_bytes())
        except yaml.YAMLError as error:
            raise DagsterInvalidDefinitionError(
                f"This is not valid YAML: {error}", Place(str(file))
            ) from None
        if not isinstance(settings, dict):
            raise DagsterInvalidDefinitionError(
                "This has none of a dbt project's settings.", Place(str(file))
            )
        return settings

    @property
    def has_uninstalled_deps(self) -> bool:
        installed = self.project_dir / self._settings.get("packages-install-path", "dbt_packages")
        return any((self.project_dir / name).exists() for name in _PACKAGES) and not installed.exists()

    @property
    def preparer(self) -> "DbtProjectPreparer":
        return DbtProjectPreparer()

    def prepare_if_dev(self) -> None:
        """Parse it, if its files have changed since the manifest was written and a new one can be."""
        folder = self.manifest_path.parent
        if self.manifest_path.exists() and not os.access(folder, os.W_OK):
            return
        # Reading them all is also what has a server load the file again when one changes.
        packages = _digest(self.project_dir / name for name in _PACKAGES)
        lines = self.project_dir, packages, _digest(self._sources()), self.profile, self.target, self._parse
        state = "".join(f"{line}\n" for line in lines)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / _PARSED).open("a+") as record:
            fcntl.flock(record, fcntl.LOCK_EX)
            record.seek(0)
            if (before := record.read()) != state or not self.manifest_path.exists():
                self._prepare(install=self.has_uninstalled_deps or bool(before and packages not in before))
                record.truncate(0)
                record.write(state)

    def _prepare(self, install: bool) -> None:
        dbt, folder = (
            Dbt(self.project_dir, self.profiles_dir, self.profile, self.target),
            self.manifest_path.parent,
        )
        # Written apart, so that no other process reads half a manifest.
        draft = folder / "cauce-parse"
        reuse_parse(self.project_dir, folder, draft)
        for arguments in [["deps"], self._parse] if install else [self._parse]:
            if error := dbt.start(arguments, draft).finish(echo=False):
                raise error
        for name in (PARTIAL_PARSE, self.manifest_path.name):
            with suppress(FileNotFoundError):
                (draft / name).replace(folder / name)

    def _sources(self) -> Iterator[Path]:
        yield from (self.project_dir / name for name in (_PROJECT, "selectors.yml", "vars.yml"))
        yield from [self.profiles_dir / "profiles.yml"] if self.profiles_dir else []
        for setting, default in _FOLDERS.items():
            for top in self._settings.get(setting) or [default]:
                for folder, inside, names in os.walk(self.project_dir / top, followlinks=True):
                    inside.sort()
                    yield from (Path(folder, name) for name in sorted(names) if name.endswith(_SOURCES))


def _digest(files: Iterator[Path]) -> str:
    digest = sha256()
    for file in files:
        with suppress(FileNotFoundError):
            digest.update(os.fsencode(file) + sha256(file.read_bytes()).digest())
    return digest.hexdigest()


class DbtProjectPreparer:
    def prepare(self, project: DbtProject) -> None:
        project.prepare_if_dev()

    prepare_if_dev = prepare
